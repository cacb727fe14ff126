"""Finding, downloading and reading weights."""

import hashlib
import http.server
import os
import subprocess
import sys
import threading

import numpy as np
import pytest
import torch
from fuzzing import assert_read_or_refused, edits_of

from trackshake.core.errors import InputError
from trackshake.models.catalog import DETECTORS
from trackshake.models.checkpoint import load_strictly, read_state
from trackshake.models.weights import WeightsFile, find_weights

CONTENT = b"published weights"
HASH = hashlib.sha256(CONTENT).hexdigest()


class Publisher(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        body = {"/good": CONTENT, "/other": b"other weights", "/cut": CONTENT}.get(self.path)
        self.send_response(404 if body is None else 200)
        self.send_header("Content-Length", str(1000 if self.path == "/cut" else len(body or b"")))
        self.end_headers()
        self.wfile.write(body or b"")

    def do_HEAD(self):
        self.do_GET()

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with http.server.HTTPServer(("127.0.0.1", 0), Publisher) as server:
        server.asked, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def cache(tmp_path, monkeypatch):
    if sys.platform != "linux":
        pytest.skip("only Linux lets a variable move the user's cache")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache/trackshake"


def test_a_download_is_silent_and_happens_once(server, cache, capfd):
    accepted = [WeightsFile("preferred.pth", "00"), WeightsFile("w.pth", HASH[:8], f"{server.url}/good")]
    assert find_weights("model", accepted) == find_weights("model", accepted) == cache / "w.pth"
    assert (cache / "w.pth").read_bytes() == CONTENT
    assert server.asked == ["/good"]
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("path", "cause"), [("other", "another SHA-256"), ("cut", "Error"), ("gone", "HTTPError")]
)
def test_a_failed_download_leaves_nothing_and_says_what_to_do(path, cause, server, cache):
    with pytest.raises(InputError, match=f"{cause}.*Fetch {server.url}/{path} yourself") as raised:
        find_weights("model", [WeightsFile("w.pth", HASH, f"{server.url}/{path}")])
    assert str(cache / "w.pth") in str(raised.value)
    assert not list(cache.iterdir())


def test_the_folder_comes_first_and_is_checked(server, cache, tmp_path, monkeypatch):
    accepted = [WeightsFile("w.pth", HASH, f"{server.url}/good")]
    (tmp_path / "w.pth").write_bytes(CONTENT)
    monkeypatch.setenv("TRACKSHAKE_MODELS", str(tmp_path))
    assert find_weights("model", accepted) == tmp_path / "w.pth"
    (tmp_path / "w.pth").write_bytes(b"mine")
    with pytest.raises(InputError, match="not the published weights of model"):
        find_weights("model", accepted)
    with pytest.raises(InputError, match="the models folder does not exist"):
        find_weights("model", accepted, tmp_path / "missing")
    assert (tmp_path / "w.pth").read_bytes() == b"mine"
    assert not server.asked


def test_a_failed_hub_download_gives_one_message(server, tmp_path):
    script = """
from trackshake.core.errors import InputError
from trackshake.models.hub import hub_file
try:
    hub_file("some/model", "model.safetensors", None)
except InputError as error:
    print(error)
"""
    variables = {key: value for key, value in os.environ.items() if not key.startswith(("HF_", "HUGGING"))}
    variables |= {"HF_ENDPOINT": server.url, "HF_HOME": str(tmp_path)}
    done = subprocess.run([sys.executable, "-c", script], env=variables, capture_output=True, text=True)
    assert done.stderr == "" and server.asked
    (line,) = done.stdout.splitlines()
    assert line.startswith("cannot download model.safetensors of some/model from the Hugging Face hub")


def test_the_publishers_hashes_are_pinned():
    assert [DETECTORS[name].weights[0].sha256 for name in ("faster-rcnn", "foveabox")] == [
        "258fb6c6",
        "ee4d5303",
    ]


@pytest.mark.parametrize("name", ["yolox-nano", "faster-rcnn", "foveabox"])
@pytest.mark.parametrize("zipped", [True, False])
def test_a_checkpoint_that_holds_code_is_not_run(name, zipped, load, tmp_path):
    class Code:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save({"model": {}, "extra": Code()}, tmp_path / "w.pth", _use_new_zipfile_serialization=zipped)
    with pytest.raises(InputError, match="holds code is never loaded"):
        load.detector(f"{name}:weights={tmp_path / 'w.pth'}")
    assert not (tmp_path / "ran").exists()


def save_flat(path):
    """As a training run did before torch 1.6."""
    shared = torch.arange(24.0).view(4, 6)
    state = torch.nn.BatchNorm2d(2).state_dict() | {
        "turned": shared.T,
        "part": shared[1:, ::2],
        "parameter": torch.nn.Parameter(shared.half()),
        "empty": torch.zeros(0, 3, dtype=torch.bool),
    }
    content = {"state_dict": state, "rank1": np.float32(0.9), "optimizer": {"state": {1: torch.ones(2)}}}
    torch.save(content, path, _use_new_zipfile_serialization=False)
    return state


def test_a_checkpoint_from_before_torch_1_6_is_read(tmp_path):
    state = save_flat(tmp_path / "w.pth")
    torch.testing.assert_close(read_state(tmp_path / "w.pth"), dict(state), rtol=0, atol=0)


def test_such_a_checkpoint_is_read_or_refused_when_damaged(tmp_path):
    def read(content):
        path.write_bytes(content)
        read_state(path)

    save_flat(path := tmp_path / "w.pth")
    whole = path.read_bytes()
    assert_read_or_refused(read, edits_of(whole, [b"", b"\0", b"K", b"\xff"], 300))
    with pytest.raises(InputError, match="not a readable checkpoint"):
        read(whole[:-1])


@pytest.mark.parametrize("name", ["w.pth", "w.safetensors"])
@pytest.mark.parametrize("content", [b"", b"<html>quota exceeded</html>", b"PK\x03\x04cut short"])
def test_damaged_files_are_named(name, content, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}: not a"):
        read_state(tmp_path / name)


@pytest.mark.parametrize(
    ("state", "cause"),
    [
        ({}, "it lacks weight"),
        ({"weight": torch.ones(1, 2), "more": torch.ones(1)}, "it has an unknown more"),
        ({"weight": torch.ones(2, 2)}, "weight has shape"),
        ({"weight": torch.full((1, 2), torch.nan)}, "weight is not finite"),
    ],
)
def test_loading_is_strict(state, cause, tmp_path):
    with pytest.raises(InputError, match=f"not weights for line: {cause}"):
        load_strictly(torch.nn.Linear(2, 1, bias=False), state, tmp_path, "line")


@pytest.mark.parametrize(
    ("choice", "message"),
    [
        ("foveabx", "Did you mean foveabox"),
        ("foveabox:weights=missing.pth", "missing.pth: no such weights file"),
        ("detr:size=480", "HEIGHTxWIDTH"),
        ("faster-rcnn:colour=red", "has no setting 'colour'"),
    ],
)
def test_bad_choices(choice, message, load):
    with pytest.raises(InputError, match=message):
        load.detector(choice)
