"""CSV files that a spreadsheet opens safely."""

import csv
from collections.abc import Mapping, Sequence
from pathlib import Path

from trackshake.core.files import replacing

_FORMULA_STARTS = ("=", "+", "-", "@")


def write_csv(path: Path, records: Sequence[Mapping[str, object]]) -> None:
    """A line for each record and a column for each key. Numbers stay numbers, and None is left blank."""
    columns = list(dict.fromkeys(name for record in records for name in record))
    lines: list[Sequence[object]] = [columns, *([record.get(name) for name in columns] for record in records)]
    # Without the byte order mark, Excel takes the file to be in the system's code page.
    with replacing(path) as draft, draft.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file).writerows(map(_inert, line) for line in lines)


def _inert(cell: object) -> object:
    """Text that would be run as a formula gets a leading apostrophe."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(_FORMULA_STARTS) else cell
