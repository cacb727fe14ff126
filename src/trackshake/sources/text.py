"""MOT text as an array of numbers, with the line behind each row for messages."""

import io
import re
from array import array
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NoReturn

import numpy as np

from trackshake.core.arrays import Floats
from trackshake.core.errors import InputError
from trackshake.sources.limits import MAX_LINE_LENGTH, MAX_ROWS, MAX_TEXT_BYTES

MIN_FIELDS, MAX_FIELDS = 7, 10
UNUSED = -1.0
_LONGEST_TITLE = 20

_LAYOUT = "frame, id, left, top, width, height, score"
# Any other header may mean other columns, such as corners in place of a size, so it is not skipped.
_HEADER = re.compile(r"frame\w*,\w*id,(\w*left|x1?),(\w*top|y1?),(\w*width|w),(\w*height|h),.*")


@dataclass(frozen=True)
class Rows:
    """The numbers of a MOT file, in the file's order."""

    path: Path
    text: str
    values: Floats

    def cells(self) -> Iterator[list[str]]:
        """Each row as it was written."""
        return (cells for _, cells in _split_lines(self.path, self.text))

    def refuse(self, row: int, cause: str) -> NoReturn:
        line, _ = next(islice(_split_lines(self.path, self.text), row, None))
        raise InputError(f"{self.path}, line {line}: {cause}")


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_TEXT_BYTES:
            raise InputError(f"{path} is over the limit of {MAX_TEXT_BYTES >> 30} GiB for a text file")
        pieces = []  # so that a video, given by mistake, is not read to its end
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            while piece := file.read(2**20):
                if "\0" in piece:
                    raise InputError(f"{path} is not UTF-8 text")
                pieces.append(piece)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    return "".join(pieces)


def read_rows(path: Path) -> Rows:
    text = read_text(path)
    if text.count("\n") > MAX_ROWS:
        raise InputError(f"{path} is over the limit of {MAX_ROWS:,} lines")
    values = _parse_plain(text)
    return Rows(path, text, _parse_any(path, text) if values is None else values)


def _parse_plain(text: str) -> Floats | None:
    """Parse the usual comma-separated file at C speed; None for anything else."""
    if not text[:1].isdigit():
        return None
    try:
        values = np.loadtxt(io.BytesIO(text.encode()), delimiter=",", comments=None, ndmin=2)
    except ValueError:
        return None
    return values if MIN_FIELDS <= values.shape[1] <= MAX_FIELDS else None


def _parse_any(path: Path, text: str) -> Floats:
    numbers, lines = array("d"), array("q")
    fewest, shortest_line = MAX_FIELDS, 0
    for line, cells in _split_lines(path, text):
        if not MIN_FIELDS <= len(cells) <= MAX_FIELDS:
            raise InputError(
                f"{path}, line {line}: a row has {MIN_FIELDS} to {MAX_FIELDS} fields ({_LAYOUT}, ...), "
                f"not {len(cells)}: {' '.join(cells)[:40]!r}"
            )
        for column, cell in enumerate(cells, 1):
            try:
                numbers.append(float(cell))
            except ValueError:
                raise InputError(
                    f"{path}, line {line}: field {column} is {cell[:40]!r}, not a number "
                    f"(the fields are {_LAYOUT})"
                ) from None
        numbers.extend([UNUSED] * (MAX_FIELDS - len(cells)))
        lines.append(line)
        if len(cells) < fewest:
            fewest, shortest_line = len(cells), line
    values = np.array(numbers).reshape(-1, MAX_FIELDS)
    # Rows of uneven length are cut short or split at a decimal comma, unless they only differ by filler.
    longer = np.flatnonzero((values[:, fewest:] != UNUSED).any(axis=1))
    if len(longer):
        raise InputError(
            f"{path}, line {shortest_line}: {fewest} fields, but line {lines[longer[0]]} has more"
        )
    return values[:, :fewest]


def _title_length(lines: list[str]) -> int:
    """In lines. A title starts with a letter, has too few words for a header, and has a table below it."""
    for count, line in enumerate(lines[:_LONGEST_TITLE]):
        words = re.findall(r'[^,;\s"]+', line[:MAX_LINE_LENGTH])
        if len(words) >= MIN_FIELDS or (words and not words[0][0].isalpha()):
            return count
    return 0


def _split_lines(path: Path, text: str) -> Iterator[tuple[int, list[str]]]:
    """The number and the cells of each line that is not blank, a title, a comment or the header."""
    lines = text.split("\n")
    title = _title_length(lines)
    has_commas = re.search(r"\d,\d", text)
    for number, written in enumerate(lines[title:], title + 1):
        if len(written) > MAX_LINE_LENGTH:
            raise InputError(
                f"{path}, line {number}: over the limit of {MAX_LINE_LENGTH:,} characters; is it MOT text?"
            )
        line = written.replace('"', "").rstrip(",; \t").lstrip(" ")
        if not line or line.startswith("#"):
            continue
        separator = ";" if ";" in line else "\t" if "\t" in line and ",\t" not in line else None
        if separator is None:
            # A spreadsheet may quote a whole row. A quoted part of one is a number that commas would split.
            for quoted in written.split('"')[1::2]:
                if 0 < quoted.count(",") < MIN_FIELDS - 1:
                    raise InputError(
                        f"{path}, line {number}: the field {quoted[:40]!r} holds a comma; "
                        "save with decimal points and without thousands marks"
                    )
            cells = line.split("," if "," in line else None)
        elif has_commas and "." in line:
            raise InputError(
                f"{path}, line {number}: both '.' and ',' are in use; save without thousands marks"
            )
        else:
            cells = line.replace(",", ".").split(separator)
        if line[0].isdigit() or not _HEADER.fullmatch(re.sub(r"[ <>]", "", ",".join(cells).lower())):
            yield number, cells
