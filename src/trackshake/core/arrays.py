"""Arrays with names. Boxes are always left, top, right, bottom in frame pixels."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]
type Ints = NDArray[np.int64]
type Mask = NDArray[np.bool_]
type Features = NDArray[np.float32]
type Image = NDArray[np.uint8]  # height x width x RGB


@dataclass(frozen=True, slots=True)
class Observation:
    """What perception makes of one frame: a row per detection."""

    xyxy: Floats
    score: Floats
    feature: Features | None = None

    def __len__(self) -> int:
        return len(self.score)

    def __getitem__(self, rows: Mask | Ints | slice) -> Observation:
        feature = None if self.feature is None else self.feature[rows]
        return Observation(self.xyxy[rows], self.score[rows], feature)


@dataclass(slots=True)
class Tracks:
    """What a tracker reports for one frame. `detection` is the input row behind each track, or -1."""

    xyxy: Floats
    id: Ints
    detection: Ints

    def __len__(self) -> int:
        return len(self.id)


@dataclass(frozen=True, slots=True)
class BoxTable:
    """The boxes of many frames, as in a MOT file, sorted by frame.

    In ground truth `score` is the consider flag, and `label` the class where the file has classes.
    """

    frame: Ints
    id: Ints
    xyxy: Floats
    score: Floats
    label: Ints | None = None
    feature: Features | None = None

    def __len__(self) -> int:
        return len(self.frame)

    def __getitem__(self, rows: Mask | Ints | slice) -> Self:
        columns: list[Any] = [getattr(self, field.name) for field in fields(self)]
        return type(self)(*(None if column is None else column[rows] for column in columns))  # type: ignore[arg-type]

    def between(self, first: int, last: int) -> Self:
        """The rows of frames `first` to `last`, both included."""
        start, stop = np.searchsorted(self.frame, [first, last + 1])
        return self[start:stop]

    def observations(self, numbers: Iterable[int]) -> Iterator[Observation]:
        """One observation per frame number; empty where the table has no row."""
        for number in numbers:
            rows = self.between(number, number)
            yield Observation(rows.xyxy, rows.score, rows.feature)

    @classmethod
    def joined(cls, tables: Sequence[Self]) -> Self:
        """Tables with the same columns, given in frame order."""
        columns: list[list[Any]] = [[getattr(table, field.name) for table in tables] for field in fields(cls)]
        return cls(*(None if parts[0] is None else np.concatenate(parts) for parts in columns))  # type: ignore[arg-type]

    @classmethod
    def from_tracks(cls, numbered_tracks: Iterable[tuple[int, Tracks]]) -> Self:
        """Stack a tracker's outputs, given in frame order with their frame numbers."""
        steps = list(numbered_tracks)
        numbers = np.array([number for number, _ in steps], np.int64)
        frame = np.repeat(numbers, [len(tracks) for _, tracks in steps])
        ids = np.concatenate([np.empty(0, np.int64), *(tracks.id for _, tracks in steps)])
        xyxy = np.concatenate([np.empty((0, 4)), *(tracks.xyxy for _, tracks in steps)])
        return cls(frame, ids, xyxy, np.ones(len(frame)))
