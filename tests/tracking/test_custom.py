import threading
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from trackshake.core.errors import InputError
from trackshake.tracking.registry import open_tracker

if TYPE_CHECKING:
    from numpy.typing import NDArray

ROOT = Path(__file__).resolve().parents[2]
BOXES = np.array([[0.0, 0, 10, 20], [50, 0, 60, 20]])
SCORES = np.array([0.9, 0.8])


class Counter:
    """Gives every box a new id."""

    def __init__(self):
        self.count = 0

    def update(self, xyxy, score):
        self.count += len(xyxy)
        return SimpleNamespace(xyxy=xyxy, id=range(self.count - len(xyxy), self.count))


class Answering:
    def __init__(self, answer):
        self.answer = answer

    def update(self, xyxy, score):
        return self.answer


def answered(**fields):
    return open_tracker(Answering(SimpleNamespace(**fields))).make().update(BOXES, SCORES)


def test_annotations_may_name_types_that_were_never_imported():
    class Annotated(Counter):
        def update(self, xyxy: NDArray, score: NDArray):
            return super().update(xyxy, score)

    assert open_tracker(Annotated()).make().update(BOXES, SCORES).id.tolist() == [0, 1]


def test_the_example_keeps_ids_and_is_short(monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    assert len((ROOT / "examples" / "own_tracker.py").read_text().splitlines()) < 30
    tracker = open_tracker("examples.own_tracker:Overlap").make()
    assert tracker.update(BOXES, SCORES).id.tolist() == [1, 2]
    assert tracker.update(BOXES[::-1] + 1, SCORES).id.tolist() == [2, 1]
    assert len(tracker.update(BOXES[:0], SCORES[:0])) == 0
    assert tracker.update(BOXES, SCORES).id.tolist() == [3, 4]
    strict = open_tracker("examples.own_tracker:Overlap:min_score=0.85").make()
    assert strict.update(BOXES, SCORES).detection.tolist() == [0]


@pytest.mark.parametrize("choice", [Counter, lambda: Counter(), Counter()])
def test_each_clip_gets_a_fresh_tracker(choice):
    recipe = open_tracker(choice)
    assert not (recipe.needs_features or recipe.needs_frames or recipe.camera)
    assert [recipe.make().update(BOXES, SCORES).id.tolist() for _ in range(2)] == [[0, 1], [0, 1]]


def test_an_instance_is_copied_as_it_was_when_chosen():
    original = Counter()
    recipe = open_tracker(original)
    original.count = 100
    assert recipe.make().update(BOXES, SCORES).id.tolist() == [0, 1]
    assert (recipe.label, original.count) == ("Counter", 100)


def test_a_tracker_is_handed_what_it_names():
    handed = {}

    class Curious(Counter):
        def update(self, xyxy, score, *, warp, feature=None, **others):
            handed.update(others, warp=warp, feature=feature)
            return super().update(xyxy, score)

    recipe = open_tracker(Curious)
    assert (recipe.needs_features, recipe.needs_frames, recipe.camera) == (True, False, "flow")
    assert len(recipe.stand_ins) == 3
    ground = cv2.resize(np.random.default_rng(0).integers(0, 256, (30, 50, 3), np.uint8), (400, 240))
    tracker = recipe.make()
    for left in (0, 6):
        tracker.update(BOXES, SCORES, np.eye(2, dtype=np.float32), ground[:, left : left + 320].copy())
    assert handed.keys() == {"warp", "feature"}
    np.testing.assert_array_equal(handed["feature"], np.eye(2))
    np.testing.assert_allclose(handed["warp"], [[1, 0, -6], [0, 1, 0]], atol=0.3)


def test_a_tracker_can_spoil_neither_its_inputs_nor_its_earlier_answers():
    class Vandal:
        def __init__(self):
            self.xyxy, self.id = BOXES.copy(), np.array([1, 2])

        def update(self, xyxy, score, feature, frame, warp):
            for array in (xyxy, score, feature, frame, warp):
                array[:] = 0
            self.xyxy += 1
            self.id += 10
            return self

    inputs = [BOXES.copy(), SCORES.copy(), np.ones((2, 4)), np.ones((8, 8, 3), np.uint8), np.eye(2, 3)]
    before = [array.copy() for array in inputs]
    tracker = open_tracker(Vandal).make()
    first = tracker.update(*inputs)
    tracker.update(*inputs)
    np.testing.assert_equal(inputs, before)
    np.testing.assert_equal([first.xyxy, first.id], [BOXES + 1, [11, 12]])


@given(st.permutations(range(5)), st.integers(0, 5))
def test_tracks_are_traced_to_the_detections_they_overlap(order, count):
    boxes = np.array([[20.0 * column, 0, 20 * column + 10, 20] for column in range(5)])
    rows = order[:count]
    answer = SimpleNamespace(xyxy=[*(boxes[rows] + 1).tolist(), [0, 90, 10, 99]], id=[*rows, 9.0])
    tracks = open_tracker(Answering(answer)).make().update(boxes, np.ones(5))
    assert tracks.detection.tolist() == [*rows, -1]
    assert (tracks.xyxy.dtype, tracks.id.dtype) == (np.float64, np.int64)


def test_empty_lists_are_an_answer():
    assert answered(xyxy=[], id=[]).xyxy.shape == (0, 4)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"xyxy": BOXES}, "not an object with xyxy and id"),
        ({"xyxy": BOXES, "id": [3, 3]}, "id 3 twice"),
        ({"xyxy": BOXES, "id": [1]}, r"1 ids and boxes of shape \(2, 4\)"),
        ({"xyxy": BOXES, "tracker_id": None}, "0 ids"),
        ({"xyxy": BOXES.T, "id": [1, 2]}, r"shape \(4, 2\)"),
        ({"xyxy": BOXES * np.nan, "id": [1, 2]}, "not finite"),
        ({"xyxy": BOXES, "id": [1, 1.5]}, "whole number"),
        ({"xyxy": BOXES, "id": ["a", "b"]}, "whole number"),
        ({"xyxy": BOXES, "id": [1, -2]}, "negative id -2"),
        ({"xyxy": BOXES, "id": [1, 2], "detection": [0, 2]}, "one of the 2 input rows"),
    ],
)
def test_a_bad_answer_is_refused_by_name(fields, message):
    with pytest.raises(InputError, match=f"tracker Answering, update 1: .*{message}"):
        answered(**fields)


