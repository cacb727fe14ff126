"""Detections that a user stored in a file."""

from pathlib import Path

from trackshake.core.arrays import BoxTable
from trackshake.core.errors import InputError
from trackshake.sources.boxes import read_detections

LOWEST_SCORE = 0.1  # as a live detector's default


def stored_detections(path: Path, sequence: Path | None, is_only_sequence: bool) -> BoxTable:
    """Read `path`, which may be relative to the sequence's folder."""
    if sequence is not None and not path.is_absolute() and (sequence / path).is_file():
        path = sequence / path
    elif not is_only_sequence:
        raise InputError(
            f"{sequence} has no {path}. With several sequences, give the detections as a path inside each"
        )
    table = read_detections(path)
    if len(table) and table.score.max() < LOWEST_SCORE:
        raise InputError(f"{path}: no score (field 7) reaches {LOWEST_SCORE}, the lowest that is kept")
    return table[table.score >= LOWEST_SCORE]
