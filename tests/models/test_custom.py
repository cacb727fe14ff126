"""A user's own modules."""

import copy
from pathlib import Path

import numpy as np
import pytest
import torch
from small_models import frame_of, scene
from torch import nn

from trackshake.core.errors import InputError

ROOT = Path(__file__).resolve().parents[2]
BOXES = np.array([[40.0, 48, 72, 112], [200, 96, 232, 160]])


def two_people(colours=((255, 255, 200), (200, 255, 255))):
    image = np.full((192, 320, 3), 30, np.uint8)
    for (left, top, right, bottom), colour in zip(BOXES.astype(int), colours, strict=True):
        image[top:bottom, left:right] = colour
    return frame_of(image)


@pytest.fixture
def in_checkout(monkeypatch):
    monkeypatch.chdir(ROOT)
    monkeypatch.syspath_prepend(ROOT)


@pytest.mark.parametrize("name", ["own_detector.py", "own_embedder.py"])
def test_the_examples_are_short(name):
    assert len((ROOT / "examples" / name).read_text().splitlines()) < 30


def test_the_example_detector(load, in_checkout):
    detector, frame = load.detector("examples.own_detector:Bright:score=0.9"), two_people()
    assert sorted(detector.detect(frame).xyxy.tolist()) == BOXES.tolist()
    assert torch.autograd.grad(detector.candidates(frame.requires_grad_()).scores.sum(), frame)[0].any()


def test_the_example_embedder(load, in_checkout):
    embedder, red, blue = load.embedder("examples.own_embedder:Bands"), (220, 40, 40), (40, 40, 220)
    before, swapped = (embedder.embed(two_people(colours), BOXES) for colours in [(red, blue), (blue, red)])
    np.testing.assert_allclose(before, swapped[::-1], atol=1e-6)
    assert before[0] @ before[1] < 0


class Restless(nn.Module):
    """Both a detector and an embedder that would change, and vary, if run in training mode."""

    def __init__(self, is_detector):
        super().__init__()
        self.is_detector = is_detector
        self.layers = nn.Sequential(nn.Conv2d(3, 1, 32, 32), nn.BatchNorm2d(1), nn.Dropout(0.5), nn.Flatten())

    def forward(self, images):
        values = self.layers(images)
        if not self.is_detector:
            return values
        return 50.0 * torch.arange(values.numel())[:, None] + torch.tensor([0, 0, 9, 9]), values[0].sigmoid()


@pytest.mark.parametrize("is_detector", [True, False])
def test_a_model_in_training_mode_is_left_as_it_was(is_detector, load):
    module, frame = Restless(is_detector), frame_of(scene())
    before = copy.deepcopy(module.state_dict())

    def run():
        if is_detector:
            return load.detector(module).detect(frame).score
        return load.embedder(module).embed(frame, BOXES)

    first = run()
    assert len(first) > 1
    np.testing.assert_array_equal(first, run())
    torch.testing.assert_close(module.state_dict(), before, atol=0, rtol=0)
    assert all(part.training for part in module.modules())
    assert all(part.requires_grad for part in module.parameters())


def test_the_hash_follows_the_weights(load):
    module = Restless(is_detector=False)
    first = load.embedder(module).sha256
    assert load.embedder(module).sha256 == first
    module.layers[0].bias.data += 1
    assert load.embedder(module).sha256 != first


def test_modules_that_break_the_contract_are_refused(load):
    with pytest.raises(InputError, match=r"must return the tensors \(boxes, scores\)"):
        load.detector(nn.Identity()).detect(two_people())
    with pytest.raises(InputError, match="fails on crops of shape"):
        load.embedder(nn.Linear(7, 7))
    with pytest.raises(InputError, match="one vector per crop"):
        load.embedder(nn.Flatten(0))
    with pytest.raises(InputError, match=r"must be a torch\.nn\.Module"):
        load.embedder("math:pi")
    with pytest.raises(InputError, match="chooses its classes itself"):
        load.detector(Restless(is_detector=True), classes="car")
