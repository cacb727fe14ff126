"""The IoU matrices of all frames at once, kept as their few entries above zero."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.typing import NDArray

from trackshake.core.arrays import BoxTable, Floats, Ints, Mask
from trackshake.core.errors import InputError
from trackshake.core.geometry import EPS, aligned_iou, area

MIN_IOU = 0.5  # of a match in preprocessing, CLEAR and Identity
MAX_PAIRS = 50_000_000
_CANDIDATES_A_BATCH = 2**16  # stays in the cache


@dataclass(frozen=True, slots=True)
class Overlaps:
    """Pairs of a truth box (`row`) and a result box (`column`) of one frame, sorted by row."""

    truth_frame: Ints  # of every truth box, paired or not
    result_frame: Ints
    row: Ints
    column: Ints
    iou: Floats

    def __getitem__(self, pairs: Mask | Ints) -> Self:
        return replace(self, row=self.row[pairs], column=self.column[pairs], iou=self.iou[pairs])

    def among(self, truth_boxes: Mask, result_boxes: Mask) -> Self:
        """The overlaps of the tables that these masks leave."""
        kept = self[truth_boxes[self.row] & result_boxes[self.column]]
        return type(self)(
            self.truth_frame[truth_boxes],
            self.result_frame[result_boxes],
            truth_boxes.cumsum()[kept.row] - 1,
            result_boxes.cumsum()[kept.column] - 1,
            kept.iou,
        )


@dataclass(frozen=True, slots=True)
class Links:
    """The pairs of a truth id and a result id whose boxes ever overlap. Ids are renumbered from 0."""

    of_pair: Ints  # the link of each overlap
    truth: Ints  # the ids of each link
    result: Ints
    truth_boxes: Ints  # how many boxes each id has
    result_boxes: Ints

    @classmethod
    def between(cls, overlaps: Overlaps, truth_id: Ints, result_id: Ints) -> Self:
        _, truth, truth_boxes = np.unique(truth_id, return_inverse=True, return_counts=True)
        _, result, result_boxes = np.unique(result_id, return_inverse=True, return_counts=True)
        stride = max(1, len(result_boxes))
        keys, of_pair = np.unique(truth[overlaps.row] * stride + result[overlaps.column], return_inverse=True)
        return cls(of_pair, keys // stride, keys % stride, truth_boxes, result_boxes)


def find_overlaps(truth: BoxTable, result: BoxTable) -> Overlaps:
    """Sweep each frame from left to right, so that boxes far apart are never compared."""
    rows, columns = _with_area(truth), _with_area(result)
    columns = columns[np.argsort(_edges(result, columns, 0), kind="stable")]
    furthest_right = np.maximum.accumulate(_edges(result, columns, 2))
    starts = np.searchsorted(furthest_right, _edges(truth, rows, 0), side="right")
    counts = np.maximum(np.searchsorted(_edges(result, columns, 0), _edges(truth, rows, 2)) - starts, 0)

    cuts = np.flatnonzero(np.diff(counts.cumsum() // _CANDIDATES_A_BATCH)) + 1
    batches, pairs = [], 0
    for start, stop in pairwise([0, *cuts.tolist(), len(rows)]):
        row = np.repeat(rows[start:stop], counts[start:stop])
        column = columns[_runs(starts[start:stop], counts[start:stop])]
        iou = aligned_iou(truth.xyxy.take(row, axis=0), result.xyxy.take(column, axis=0))
        touching = np.flatnonzero(iou > 0)
        batches.append((row[touching], column[touching], iou[touching]))
        pairs += len(touching)
        if pairs > MAX_PAIRS:
            raise InputError(f"over the limit of {MAX_PAIRS:,} pairs of overlapping boxes in a sequence")
    return Overlaps(truth.frame, result.frame, *map(np.concatenate, zip(*batches, strict=True)))


def _with_area(table: BoxTable) -> Ints:
    areas = area(table.xyxy)
    return np.flatnonzero((areas > EPS) & (areas < np.inf))


def _edges(table: BoxTable, rows: Ints, side: int) -> NDArray[np.complex128]:
    """Keys that order boxes by frame and then by one side, as NumPy orders complex numbers."""
    return table.frame[rows] + 1j * table.xyxy[rows, side]


def _runs(starts: Ints, counts: Ints) -> Ints:
    """The ranges of these starts and lengths, end to end."""
    return np.repeat(starts - (counts.cumsum() - counts), counts) + np.arange(counts.sum())
