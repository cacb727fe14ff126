"""The loss that brings a detector of any family to output some wanted boxes, and nothing else."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from scipy.optimize import linear_sum_assignment
from torch import Tensor

from trackshake.attacks.base import SolverName
from trackshake.core.arrays import Floats, Ints, Mask
from trackshake.core.geometry import centre, iou, sides
from trackshake.models.detector import Candidates, Detector

OUTSIDE_COST = 1e5
LEAST_SCORE, LEAST_DOUBT, LEAST_SIDE = 1e-12, 1e-6, 1e-3  # keep the logarithms finite
# Costs held at once. Bounds the memory of a crowd, and stays in the cache.
MOST_COSTS = 2**16
FAST_SHARE = 3 / 8  # of the candidates that usually answer for a box


def fading(scores: Tensor) -> Tensor:
    """The loss of each score that should be 0."""
    return -((LEAST_DOUBT - 1) * scores).log1p()


@dataclass(frozen=True)
class WantedSetLoss:
    """Each wanted box draws its `per_box` cheapest candidates to itself. The others are to fade."""

    per_box: int
    shape_weight: float = 4
    # A candidate that overlaps a wanted box by more than this need not fade.
    spared_overlap: float = 1

    @classmethod
    def of(cls, detector: Detector, solver: SolverName) -> Self:
        if solver == "paper" or detector.candidates_per_box == 1:
            return cls(detector.candidates_per_box)
        # One candidate a box outlives NMS, so spend the budget on raising a few and none on their twins.
        return cls(math.ceil(FAST_SHARE * detector.candidates_per_box), 2, detector.settings.nms)

    def __call__(self, candidates: Candidates, wanted: Floats) -> Tensor:
        scores = candidates.scores
        owners, chosen, fades = (
            torch.from_numpy(x).to(scores.device) for x in self.assign(candidates, wanted)
        )
        present = -(scores[chosen] + LEAST_SCORE).log().sum()
        absent = fading(scores[fades]).sum()
        shape = shape_error(candidates.boxes[chosen], scores.new_tensor(wanted)[owners]).sum()
        return (present + absent + self.shape_weight * shape) / max(len(chosen), 1)

    def assign(self, candidates: Candidates, wanted: Floats) -> tuple[Ints, Ints, Mask]:
        """Rows of `wanted`, the candidate that answers for each (none for two), and who is to fade."""
        boxes, scores, points = (
            values.detach().cpu().numpy()
            for values in (candidates.boxes, candidates.scores, candidates.points)
        )
        fades = np.ones(len(scores), bool)
        if not len(wanted) or not len(scores):
            return np.empty(0, np.int64), np.empty(0, np.int64), fades

        def costs_of(part: Floats) -> Floats:
            overlap = iou(part.astype(boxes.dtype), boxes)
            fades[overlap.max(axis=0) > self.spared_overlap] = False
            unlikeness = -3 * np.log(overlap + 1e-8) - np.log(scores + LEAST_SCORE) / 2
            return unlikeness + OUTSIDE_COST * _outside(points, part)

        if self.per_box == 1:
            owners, chosen = linear_sum_assignment(costs_of(wanted))
        else:
            parts = np.array_split(wanted, min(len(wanted), 1 + len(wanted) * len(scores) // MOST_COSTS))
            owners, chosen = _cheapest(map(costs_of, parts), min(self.per_box, len(scores)))
        fades[chosen] = False
        return owners, chosen, fades


def _cheapest(costs: Iterable[Floats], count: int) -> tuple[Ints, Ints]:
    """Each row claims its `count` cheapest columns, and a column goes to its cheapest claimant."""
    claims, prices = [], []
    for rows in costs:
        claims.append(rows.argpartition(count - 1)[:, :count].copy())
        prices.append(np.take_along_axis(rows, claims[-1], 1))
    by_price = np.concatenate(prices).argsort(axis=None, kind="stable")
    columns, first_claims = np.unique(np.concatenate(claims).flat[by_price], return_index=True)
    return by_price[first_claims] // count, columns


def _outside(points: Floats, boxes: Floats) -> Floats:
    """Boxes x points: how far the point lies outside the box, in units of the box's sides."""
    middle, size = centre(boxes), sides(boxes)
    across, down = (np.abs(points[:, axis] - middle[:, [axis]]) / size[:, [axis]] for axis in (0, 1))
    return np.maximum(np.maximum(across, down) - 0.5, 0)


def shape_error(boxes: Tensor, wanted: Tensor) -> Tensor:
    size = wanted[:, 2:] - wanted[:, :2]
    offset = (boxes[:, :2] + boxes[:, 2:] - wanted[:, :2] - wanted[:, 2:]) / 2
    growth = (boxes[:, 2:] - boxes[:, :2]).clamp(min=LEAST_SIDE) / size
    return (offset / size).abs().sum(1) + growth.log().abs().sum(1)
