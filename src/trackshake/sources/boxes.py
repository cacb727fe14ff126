"""Detections, results and ground truth, to and from files."""

import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NoReturn, TextIO

import numpy as np
from numpy.typing import NDArray

from trackshake.core.arrays import BoxTable, Floats, Ints, Mask, Tracks
from trackshake.core.errors import InputError
from trackshake.core.files import replacing
from trackshake.sources.limits import (
    MAX_ARCHIVE_BYTES,
    MAX_BOXES_A_FRAME,
    MAX_COORDINATE,
    MAX_FRAMES,
    MAX_ROWS,
)
from trackshake.sources.text import MAX_FIELDS, UNUSED, Rows, read_rows

type Refuse = Callable[[int, str], NoReturn]  # takes a row and the cause

_CLASS_COLUMN = 7
_CLASSES = range(1, 14)
_ROWS_A_WRITE = 10_000
_TOO_MANY_ROWS = f"over the limit of {MAX_ROWS:,} rows"
_WIDEST_NUMBER = 16  # bytes


def read_detections(path: Path) -> BoxTable:
    """Read MOT text, or an `.npz` with `frame`, `xyxy`, `score` and optionally `feature`. All ids are -1."""
    return _by_frame(path, _read_archive(path) if path.suffix.lower() == ".npz" else _boxes(read_rows(path)))


def read_results(path: Path) -> BoxTable:
    """Read a tracker's output."""
    rows = read_rows(path)
    table = _identified_boxes(rows)
    if rows.values.shape[1] > _CLASS_COLUMN:
        label = rows.values[:, _CLASS_COLUMN]
        _check(label >= 2, label, "class {} in field 8; results hold pedestrians only (1 or -1)", rows.refuse)
    return _by_frame(path, table)


def read_ground_truth(path: Path) -> BoxTable:
    """Read labels. `score` is the consider flag; `label` is None where field 8 is no class, as in MOT15."""
    rows = read_rows(path)
    return _by_frame(path, replace(_identified_boxes(rows), label=_classes(rows)))


def write_results(path: Path, table: BoxTable) -> None:
    """Write MOT text, all or nothing."""
    with _replacing_text(path) as file:
        for start in range(0, len(table), _ROWS_A_WRITE):
            file.write(_as_text(table[start : start + _ROWS_A_WRITE]))


@contextmanager
def results_writer(path: Path) -> Iterator[Callable[[int, Tracks], object]]:
    """Yield `write(frame_number, tracks)`. The file appears once the block has succeeded."""
    with _replacing_text(path) as file:
        yield lambda number, tracks: file.write(_as_text(BoxTable.from_tracks([(number, tracks)])))


@contextmanager
def _replacing_text(path: Path) -> Iterator[TextIO]:
    with replacing(path) as draft, draft.open("w", encoding="ascii", newline="\n") as file:
        yield file


def _as_text(table: BoxTable) -> str:
    corner, size = table.xyxy[:, :2], table.xyxy[:, 2:] - table.xyxy[:, :2]
    columns = (column.tolist() for column in (table.frame, table.id, *corner.T, *size.T, table.score))
    # Ten digits, so that the file scores like the boxes that it came from.
    return "".join(map("%d,%d,%.10g,%.10g,%.10g,%.10g,%.10g,-1,-1,-1\n".__mod__, zip(*columns, strict=True)))


def _check(is_bad: Mask, values: NDArray[Any], cause: str, refuse: Refuse) -> None:
    """Refuse the first bad row, with its first bad value in the place of `{}`."""
    if is_bad.any():
        place = tuple(np.argwhere(is_bad)[0])
        refuse(place[0], cause.format(f"{values[place]:.12g}"))


def _checked_table(frame: Floats, box: Floats, score: Floats, refuse: Refuse) -> BoxTable:
    is_number = (frame == np.floor(frame)) & (frame >= 1) & (frame <= MAX_FRAMES)
    _check(~is_number, frame, f"frame {{}} is not a whole number from 1 to {MAX_FRAMES:,}", refuse)
    _check(~(np.abs(box) <= MAX_COORDINATE), box, "{} is not a possible box coordinate", refuse)
    _check(~np.isfinite(score), score, "the score is {}", refuse)
    return BoxTable(frame.astype(np.int64), np.full(len(frame), -1), box.copy(), score)


def _boxes(rows: Rows) -> BoxTable:
    table = _checked_table(rows.values[:, 0], rows.values[:, 2:6], rows.values[:, 6], rows.refuse)
    table.xyxy[:, 2:] += table.xyxy[:, :2]
    return table


