"""The engine's short cuts change nothing: it agrees with the plain rules on hard crowds."""

import numpy as np
import pytest
from tracking.crowds import crowd, make
from tracking.plain_trackers import plain_tracker

from trackshake.tracking.presets import PRESETS


@pytest.mark.parametrize(("seed", "people"), [(0, 2), (1, 8), (2, 14), (3, 30)])
@pytest.mark.parametrize("name", PRESETS)
def test_agrees_with_the_plain_rules(name, seed, people):
    tracker, plain = make(name), plain_tracker(name)
    # Which of OC-SORT's equal gains wins is the solver's choice, and the authors' is not SciPy's.
    may_rename = name == "ocsort"
    names = {}
    for xyxy, score, feature, warp in crowd(seed, people):
        tracks = tracker.update(xyxy, score, feature, warp=warp)
        ids, boxes = plain.update(xyxy, score, feature, warp)
        ours, theirs = np.argsort(tracks.xyxy[:, 0]), np.argsort(boxes[:, 0])
        np.testing.assert_allclose(tracks.xyxy[ours], boxes[theirs], atol=1e-6)
        for our_id, their_id in zip(tracks.id[ours], np.array(ids)[theirs], strict=True):
            assert names.setdefault(our_id, their_id if may_rename else our_id) == their_id
        assert (np.diff(tracks.id) > 0).all(), "ids are in order and none repeats"
    assert len(set(names.values())) == len(names) >= people / 2
