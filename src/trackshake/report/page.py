"""report.html: one file that needs no network and no script, made from the run folder alone."""

from base64 import b64encode
from collections.abc import Iterable
from hashlib import sha256
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from trackshake.core.files import replacing
from trackshake.experiments.folder import REPORT_FILE
from trackshake.experiments.results import Results, Row
from trackshake.report import tables
from trackshake.report.shots import css_colour
from trackshake.report.strips import Strip, make_strip, worst_rows

# With the text and the table, the page then stays small enough to attach to a message.
STRIPS_MEGABYTES = 7
OTHER_OUTCOMES = ("Disturbed", "Kept", "Untracked")

_AFTER_SWAPPED = tables.COLUMNS.index("Swapped") + 1
COLUMNS = (*tables.COLUMNS[1:_AFTER_SWAPPED], *OTHER_OUTCOMES, *tables.COLUMNS[_AFTER_SWAPPED:])


def write_report(results: Results, folder: Path) -> None:
    templates = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals.update(results=results, css_colour=css_colour, picture_id=_picture_id)
    rows = worst_rows(results)
    strips, pictures = _fitting(
        (make_strip(results, row, folder) for row in rows), templates.get_template("strip.html")
    )
    page = templates.get_template("page.html").render(
        sections=tables.sections(results),
        coverage=tables.coverage(results),
        columns=COLUMNS,
        cells=_cells,
        strips=strips,
        strips_left_out=len(rows) - len(strips),
        strips_megabytes=STRIPS_MEGABYTES,
        pictures=pictures,
    )
    with replacing(folder / REPORT_FILE) as draft:
        draft.write_text(page, encoding="utf-8")


def _fitting(strips: Iterable[Strip], template: Template) -> tuple[dict[str, str], dict[str, str]]:
    """The markup, by tracker, of as many strips as there is room for; and their JPEGs in base 64, by id."""
    markups: dict[str, str] = {}
    pictures: dict[str, str] = {}
    room = STRIPS_MEGABYTES * 10**6
    for strip in strips:
        markup = template.render(strip=strip, film=strip.film, place=len(markups) + 1)
        jpegs = [shot.jpeg for shot in strip.film.clean + strip.film.attacked] if strip.film else []
        new = {
            name: b64encode(jpeg).decode() for jpeg in jpegs if (name := _picture_id(jpeg)) not in pictures
        }
        room -= len(markup) + sum(map(len, new.values()))
        if room < 0:
            break
        markups[str(strip.row.subject)] = markup
        pictures |= new
    return markups, pictures


def _picture_id(jpeg: bytes) -> str:
    return f"p{sha256(jpeg).hexdigest()[:12]}"


def _cells(results: Results, row: Row) -> dict[str, str]:
    """By column: the terminal's cells, and how the pairs that were not swapped ended."""
    outcomes = [outcome.capitalize() for clip in row.clips for outcome in clip.outcomes]
    others = {column: str(outcomes.count(column)) if outcomes else "" for column in OTHER_OUTCOMES}
    return dict(zip(tables.COLUMNS, tables.cells(results, row), strict=True)) | others
