"""Following people through clean frames by box overlap, and pairing them."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Literal

import numpy as np

from trackshake.attacks.base import Scene
from trackshake.attacks.log import AttackLog, as_pairs
from trackshake.core.arrays import Floats, Ints, Observation
from trackshake.core.geometry import centre, match_boxes

Pairing = Literal["nearest", "random"]

MIN_OVERLAP = 0.3
# Someone whose score stays this far above the confident one is seen by most trackers in every frame.
STEADY_MARGIN = 0.1


def find_again(boxes: Floats, found: Observation) -> Ints:
    """Each box's row in `found`, or -1. Among near twins the higher score wins, as it does in a tracker."""
    return match_boxes(boxes, found.xyxy, MIN_OVERLAP, 1 + _unit(found.score))


def follow(frames: Sequence[Observation]) -> Ints:
    """People x frames: the detection rows of everyone who is found in all of `frames`."""
    paths = np.arange(len(frames[0]))[:, None]
    for before, after in pairwise(frames):
        last = before[paths[:, -1]]
        weight = np.outer(1 + _unit(last.score), 1 + _unit(after.score))
        rows = match_boxes(last.xyxy, after.xyxy, MIN_OVERLAP, weight)
        paths = np.column_stack([paths, rows])[rows >= 0]
    return paths


def pair_people(scene: Scene, pairing: Pairing, log: AttackLog) -> list[Observation]:
    """Pair everyone who can be followed from the frame before the window to the frame after it.

    Returns their clean detections in the window's frames and the one after. Rows 0 and 1 are the first
    pair, 2 and 3 the second, and so on.
    """
    frames = scene.clean[scene.window.start - 1 : scene.window.stop + 1]
    paths = follow(frames)
    scores = np.column_stack([frame.score[rows] for frame, rows in zip(frames, paths.T, strict=True)])
    confident = scene.perception.confident_score
    by_lowest_score = np.argsort(-scores.min(axis=1), kind="stable")
    people = by_lowest_score[scores.mean(axis=1)[by_lowest_score] >= confident]
    people = people[: len(people) // 2 * 2]

    if pairing == "random":
        people = np.random.default_rng(scene.seed).permutation(people)
    else:
        # A pair fails with its weaker half, so those who may drop out are paired with each other.
        steady = int((scores[people].min(axis=1) >= confident + STEADY_MARGIN).sum()) // 2 * 2
        places = centre(frames[1].xyxy[paths[:, 1]])
        people = np.concatenate(
            [group[_nearest_first(places[group])] for group in np.split(people, [steady])]
        )

    before, *paired = (frame[rows] for frame, rows in zip(frames, paths[people].T, strict=True))
    log.targets = len(people)
    log.pairs = as_pairs(before.xyxy)
    return paired


def _nearest_first(places: Floats) -> Ints:
    """An order of the places in which the closest two come first, then the closest two of the rest."""
    first, second = np.triu_indices(len(places), 1)
    order: dict[int, None] = {}
    for pair in np.argsort(np.linalg.norm(places[first] - places[second], axis=1), kind="stable"):
        if first[pair] not in order and second[pair] not in order:
            order |= {first[pair]: None, second[pair]: None}
    return np.array(list(order), np.int64)


def _unit(score: Floats) -> Floats:
    return score.clip(0, 1)  # stored detections can have scores on any scale
