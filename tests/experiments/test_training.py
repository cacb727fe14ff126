import cv2
import numpy as np
import pytest
import safetensors.torch
import torch
import torchvision
from hypothesis import given
from hypothesis import strategies as st
from small_models import CPU

from trackshake.api.train import train
from trackshake.core.arrays import Observation
from trackshake.core.errors import InputError
from trackshake.experiments.training import fitting
from trackshake.experiments.training.crops import Crops, visible
from trackshake.experiments.training.halves import Halves
from trackshake.experiments.training.precision import average_precision
from trackshake.models.loading import Loader
from trackshake.sources.discover import open_recordings

LENGTH, LAST_FOR_TRAINING = 10, 6


def write_sequence(folder, label=1):
    """One white figure walks across a black ground."""
    (folder / "img1").mkdir(parents=True)
    (folder / "gt").mkdir()
    lines = []
    for number in range(1, LENGTH + 1):
        image, left, top = np.zeros((64, 96, 3), np.uint8), 7 * number, 8 + 4 * (number % 3)
        image[top : top + 40, left : left + 20] = 255
        cv2.imwrite(str(folder / f"img1/{number:06d}.png"), image)
        lines.append(f"{number},1,{left},{top},20,40,1,{label},1\n")
    (folder / "gt/gt.txt").write_text("".join(lines))
    return folder


@pytest.fixture(scope="module")
def backbone(tmp_path_factory):
    path = tmp_path_factory.mktemp("backbone") / "resnet18.safetensors"
    torch.manual_seed(0)
    safetensors.torch.save_file(torchvision.models.resnet18(zero_init_residual=True).state_dict(), path)
    return path


@pytest.fixture
def sequence(tmp_path):
    return write_sequence(tmp_path / "walk")


@pytest.fixture
def run(sequence, backbone, tmp_path):
    def call(name="foveabox", out="out.safetensors", **arguments):
        detector = f"{name}:backbone=resnet18,size=64x96,backbone_weights={backbone}"
        arguments = {"steps": 3, "batch_size": 1, "device": "cpu"} | arguments
        return train(sequence, detector=detector, out=tmp_path / out, **arguments)

    return call


class Stop(Exception):
    pass


def stop_at(step):
    def progress(stage, done, total):
        if done == step:
            raise Stop

    return progress


@pytest.mark.parametrize("name", ["foveabox", "faster-rcnn"])
def test_training_learns_to_find_the_figure(name, run, tmp_path, capfd):
    heard, untrained = [], run(name, steps=1, learning_rate=1e-9)
    untrained.path.unlink()
    torch.manual_seed(7)
    result = run(name, steps=30, batch_size=2, progress=lambda *report: heard.append(report))
    assert (result.training_frames, result.held_back_frames) == (
        LAST_FOR_TRAINING,
        LENGTH - LAST_FOR_TRAINING,
    )
    assert np.mean(result.losses[-5:]) < np.mean(result.losses[:5])
    assert result.ap >= untrained.ap + 25
    assert heard[29:31] == [("Training", 30, 30), ("Measuring AP", 1, 4)]
    assert Loader(CPU).detector(result.detector).name == name
    assert {path.name for path in tmp_path.iterdir()} == {"walk", "out.safetensors"}
    assert torch.initial_seed() == 7
    assert capfd.readouterr() == ("", "")


def test_a_resumed_training_equals_an_unbroken_one_and_never_sees_the_second_half(run, sequence, monkeypatch):
    unbroken = run("faster-rcnn", "unbroken.safetensors")
    for number in range(LAST_FOR_TRAINING + 1, LENGTH + 1):
        cv2.imwrite(str(sequence / f"img1/{number:06d}.png"), np.full((64, 96, 3), 99, np.uint8))
    monkeypatch.setattr(fitting, "CHECKPOINT_SECONDS", 0)
    with pytest.raises(Stop):
        run("faster-rcnn", progress=stop_at(2))
    heard = []
    resumed = run("faster-rcnn", progress=lambda *report: heard.append(report))
    assert [report for report in heard if report[0] == "Training"] == [("Training", 3, 3)]
    assert resumed.losses == unbroken.losses
    tensors = (safetensors.torch.load_file(result.path) for result in (resumed, unbroken))
    torch.testing.assert_close(*tensors, atol=0, rtol=0)


