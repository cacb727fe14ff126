"""Detections that a user stored in a file."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from trackshake.core.arrays import BoxTable
from trackshake.core.errors import InputError
from trackshake.sources.boxes import read_detections

LOWEST_SCORE = 0.1  # as a live detector's default


@dataclass(frozen=True)
class StoredDetections:
    path: Path
    table: BoxTable

    @classmethod
    def read(cls, path: Path, sequence: Path | None = None, is_only_sequence: bool = True) -> Self:
        """Read `path`, which may be relative to the sequence's folder."""
        if sequence is not None and not path.is_absolute() and (sequence / path).is_file():
            if is_only_sequence and path.is_file() and not path.samefile(sequence / path):
                raise InputError(f"{path} is both in the current folder and in {sequence}: give a full path")
            path = sequence / path
        elif not is_only_sequence:
            raise InputError(
                f"{sequence} has no {path}. With several sequences, give the detections as a path inside each"
            )
        table = read_detections(path)
        if len(table) and table.score.max() < LOWEST_SCORE:
            raise InputError(f"{path}: no score (field 7) reaches {LOWEST_SCORE}, the lowest that is kept")
        return cls(path, table)

    def between(self, first: int, last: int) -> BoxTable:
        """What perception keeps of these frames."""
        chosen = self.table.between(first, last)
        if len(self.table) and not len(chosen):
            raise InputError(
                f"{self.path} has no detection in frames {first}-{last}, only within "
                f"{self.table.frame[0]}-{self.table.frame[-1]}; it must keep the footage's frame numbers"
            )
        return chosen[chosen.score >= LOWEST_SCORE]
