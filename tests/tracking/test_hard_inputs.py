"""Inputs that have broken other trackers, on every preset."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tracking.crowds import box, crowd, make, see

from trackshake.tracking.presets import PRESETS

pytestmark = pytest.mark.parametrize("name", PRESETS)


def ids_of(tracker, frames):
    return [tracker.update(*frame[:3]).id.tolist() for frame in frames]


def test_tracks_age_through_empty_frames(name):
    tracker = make(name)
    before = [see(tracker, box(0)) for _ in range(5)][-1]
    empty = [tracker.update([]) for _ in range(100)][-1]
    after = [see(tracker, box(0)) for _ in range(5)][-1]
    assert (before.id.tolist(), after.id.tolist()) == ([1], [2])
    assert (empty.xyxy.shape, empty.id.shape, empty.detection.shape) == ((0, 4), (0,), (0,))


def test_boxes_off_the_image_are_tracked_like_others(name):
    tracker, boxes = make(name), [box(700), box(-20), box(300)]
    frame = np.random.default_rng(0).integers(256, size=(480, 640, 3), dtype=np.uint8)
    tracks = [see(tracker, *boxes, frame=frame) for _ in range(4)][-1]
    assert sorted(tracks.id) == [1, 2, 3]
    np.testing.assert_allclose(tracks.xyxy, np.array(boxes)[tracks.detection], atol=0.1)
    if PRESETS[name].bank.budget:
        assert (tracker.bank(tracks.id[tracks.detection == 2].item()) == np.eye(8)[2]).all()


def test_degenerate_boxes_are_dropped_with_one_warning(name):
    tracker = make(name)
    boxes = box(300, 50, 40, 0), box(400, 50, -10, 80), box(np.nan), box(0, 0, np.inf), box(0, 0)
    with pytest.warns(UserWarning, match="step 1: boxes without area") as caught:
        results = [see(tracker, *boxes) for _ in range(50)]
    assert len(caught) == 1
    for tracks in results[2:]:
        assert (tracks.id.tolist(), tracks.detection.tolist()) == ([1], [4])
        np.testing.assert_allclose(tracks.xyxy, [box(0, 0)], atol=1e-9)


@pytest.mark.parametrize("first_bad", [1, 5])
def test_a_box_without_usable_appearance_is_matched_on_motion(name, first_bad):
    tracker = make(name)
    for step in range(1, 10):
        feature = np.eye(2, 8)
        feature[0] = {first_bad: 0, first_bad + 1: np.nan, first_bad + 2: np.inf}.get(step, feature[0])
        tracker.update([box(0), box(300)], [0.9, 0.8], feature)
        assert (tracker.trace().id.tolist(), tracker.trace().detection.tolist()) == ([1, 2], [0, 1])
    if PRESETS[name].bank.budget:
        assert np.unique(tracker.bank(1), axis=0).tolist() == [np.eye(8)[0].tolist()]


def test_trackers_share_no_state(name):
    scenes = [list(crowd(seed, frames=30)) for seed in range(3)]
    trackers, together = [make(name), make(name)], [[], [], []]
    for step in range(30):
        if step == 15:
            trackers.append(make(name))
        for tracker, scene, ids in zip(trackers, scenes, together, strict=False):
            ids += ids_of(tracker, [scene[step]])
    assert together == [ids_of(make(name), scene) for scene in (scenes[0], scenes[1], scenes[2][15:])]


def test_detections_are_left_unchanged(name):
    frames = list(crowd(0, frames=10))
    first = ids_of(make(name), frames)
    np.testing.assert_equal(frames, list(crowd(0, frames=10)))
    for array in (array for frame in frames for array in frame):
        array.flags.writeable = False
    assert ids_of(make(name), frames) == first


def test_a_long_video_leaves_no_more_state_than_a_short_one(name):
    """A step's work is set by this state, so it stays flat too."""
    tracker, sizes = make(name), {}
    lanes = np.arange(4004) % 16
    boxes, looks = np.array([box(100 * lane) for lane in lanes], float), np.eye(16)[lanes]
    for step in range(20_000):
        alive = slice(step // 5, step // 5 + 4)
        tracks = tracker.update(boxes[alive], None, looks[alive])
        if step + 1 in (2_000, 20_000):
            sizes[step + 1] = len(pickle.dumps(tracker)), len(tracker.live().id)
    assert tracks.id.max() > 4000
    assert sizes[20_000] == pytest.approx(sizes[2_000], rel=0.01)


number = st.one_of(st.integers(0, 3).map(lambda n: 20.0 * n), st.floats())
wild_frames = st.lists(
    st.tuples(st.lists(st.tuples(*[number] * 7), max_size=5), st.floats(-1e30, 1e30)), max_size=8
)


@pytest.mark.filterwarnings("ignore")
@given(frames=wild_frames)
def test_any_numbers_give_finite_boxes_and_distinct_ids(name, frames):
    tracker = make(name, min_hits=1)
    for rows, zoom in frames:
        table = np.array([[*box(0, 0), 0.9, 1, 0]] * 2 + rows)
        tracks = tracker.update(table[:, :4], table[:, 4], table[:, 5:], warp=np.eye(2, 3) * (1 + zoom))
        used = tracks.detection[tracks.detection >= 0]
        assert np.isfinite(tracks.xyxy).all()
        assert (len(set(tracks.id)), len(set(used))) == (len(tracks), len(used))