def test_nothing_is_overwritten(run, tmp_path):
    with pytest.raises(Stop):
        run(progress=stop_at(1))
    with pytest.raises(InputError, match=r"out\.checkpoint is no checkpoint of a training with these"):
        run(seed=1)
    first = run()
    written = first.path.stat().st_mtime_ns
    assert run() == first
    with pytest.raises(InputError, match=r"out\.safetensors exists"):
        run(steps=4)
    assert first.path.stat().st_mtime_ns == written
    for mine, out in [("a.safetensors", "a.safetensors"), ("b.checkpoint", "b.safetensors")]:
        (tmp_path / mine).write_text("mine")
        with pytest.raises(InputError, match=mine):
            run(out=out)
        assert (tmp_path / mine).read_text() == "mine"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"name": "detr"}, "Choose from: faster-rcnn, foveabox"),
        ({"out": "out.pth"}, "must end in .safetensors"),
        ({"out": "a,b=1/out.safetensors"}, "could not be named as weights"),
        ({"steps": 0}, "steps=0"),
        ({"learning_rate": float("nan")}, "learning_rate=nan"),
        ({"out": "walk/gt/gt.txt/out.safetensors"}, "cannot write"),
    ],
)
def test_bad_arguments(arguments, message, run):
    with pytest.raises(InputError, match=message):
        run(**arguments)


def test_a_diverging_training_stops_and_writes_nothing(sequence, backbone, tmp_path):
    state = safetensors.torch.load_file(backbone)
    for key in ("conv1.weight", "bn1.weight"):
        state[key] = state[key] * 1e30
    safetensors.torch.save_file(state, tmp_path / "huge.safetensors")
    detector = f"foveabox:backbone=resnet18,size=64x96,backbone_weights={tmp_path / 'huge.safetensors'}"
    with pytest.raises(InputError, match="diverged at step 1"):
        train(sequence, detector=detector, out=tmp_path / "out.safetensors")
    assert not list(tmp_path.glob("out.*"))


def test_sources_without_pedestrians_are_refused(run, sequence, tmp_path):
    (sequence / "gt/gt.txt").unlink()
    with pytest.raises(InputError, match="walk: training needs labels"):
        run()
    with pytest.raises(InputError, match="no frame of a first half has a labelled pedestrian"):
        train(write_sequence(tmp_path / "cars", label=3), detector="foveabox", out=tmp_path / "a.safetensors")


def test_without_a_second_half_there_is_no_ap(run, sequence):
    (sequence / "seqinfo.ini").write_text("[Sequence]\nseqLength=30\n")
    result = run(steps=1)
    assert (result.training_frames, result.held_back_frames, result.ap) == (LENGTH, 0, None)


@pytest.fixture(scope="module")
def crops(tmp_path_factory):
    (recording,) = open_recordings([write_sequence(tmp_path_factory.mktemp("walk"))])
    return Crops([Halves.of(recording)], (64, 96))


@given(st.integers(0, 2**32))
def test_boxes_follow_the_pixels_of_a_crop(crops, seed):
    image, boxes = crops.draw(np.random.default_rng(seed))
    grey = image.mean(2)
    assert image.shape == (96, 96, 3)
    for box in boxes:
        rows, columns = np.nonzero(grey > 0.75 * grey.max() + 0.25 * grey.min())
        np.testing.assert_allclose(
            [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1], box.clip(0, 96), atol=1.2
        )


def test_people_behind_others_are_left_out():
    near, hidden, beside = [0, 0, 40, 100], [5, 10, 35, 90], [30, 10, 60, 90]
    assert visible(np.array([near, hidden, beside], float)).tolist() == [near, beside]


def test_average_precision_by_hand():
    first, second, missed, static, nothing = (np.array([[x, 0.0, x + 10, 10]]) for x in range(0, 100, 20))
    found = Observation(
        np.vstack([first, static, nothing, first, second]), np.array([0.9, 0.8, 0.7, 0.6, 0.5])
    )
    # Hit, ignored, false, repeated, hit: precision is 1 and 2/4 at the hits, and three are wanted.
    assert average_precision([(found, np.vstack([first, second, missed]), static)]) == pytest.approx(50)
    assert average_precision([(found[:0], first, static)]) == 0