def _identified_boxes(rows: Rows) -> BoxTable:
    table = replace(_boxes(rows), id=_ids(rows))
    order = np.lexsort((table.id, table.frame))
    repeats = order[1:][(np.diff(table.frame[order]) == 0) & (np.diff(table.id[order]) == 0)]
    if len(repeats):
        row = repeats.min()
        rows.refuse(row, f"frame {table.frame[row]} holds id {table.id[row]} twice")
    return table


def _ids(rows: Rows) -> Ints:
    ids = rows.values[:, 1]
    _check(ids != np.floor(ids), ids, "id {} is not a whole number", rows.refuse)
    if (np.abs(ids) < 2**53).all():
        return ids.astype(np.int64)
    exact = np.empty(len(ids), np.int64)  # as floats, such ids would run together
    for row, cells in enumerate(rows.cells()):
        try:
            exact[row] = int(cells[1])
        except ValueError, OverflowError:
            rows.refuse(row, f"id {cells[1][:40]} is not a 64-bit integer written in full")
    return exact


def _classes(rows: Rows) -> Ints | None:
    if rows.values.shape[1] <= _CLASS_COLUMN:
        return None
    label = rows.values[:, _CLASS_COLUMN]
    is_world_x = rows.values.shape[1] == MAX_FIELDS and (label != np.floor(label)).any()
    if is_world_x or (label == UNUSED).all():
        return None
    cause = "class {} in field 8 is not one of MOTChallenge's 1-13 (1 is a pedestrian)"
    _check(~np.isin(label, _CLASSES), label, cause, rows.refuse)
    return label.astype(np.int64)


def _by_frame(path: Path, table: BoxTable) -> BoxTable:
    """Sort by frame. The order within a frame is kept: trackers and ties in scoring depend on it."""
    table = table[np.argsort(table.frame, kind="stable")]
    crowded = np.flatnonzero(table.frame[MAX_BOXES_A_FRAME:] == table.frame[:-MAX_BOXES_A_FRAME])
    if len(crowded):
        raise InputError(
            f"{path}: frame {table.frame[crowded[0]]} is over the limit of {MAX_BOXES_A_FRAME:,} boxes"
        )
    return table


def _read_archive(path: Path) -> BoxTable:
    def refuse(row: int, cause: str) -> NoReturn:
        raise InputError(f"{path}, row {row}: {cause}")

    arrays = _load_arrays(path)
    for name in ("frame", "xyxy", "score"):
        if name not in arrays:
            raise InputError(f"{path} has no array {name!r}; it needs frame, xyxy and score")
    count = arrays["frame"].size
    if count > MAX_ROWS:
        raise InputError(f"{path} is {_TOO_MANY_ROWS}")
    for name, array in arrays.items():
        shape = {"xyxy": (count, 4), "feature": (count, max((1, *array.shape[-1:])))}.get(name, (count,))
        if array.shape != shape or array.dtype.kind not in "iuf":
            raise InputError(
                f"{path}: {name} must be numbers of shape {shape}, not {array.dtype} {array.shape}"
            )
    with np.errstate(over="ignore", invalid="ignore"):  # a tracker sets aside a vector that is not finite
        frame, xyxy, score = (arrays[name].astype(np.float64) for name in ("frame", "xyxy", "score"))
        feature = arrays["feature"].astype(np.float32, copy=False) if "feature" in arrays else None
    return replace(_checked_table(frame, xyxy, score, refuse), feature=feature)


def _load_arrays(path: Path) -> dict[str, NDArray[Any]]:
    arrays = {}
    try:
        with zipfile.ZipFile(path) as archive:
            sizes = {entry.filename: entry.file_size for entry in archive.infolist()}
            if sum(sizes.values()) > MAX_ARCHIVE_BYTES:
                raise ValueError(f"it unpacks to more than the limit of {MAX_ARCHIVE_BYTES >> 30} GiB")
            if sizes.get("frame.npy", 0) > _WIDEST_NUMBER * MAX_ROWS:
                raise ValueError(f"it is {_TOO_MANY_ROWS}")
            for name in ("frame", "xyxy", "score", "feature"):
                if f"{name}.npy" in sizes:
                    with archive.open(f"{name}.npy") as file:
                        arrays[name] = np.lib.format.read_array(file, allow_pickle=False)
    except Exception as error:  # zipfile and NumPy answer damage with a dozen unrelated types
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from None
    return arrays
