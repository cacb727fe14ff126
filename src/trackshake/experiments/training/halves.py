"""A labelled recording, split into frames to learn from and frames to hold back."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from trackshake.core.arrays import BoxTable, Floats
from trackshake.core.errors import InputError
from trackshake.core.geometry import area
from trackshake.scoring.metrics import scored_truth
from trackshake.sources.boxes import read_ground_truth
from trackshake.sources.clips import frame_range
from trackshake.sources.recording import Recording

_UNSCORED_PEOPLE = (2, 7)  # on a vehicle, static: they look like pedestrians, so they are no background


@dataclass(frozen=True)
class Halves:
    recording: Recording
    truth: BoxTable
    first: Sequence[int]
    second: Sequence[int]

    @classmethod
    def of(cls, recording: Recording) -> Self:
        if recording.ground_truth is None:
            raise InputError(f"{recording.path}: training needs labels, in gt/gt.txt of a MOT sequence")
        cut = bisect_right(recording.numbers, frame_range(recording.length, None, "train")[1])
        truth = read_ground_truth(recording.ground_truth)
        return cls(recording, truth, recording.numbers[:cut], recording.numbers[cut:])

    def people(self, number: int) -> tuple[Floats, Floats]:
        """The boxes of a frame's scored pedestrians, and those of its other people."""
        rows = self.truth.between(number, number)
        rows = rows[area(rows.xyxy) > 0]
        others = rows[:0] if rows.label is None else rows[np.isin(rows.label, _UNSCORED_PEOPLE)]
        return scored_truth(rows).xyxy, others.xyxy
