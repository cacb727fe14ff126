"""Input past a stated limit is refused by a process whose memory and processor time are capped."""

import io
import os
import struct
import subprocess
import sys
import zipfile
import zlib

import numpy as np
import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")

# The cap leaves 200 MB above what the libraries take. Most of these inputs would not fit, read in full.
SCRIPT = """
import resource, sys
from pathlib import Path
from trackshake import InputError
from trackshake.sources import boxes, discover, video

memory = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize() + 200 * 2**20
resource.setrlimit(resource.RLIMIT_AS, (memory, memory))
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
for path in map(Path, sys.argv[1:]):
    try:
        boxes.read_detections(path) if path.suffix in (".txt", ".npz") else discover.open_recordings([path])
        print("accepted")
    except InputError as error:
        print(error)
"""


def text(content):
    return lambda path: path.write_text(content)


def zeros(size):
    def write(path):
        with path.open("wb") as file:
            file.truncate(size)

    return write


def png_header(side):
    def write(folder):
        chunks = b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0), b"IDAT"
        framed = (struct.pack(">I", len(it) - 4) + it + struct.pack(">I", zlib.crc32(it)) for it in chunks)
        folder.mkdir()
        (folder / "1.png").write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(framed))

    return write


def archive(shape, stated_size=None):
    def write(path):
        header = io.BytesIO()
        np.lib.format.write_array_header_1_0(header, {"descr": "<f8", "fortran_order": False, "shape": shape})
        with zipfile.ZipFile(path, "w") as file:
            file.writestr("frame.npy", header.getvalue())
            file.filelist[0].file_size = stated_size or file.filelist[0].file_size

    return write


CASES = {
    "photo": (png_header(10_000), "10000x10000 is over the limit of 67,108,864 pixels"),
    "panorama": (png_header(60_000), "over the limit of 67,108,864 pixels"),
    "wide.y4m": (text("YUV4MPEG2 W16000 H9000 F25:1 C420\nFRAME\n"), "16000x9000 is over the limit"),
    "crowd.txt": (text("1,-1,0,0,9,9,1\n" * 5001), "frame 1 is over the limit of 5,000 boxes"),
    "late.txt": (text("10000001,-1,0,0,9,9,1\n"), "from 1 to 10,000,000"),
    "rows.txt": (lambda path: path.write_text("1\n" * 10_000_001), "over the limit of 10,000,000 lines"),
    "large.txt": (zeros(2**30 + 1), "over the limit of 1 GiB"),
    "binary.txt": (zeros(2**30), "not UTF-8"),
    "json.txt": (lambda path: path.write_text('{"id":12},' * 3_000_000), "line 1: over the limit"),
    "bomb.npz": (archive((4,), 2**32 + 1), "limit of 4 GiB"),
    "rows.npz": (archive((400_000_000,), 3_200_000_128), "over the limit of 10,000,000 rows"),
}


@pytest.fixture(scope="module")
def refusals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("limits")
    for name, (write, _) in CASES.items():
        write(folder / name)
    variables = os.environ | {"MALLOC_ARENA_MAX": "1"}  # each arena reserves 64 MB of addresses
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT, *CASES], cwd=folder, env=variables, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    return dict(zip(CASES, done.stdout.splitlines(), strict=True))


@pytest.mark.parametrize("name", CASES)
def test_input_past_a_limit_is_refused(refusals, name):
    assert name in refusals[name] and CASES[name][1] in refusals[name]
