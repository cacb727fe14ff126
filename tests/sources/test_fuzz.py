import io
import zipfile

import numpy as np
import PIL.Image
import pytest
from fuzzing import assert_read_or_refused, edits_of

from trackshake import InputError
from trackshake.attacks.registry import open_attack
from trackshake.defences.registry import open_defence
from trackshake.sources.boxes import read_detections, read_ground_truth, read_results
from trackshake.sources.discover import open_recordings
from trackshake.tracking.registry import open_tracker

pytestmark = pytest.mark.filterwarnings("error")

SIGNS = ["", *" \t\n\r,;:=.-+#%\"'[]()/\\_\0é\u0663\u00b2\ufeff"]
TEXTS = [*SIGNS, "0", "9" * 30, "1e308", "1e999", "nan", "-1", "x" * 300]
BYTES = [b"", *(bytes([value]) for value in (0, 1, 8, 12, 14, 99, 127, 255)), b"\xff" * 4]
ARRAYS = {"frame": [2, 1], "xyxy": np.ones((2, 4)), "score": [0.5, 0.75], "feature": np.eye(2)}


def saved_as(path, read):
    def save_and_read(content):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        read(path)

    return save_and_read


@pytest.mark.parametrize("read", [read_detections, read_results, read_ground_truth])
@pytest.mark.parametrize(
    "content", ["1,2,10,10,20,40,1,1,1\n2,2,10,10,20,40,1,1,1\n", "frame;id;x;y;w;h;c\r\n1;2;1,5;1;2;4;1\r\n"]
)
def test_mot_text(tmp_path, read, content):
    assert_read_or_refused(saved_as(tmp_path / "a.txt", read), edits_of(content, TEXTS, 400))


def test_seqinfo(tmp_path):
    (tmp_path / "img1").mkdir()
    PIL.Image.new("RGB", (8, 8)).save(tmp_path / "img1/1.png")
    content = "[Sequence]\nimDir=img1\nframeRate=25\nseqLength=4\n"
    read = saved_as(tmp_path / "seqinfo.ini", lambda _: open_recordings([tmp_path]))
    assert_read_or_refused(read, edits_of(content, TEXTS, 600))


@pytest.mark.parametrize(
    ("read", "choice"),
    [
        (lambda choice: open_tracker(choice).make(), "deepsort:gate=2,budget=50"),
        (lambda choice: open_tracker(choice).make(), "botsort:camera=off"),
        (open_attack, "banktweak:pairing=random,steps=5"),
        (open_defence, "guard:limit=0.2"),
        (open_defence, "jpeg:quality=50"),
    ],
)
def test_names_with_settings(read, choice):
    assert_read_or_refused(read, edits_of(choice, TEXTS, 500))


def test_a_relative_module_is_refused():
    with pytest.raises(InputError):
        open_tracker(".mine:Tracker")


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_archives(tmp_path, save):
    save(whole := io.BytesIO(), **ARRAYS)
    read = saved_as(tmp_path / "a.npz", read_detections)
    assert_read_or_refused(read, edits_of(whole.getvalue(), BYTES, 800))


@pytest.mark.parametrize("name", ["frame", "feature"])
def test_arrays_in_a_sound_archive(tmp_path, name):
    def read(content):
        np.savez(tmp_path / "a.npz", **{other: ARRAYS[other] for other in ARRAYS if other != name})
        with zipfile.ZipFile(tmp_path / "a.npz", "a") as archive:
            archive.writestr(f"{name}.npy", content)
        read_detections(tmp_path / "a.npz")

    np.save(whole := io.BytesIO(), ARRAYS[name])
    assert_read_or_refused(read, edits_of(whole.getvalue(), [text.encode() for text in TEXTS] + BYTES, 400))
