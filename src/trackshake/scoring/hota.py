"""HOTA: one assignment a frame, guided by how well two ids agree over the sequence."""

import numpy as np

from trackshake.core.arrays import Floats, Ints
from trackshake.core.geometry import EPS
from trackshake.scoring.assignment import match_frames, shared_sum
from trackshake.scoring.overlaps import Links, Overlaps

ALPHAS = np.arange(0.05, 0.99, 0.05)  # written so, the thresholds round as TrackEval's do


def count_hota(overlaps: Overlaps, links: Links) -> tuple[Floats, Floats, Floats]:
    """At each alpha: the number of true positives, and the sums of their association scores and IoUs."""
    iou = overlaps.iou
    union = shared_sum(overlaps.row, iou) + shared_sum(overlaps.column, iou) - iou
    agreement = np.bincount(links.of_pair, np.where(union > EPS, iou / union, 0))
    boxes = links.truth_boxes[links.truth] + links.result_boxes[links.result]
    alignment = agreement / (boxes - agreement)
    matched = match_frames(overlaps, alignment[links.of_pair] * iou)

    passed = np.searchsorted(ALPHAS - EPS, iou[matched], side="right")
    used, link = np.unique(links.of_pair[matched], return_inverse=True)
    hits = _sum_by_alpha(link, len(used), passed)
    association = (hits * hits / (boxes[used, None] - hits)).sum(axis=0)
    return hits.sum(axis=0), association, _sum_by_alpha(0, 1, passed, iou[matched])[0]


def _sum_by_alpha(group: Ints | int, groups: int, passed: Ints, weight: Floats | None = None) -> Floats:
    """Per group and alpha, the total weight of the matches. `passed` is how many alphas each meets."""
    levels = len(ALPHAS) + 1
    exactly = np.bincount(group * levels + passed, weight, groups * levels).reshape(groups, levels)
    return exactly[:, :0:-1].cumsum(axis=1, dtype=np.float64)[:, ::-1]
