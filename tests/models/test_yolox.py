import numpy as np
import pytest
import torch
from small_models import CPU, frame_of, scene, small_detector

from trackshake.core.errors import InputError
from trackshake.core.geometry import iou
from trackshake.models.checkpoint import read_state
from trackshake.models.loading import Loader
from trackshake.models.yolox_network import YOLOX

FILE = "yolox_nano_coco.safetensors"


@pytest.mark.parametrize(
    ("size", "parameters", "entries"),
    [
        ("nano", 912_159, 642),
        ("tiny", 5_055_855, 462),
        ("s", 8_968_255, 462),
        ("m", 25_326_495, 606),
        ("l", 54_208_895, 750),
        ("x", 99_071_455, 894),
    ],
)
def test_layouts_have_the_published_counts(size, parameters, entries):
    with torch.device("meta"):
        network = YOLOX(f"yolox-{size}", 80)
    assert sum(part.numel() for part in network.parameters()) == parameters
    assert len(network.state_dict()) == entries


def test_finds_the_pedestrians_of_a_real_frame(weights, street):
    image, people = street
    found = Loader(CPU, weights).detector("yolox-nano").detect(frame_of(image))
    assert (iou(people, found.xyxy[found.score >= 0.4]).max(1) >= 0.5).sum() >= 3  # of 4


def test_classes_by_name_and_by_number(weights, street):
    def scores(classes):
        detector = Loader(CPU, weights).detector("yolox-nano:size=160x288", classes)
        return detector.candidates(frame_of(street[0])).scores

    person, handbag = scores("person"), scores("26")
    assert handbag.max() < person.max()
    torch.testing.assert_close(scores("0+handbag"), torch.maximum(person, handbag))
    with pytest.raises(InputError, match="classes 0 to 79, not 80"):
        scores("80")


@pytest.mark.parametrize(
    "wrap",
    [
        lambda state: {"model": state, "optimizer": {"state": {}}, "amp": None, "start_epoch": 300},
        lambda state: {"model": state, "start_epoch": 3, "best_ap": np.float64(0.4)},
        lambda state: {f"module.{key}": value for key, value in state.items()},
    ],
    ids=["release", "own run", "data parallel"],
)
def test_official_wrappers_load(wrap, load, tmp_path):
    choice, frame = small_detector("yolox", tmp_path), frame_of(scene())
    wanted = load.detector(choice).detect(frame)
    torch.save(wrap(read_state(tmp_path / "yolox.pth")), tmp_path / "wrapped.pth.tar")
    found = load.detector(choice.replace("yolox.pth", "wrapped.pth.tar")).detect(frame)
    np.testing.assert_array_equal(found.xyxy, wanted.xyxy)


@pytest.mark.parametrize(
    ("classes", "settings", "takes_imagenet"),
    [(1, "", True), (80, "", False), (1, ",pixels=bgr", False), (80, ",pixels=imagenet", True)],
)
def test_pixel_conventions(classes, settings, takes_imagenet, plain, tmp_path, monkeypatch):
    """ByteTrack's one-class files take standardised RGB, padding included. COCO's take BGR bytes."""
    torch.save({"model": YOLOX("yolox-nano", classes).state_dict()}, tmp_path / "w.pth")
    seen, forward = [], YOLOX.forward
    monkeypatch.setattr(YOLOX, "forward", lambda self, images: seen.append(images) or forward(self, images))
    detector = plain.detector(f"yolox-nano:weights={tmp_path / 'w.pth'},size=64x64{settings}")
    detector.detect(frame_of(np.full((32, 64, 3), (255, 102, 0), np.uint8)))
    top_and_bottom = np.array([[255, 102, 0], [114, 114, 114]])
    standardised = (top_and_bottom / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    wanted = standardised if takes_imagenet else top_and_bottom[:, ::-1]
    np.testing.assert_allclose(seen[0][0, :, [0, -1], 0].T, wanted, atol=1e-3)


def test_weights_of_another_model_are_refused(load, weights):
    with pytest.raises(InputError, match=f"{FILE}: not weights for yolox-s: it lacks"):
        load.detector(f"yolox-s:weights={weights / FILE}")
    with pytest.raises(InputError, match="not weights for yolox-nano"):
        load.detector(f"yolox-nano:weights={weights / 'osnet_x0_25_msmt17.pth'}")
