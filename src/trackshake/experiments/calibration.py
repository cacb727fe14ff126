"""The matching threshold of an embedder that was not trained to tell people apart."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np

from trackshake.core.arrays import Floats, Observation
from trackshake.core.geometry import match_boxes
from trackshake.core.protocols import USUAL_MATCH_DISTANCE

SAME_PERSON_OVERLAP = 0.6
FEWEST_DISTANCES = 20
TAIL = 0.05


def needs_calibration(embedder: str) -> bool:
    """Published thresholds suit re-identification networks, which timm's classifiers are not."""
    return "timm/" in embedder


def calibrated_distance(runs: Iterable[Sequence[Observation]], confident_score: float) -> float:
    """Half-way between the largest distances of one person and the smallest of two.

    One person is a box and its overlapping successor; two are boxes of one frame. No labels are used.
    With too few people to tell, the usual distance stays.
    """
    same: list[Floats] = [np.empty(0)]
    different: list[Floats] = [np.empty(0)]
    for run in runs:
        for before, after in pairwise(frame[frame.score >= confident_score] for frame in run):
            assert before.feature is not None and after.feature is not None
            rows = match_boxes(before.xyxy, after.xyxy, SAME_PERSON_OVERLAP)
            same.append(1 - (before.feature[rows >= 0] * after.feature[rows[rows >= 0]]).sum(axis=1))
            different.append(1 - (after.feature @ after.feature.T)[np.triu_indices(len(after), 1)])
    one, two = np.concatenate(same), np.concatenate(different)
    if min(len(one), len(two)) < FEWEST_DISTANCES:
        return USUAL_MATCH_DISTANCE
    distance = float(f"{(np.nanquantile(one, 1 - TAIL) + np.nanquantile(two, TAIL)) / 2:.2g}")
    return distance if distance > 0 else USUAL_MATCH_DISTANCE
