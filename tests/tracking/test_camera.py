import cv2
import numpy as np
import pytest
from tracking.crowds import box, make, see

from trackshake.tracking.camera import CameraMotion

pytestmark = pytest.mark.parametrize("method", ["ecc", "flow"])


def scenery(seed, width=640, height=360):
    coarse = np.random.default_rng(seed).integers(256, size=(18, 32, 3), dtype=np.uint8)
    return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)


def filmed(frame, warp):
    return cv2.warpAffine(frame, np.array(warp, float), frame.shape[1::-1], borderMode=cv2.BORDER_REFLECT)


def second_warp(method, first, second):
    camera = CameraMotion(method)
    np.testing.assert_array_equal(camera.warp(first), np.eye(2, 3))
    return camera.warp(second)


def assert_recovers_a_known_move(method, frame):
    height, width = frame.shape[:2]
    truth = cv2.getRotationMatrix2D((width / 2, height / 2), 0.7, 1) + np.array([[0, 0, 12], [0, 0, -7]])
    corners = np.array([[0, 0, 1], [width, 0, 1], [0, height, 1], [width, height, 1]])
    found = second_warp(method, frame, filmed(frame, truth))
    np.testing.assert_allclose(corners @ found.T, corners @ truth.T, atol=1)


@pytest.mark.parametrize("size", [(1920, 1080), (641, 479)])
def test_recovers_a_known_move(method, size):
    assert_recovers_a_known_move(method, scenery(0, *size))


def test_recovers_a_known_move_of_a_real_frame(method, data):
    frame = cv2.imread(str(data / "MOT17/train/MOT17-11-FRCNN/img1/000452.jpg"))
    assert_recovers_a_known_move(method, frame[..., ::-1])


def test_the_same_frames_give_the_same_warp_whatever_ran_before(method):
    frames = scenery(0), filmed(scenery(0), [[1, 0, 5], [0, 1, 3]])
    first = second_warp(method, *frames)
    cv2.setRNGSeed(5)
    used = CameraMotion(method)
    warps = [used.warp(frame) for frame in (scenery(1), scenery(2), *frames)]
    np.testing.assert_array_equal(warps[-1], first)


@pytest.mark.parametrize("shape", [(360, 640), (1, 1), (0, 0), (3, 4000), (16, 16)])
def test_blank_tiny_and_resized_frames_give_the_identity(method, shape):
    blank = np.zeros((*shape, 3), np.uint8)
    for frames in (blank, blank), (blank, scenery(0)), (scenery(0), blank):
        np.testing.assert_array_equal(second_warp(method, *frames), np.eye(2, 3))


def test_a_tracker_estimates_the_warp_from_frames(method):
    tracker = make("botsort", camera=method)
    frames = [filmed(scenery(0), [[1, 0, 15 * step], [0, 1, 0]]) for step in range(4)]
    see(tracker, box(100, width=10), frame=frames[0])
    for each in tracker.copy(), tracker:
        assert see(each, box(115, width=10), frame=frames[1]).id.tolist() == [1]
    # A given warp comes first, and its move is not counted again at the next frame.
    assert see(tracker, box(130, width=10), frame=frames[2], warp=[[1, 0, 15], [0, 1, 0]]).id.tolist() == [1]
    assert see(tracker, box(130, width=10), frame=frames[2]).id.tolist() == [1]
