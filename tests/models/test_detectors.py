"""What every detector family promises."""

from pathlib import Path

import numpy as np
import pytest
import torch
import torchvision
from hypothesis import given
from hypothesis import strategies as st
from small_models import CPU, FAMILIES, frame_of, scene, small_detector

from trackshake.core.arrays import Observation
from trackshake.core.errors import InputError
from trackshake.core.files import sha256
from trackshake.core.geometry import centre
from trackshake.models.loading import Loader
from trackshake.models.suppression import suppress

FRAME = frame_of(scene())


@pytest.fixture(
    scope="module", params=[*FAMILIES, pytest.param("ultralytics-end-to-end", marks=pytest.mark.outside)]
)
def choice(request, tmp_path_factory):
    return small_detector(request.param, tmp_path_factory.mktemp("model"))


@pytest.fixture(scope="module")
def detector(choice):
    return Loader(CPU).detector(choice)


def confident(detector, frame):
    return int((detector.detect(frame).score >= 0.4).sum())


def gradient(detector, frame, loss, rough=False):
    frame = frame.clone().requires_grad_()
    return torch.autograd.grad(loss(detector.candidates(frame, rough=rough)), frame)[0]


def test_candidates_are_float32_in_frame_pixels(detector):
    for rough in (False, True):
        found = detector.candidates(FRAME.clone().requires_grad_(), rough=rough)
        count = len(found.scores)
        assert (found.boxes.shape, found.points.shape) == ((count, 4), (count, 2))
        assert {found.boxes.dtype, found.scores.dtype, found.points.dtype} == {torch.float32}
        assert found.boxes.requires_grad and found.scores.requires_grad and not found.points.requires_grad
        assert found.scores.min() >= 0 and found.scores.max() <= 1
    best = found.scores.argsort(descending=True)[:10]
    boxes, points = found.boxes[best].detach().numpy(), found.points[best].numpy()
    assert (abs(points - centre(boxes)) <= (boxes[:, 2:] - boxes[:, :2]) / 2).all()
    assert points.max() > 160  # the network itself sees 96x160


def test_boxes_scale_with_the_frame(detector):
    small = torch.nn.functional.avg_pool2d(FRAME, 2)  # what the network makes of FRAME
    np.testing.assert_allclose(2 * detector.detect(small).xyxy[:5], detector.detect(FRAME).xyxy[:5], atol=0.1)


def test_gradients_can_hide_and_invent_detections(detector):
    clean = confident(detector, FRAME)
    assert 3 <= clean <= 30

    def after(loss):
        change = torch.zeros_like(FRAME)
        for _ in range(6):
            change -= gradient(detector, FRAME + change, loss, rough=True).sign() / 255
            change.clamp_(-4 / 255, 4 / 255)
        return confident(detector, FRAME + change)

    assert after(lambda found: -(1 - found.scores.clamp(max=1 - 1e-6)).log().sum()) <= clean / 3
    assert after(lambda found: -found.scores.clamp(min=1e-12).log().sum()) >= 2 * clean


def test_boxes_have_gradients(detector):
    slope = gradient(detector, FRAME, lambda found: found.boxes[:, 2].sum())
    assert slope.isfinite().all() and slope.any()


def test_tuned_equals_plain(choice, detector, plain):
    before = detector.detect(FRAME)
    detector.candidates(FRAME, rough=True)
    found, wanted = detector.detect(FRAME), plain.detector(choice).detect(FRAME)
    np.testing.assert_array_equal(found.score, before.score)  # a rough call leaves no trace
    np.testing.assert_allclose(found.score[:5], wanted.score[:5], atol=2e-3)
    np.testing.assert_allclose(found.xyxy[:5], wanted.xyxy[:5], atol=0.1)


def test_max_detections_keeps_the_best_and_loading_is_silent(choice, detector, load, capfd, recwarn):
    few = load.detector(f"{choice},max_detections=2")
    np.testing.assert_array_equal(few.detect(FRAME).score, detector.detect(FRAME).score[:2])
    assert capfd.readouterr() == ("", "")
    assert not recwarn.list


def test_unknown_classes_are_refused(choice, load):
    with pytest.raises(InputError, match=r"unknown class.*Choose from:.*person"):
        load.detector(choice, classes="unicorn")


@pytest.mark.parametrize("size", [(1, 1), (33, 500), (300, 40)])
def test_any_frame_size(detector, size):
    found = detector.candidates(torch.full((3, *size), 0.5))
    assert found.boxes.isfinite().all() and found.scores.isfinite().all()


def test_the_hash_is_that_of_the_weights(choice, detector):
    path = Path(choice.partition("weights=")[2].partition(",")[0])
    assert detector.sha256 == sha256(path / "model.safetensors" if path.is_dir() else path)


@given(st.integers(0, 2**32), st.integers(0, 120), st.sampled_from([0.3, 0.5, 0.7]))
def test_suppression_equals_torchvision(seed, count, limit):
    random = np.random.default_rng(seed)
    corners = random.uniform(0, 100, (count, 2))
    found = Observation(
        np.hstack([corners, corners + random.uniform(5, 60, (count, 2))]), random.random(count)
    )
    kept = torchvision.ops.nms(torch.from_numpy(found.xyxy), torch.from_numpy(found.score), limit).numpy()
    np.testing.assert_array_equal(suppress(found, limit, 500).xyxy, found.xyxy[kept])


def test_suppression_drops_impossible_boxes():
    boxes = np.array([[0, 0, np.inf, 9], [5, 5, 5, 9], [np.nan, 0, 9, 9], [0, 0, 9, 9]])
    assert suppress(Observation(boxes, np.array([0.9, 0.8, 0.7, 0.6])), 0.5, 9).score.tolist() == [0.6]