def test_a_crash_says_where_it_happened():
    class Crashing:
        def update(self, xyxy, score):
            return {}["tracks"]

    with pytest.raises(InputError, match=r"Crashing, update 1: KeyError: 'tracks' \(test_custom.py, line"):
        open_tracker(Crashing).make().update(BOXES, SCORES)


SHARED = Counter()


@pytest.mark.parametrize(
    ("choice", "message"),
    [
        (7, "int has no `update`"),
        (list, "list has no `update`"),
        (Answering, "cannot make tracker Answering: .*'answer'"),
        (SimpleNamespace(update=lambda detections: None), r"update\(detections\) must take xyxy and score"),
        (Answering(threading.Lock()), "cannot be copied.*pass a function"),
        (lambda: SHARED, "must return a new tracker"),
    ],
)
def test_what_cannot_be_a_tracker_is_refused_at_once(choice, message):
    with pytest.raises(InputError, match=message):
        open_tracker(choice)


def test_a_network_of_its_own_is_refused_only_beside_pixels():
    import torch

    class WithNetwork(Counter):
        def __init__(self):
            self.reid = torch.nn.Linear(2, 2)

    class Embedding(WithNetwork):
        def update(self, xyxy, score, frame): ...

    assert not open_tracker(WithNetwork).needs_frames
    with pytest.raises(InputError, match=r"its network `reid`.*--embedder module:name"):
        open_tracker(Embedding)
