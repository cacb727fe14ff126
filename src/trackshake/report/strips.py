"""Before-and-after strips: the same frames of one clip, clean and attacked."""

import math
from dataclasses import dataclass

import numpy as np

from trackshake.core.arrays import Floats
from trackshake.core.geometry import aligned_iou, match_boxes
from trackshake.experiments.results import Outcome
from trackshake.report.drawing import colour_of
from trackshake.report.reading import Comparison, Run
from trackshake.report.shots import Shot, View, mark_detections, mark_tracks

MOST_WINDOW_FRAMES = 5
SAME_PERSON = 0.5  # the IoU of a detection and the filtered box of its track
TELLING_OUTCOMES: tuple[Outcome, ...] = ("swapped", "disturbed", "kept")


@dataclass(frozen=True)
class Pair:
    outcome: Outcome
    view: View
    # Before the window. The two differ only for a tracker that draws its ids at random.
    clean_ids: list[int]
    attacked_ids: list[int]


@dataclass(frozen=True)
class Strip:
    view: View
    pair: Pair | None
    window: range  # the numbers of the attacked frames
    clean: list[Shot]
    attacked: list[Shot]


def make_strip(both: Comparison) -> Strip:
    numbers = key_frames(both)
    pair = _clearest_pair(both, numbers)
    view = pair.view if pair else View.whole(both.clean.take.size)
    return Strip(
        view,
        pair,
        both.window,
        _shots(both.clean, numbers, view, pair.clean_ids if pair else []),
        _shots(both.attacked, numbers, view, pair.attacked_ids if pair else []),
    )


def key_frames(both: Comparison) -> list[int]:
    """The frame before the window, a few within it, the one after it, and the check frame."""
    window = both.window
    spread = np.linspace(window[0], window[-1], MOST_WINDOW_FRAMES).round().astype(int).tolist()
    return sorted({window.start - 1, *spread, window.stop, both.check})


def _shots(run: Run, numbers: list[int], view: View, paired: list[int]) -> list[Shot]:
    return [
        Shot(
            number,
            run.previews.get(number),
            mark_detections(view, run.seen(number)),
            mark_tracks(view, run.tracks.between(number, number), paired),
        )
        for number in numbers
    ]


def _ids_of(run: Run, xyxy: Floats, number: int) -> list[int]:
    """The ids of those of these people that the frame's tracks follow."""
    tracks = run.tracks.between(number, number)
    rows = match_boxes(xyxy, tracks.xyxy, SAME_PERSON)
    return tracks.id[rows[rows >= 0]].tolist()


def _clearest_pair(both: Comparison, numbers: list[int]) -> Pair | None:
    """Of the pairs with the most telling outcome, the one that is easiest to see."""
    shown = both.clean.tracks.between(numbers[0], numbers[-1])
    ranked = []
    for xyxy, outcome in zip(np.array(both.attacked.take.log.pairs), both.case.score.outcomes, strict=False):
        clean_ids, attacked_ids = (_ids_of(run, xyxy, numbers[0]) for run in (both.clean, both.attacked))
        if outcome in TELLING_OUTCOMES and len(clean_ids) == len(attacked_ids) == 2:
            view = View.around(shown.xyxy[np.isin(shown.id, clean_ids)], both.clean.take.size)
            rank = TELLING_OUTCOMES.index(outcome), -_clarity(xyxy, attacked_ids, view)
            ranked.append((rank, Pair(outcome, view, clean_ids, attacked_ids)))
    return min(ranked, key=lambda entry: entry[0])[1] if ranked else None


def _clarity(xyxy: Floats, ids: list[int], view: View) -> float:
    """Greater for two people who are drawn large, apart, and in unlike colours."""
    height = (xyxy[:, 3] - xyxy[:, 1]).min() * view.scale
    return float(height * (1 - aligned_iou(*xyxy)) * math.dist(*map(colour_of, ids)))
