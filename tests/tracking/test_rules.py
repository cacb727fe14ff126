"""Published rules that make no difference on the golden input, each on a case worked by hand."""

import numpy as np
import pytest
from tracking.crowds import box, make, see


def watch(tracker, *boxes, frames=5, **more):
    for _ in range(frames):
        tracks = see(tracker, *boxes, **more)
    return tracks


def stages(tracker):
    trace = tracker.trace()
    return dict(zip(trace.id.tolist(), trace.stage.tolist(), strict=True))


@pytest.mark.parametrize(
    ("name", "stage"), [("bytetrack", "high"), ("botsort", "high"), ("motdt", "overlap")]
)
def test_a_pixel_is_added_to_every_side(name, stage):
    """Half-pixel boxes that only touch have IoU 0, and IoU+ of 1.5 / 3."""
    tracker = make(name)
    watch(tracker, box(0, 0, 0.5, 0.5), frames=2)
    see(tracker, box(0.5, 0, 0.5, 0.5), looks=[1])
    assert stages(tracker) == {1: stage}


@pytest.mark.parametrize(("name", "longest_gap"), [("deepsort", 30), ("strongsort", 31), ("bytetrack", 32)])
def test_longest_gap_that_keeps_the_id(name, longest_gap):
    for gap, expected in (longest_gap, 1), (longest_gap + 1, 2):
        tracker = make(name)
        watch(tracker, box(0))
        watch(tracker, frames=gap - 1)
        assert watch(tracker, box(0)).id.tolist() == [expected]


@pytest.mark.parametrize(("gap", "survivors"), [(31, [1]), (32, [])])
def test_a_track_that_returns_overdue_goes_at_its_next_miss(gap, survivors):
    tracker = make("bytetrack")
    watch(tracker, box(0))
    watch(tracker, frames=gap - 1)
    watch(tracker, box(0))
    see(tracker)
    assert tracker.live().id.tolist() == survivors


def test_the_shortcut_takes_an_unrivalled_overlap_over_a_greater_sum():
    """The straight pairs have IoU 0.35 and 0, and the crossed ones 0.29 each."""
    tracker = make("sort")
    see(tracker, box(0, width=100), box(103, width=100))
    see(tracker, box(48, width=100), box(-55, width=100))
    assert tracker.trace().id.tolist() == [1, 3]
    assert tracker.trace().detection.tolist() == [0, 1]


def test_of_two_stand_ins_on_one_spot_the_one_unbroken_for_longer_survives():
    """Track 1 is the older, but was found again after track 2 was born."""
    tracker, still = make("motdt"), box(20, width=100)
    for left in range(-60, 1, 6):  # ends at an IoU of 0.67, so only the next predictions overlap by over 0.7
        if left in (-36, -30):  # a stand-in bridges the first
            see(tracker, still, looks=[1])
        else:
            see(tracker, box(left, width=100), still)
    assert tracker.live().gap.tolist() == [0, 0]
    assert see(tracker).id.tolist() == [2]
    assert tracker.trace().detection.tolist() == [-1]
    assert not tracker.trace().banked.any()


@pytest.mark.parametrize("name", ["deepsort", "strongsort"])
def test_a_detection_of_a_discarded_pair_gets_its_id_last(name):
    """Equal scores go in reverse: 2, 1, 0. The solver hands 2 to the tentative track, too far away."""
    tracker = make(name)
    see(tracker, box(0))
    see(tracker, box(200), box(400), box(600))
    assert tracker.trace().detection.tolist() == [1, 0, 2]


@pytest.mark.parametrize(("gate", "stage"), [(1, "overlap"), ("off", "appearance")])
def test_strongsorts_gate_is_tighter_than_its_motion_term(gate, stage):
    """A jump of 24 pixels is a squared distance between 9.49 and 22.5."""
    tracker = make("strongsort", gate=gate)
    watch(tracker, box(0, width=80))
    see(tracker, box(24, width=80))
    assert stages(tracker) == {1: stage}


@pytest.mark.parametrize(("name", "stage"), [("strongsort", "birth"), ("strongsort-paper", "appearance")])
def test_the_motion_term_is_a_second_gate(name, stage):
    tracker = make(name, gate="off")
    watch(tracker, box(0))
    see(tracker, box(300))
    assert tracker.trace().stage.tolist() == [stage]


def test_bytetrack_ignores_a_score_of_exactly_its_threshold():
    for score, stage in (0.61, ["high"]), (0.6, []), (0.59, ["low"]):
        tracker = make("bytetrack")
        see(tracker, box(0))
        see(tracker, box(0), score=score)
        assert tracker.trace().stage.tolist() == stage


@pytest.mark.parametrize(("first_stage", "rows"), [("overlap", [0, 1]), ("appearance", [1, 0])])
def test_bytetrack_can_lead_with_appearance(first_stage, rows):
    tracker = make("bytetrack", first_stage=first_stage)
    watch(tracker, box(0), box(8))
    assert see(tracker, box(0), box(8), looks=[1, 0]).detection.tolist() == rows


def test_ocsort_reports_the_filtered_box_far_past_the_top_left_corner():
    for left, as_detected in (500, True), (-500, False):
        tracker = make("ocsort")
        watch(tracker, box(left))
        assert np.array_equal(see(tracker, box(left + 5)).xyxy, [box(left + 5)]) == as_detected


@pytest.mark.parametrize("name", ["strongsort", "botsort", "smiletrack", "deepocsort", "sort", "deepsort"])
def test_a_pan_breaks_a_track_unless_it_is_compensated(name):
    for camera, kept in ("flow", True), ("off", False):
        tracker = make(name, camera=camera)
        watch(tracker, box(0))
        see(tracker, box(90), warp=[[1, 0, 90], [0, 1, 0]])
        assert (1 in stages(tracker)) == kept


def test_strongsort_ignores_a_wild_warp():
    tracker = make("strongsort")
    watch(tracker, box(0))
    see(tracker, box(0), warp=[[1, 0, 100], [0, 1, 0]])
    assert stages(tracker) == {1: "appearance"}
