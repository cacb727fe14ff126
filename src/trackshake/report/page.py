"""report.html: one file that needs no network, made from the run folder alone."""

from base64 import b64encode
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path

from jinja2 import Environment

from trackshake.experiments.folder import REPORT_FILE, ROWS_FILE
from trackshake.experiments.results import Results, Row
from trackshake.report import advice, reasons, tables
from trackshake.report.cases import Case, ranked_cases
from trackshake.report.command import commands
from trackshake.report.player import make_reel, picture_id, pictures_of
from trackshake.report.reading import Reader, UnreadableError
from trackshake.report.rendering import templates, write_page
from trackshake.report.shots import css_colour
from trackshake.report.spreadsheet import write_csv
from trackshake.report.strips import make_strip
from trackshake.report.timeline import timelines, unpaired_goals

MEGABYTES = 20  # what mail commonly takes
SWITCHES_SHARE = 0.2
MOST_CASES = 48
_BYTES_A_CASE = 2000  # for its wrapping and the links to it
_BYTES_A_PICTURE = 200


@dataclass
class Gallery:
    """The cases on the page, with their markup; and their JPEGs in base 64, by id."""

    cases: list[tuple[Case, str]] = field(default_factory=list)
    pictures: dict[str, str] = field(default_factory=dict)

    def worst_of(self, row: Row) -> Case | None:
        return next((case for case, _ in self.cases if case.row is row), None)


def write_report(results: Results, folder: Path, footage: bool = True) -> None:
    """Write the page, and the rows as CSV."""
    cases, render = ranked_cases(results), partial(_render, results=results, footage=footage)
    page = partial(render, "page.html", case_count=len(cases), switch_lists=_switch_lists(results, render))
    room = MEGABYTES * 10**6 - _size(page(gallery=Gallery()))
    gallery = _gallery(cases[:MOST_CASES], Reader(folder, results.settings, footage), render, room)
    write_page(folder / REPORT_FILE, page(gallery=gallery))
    write_csv(folder / ROWS_FILE, tables.records(results))


def notebook_table(results: Results) -> str:
    return _render("notebook.html", results=results)


def _render(template: str, **values: object) -> str:
    return _environment().get_template(template).render(values, megabytes=MEGABYTES)


@cache  # compiling the templates takes longer than filling them
def _environment() -> Environment:
    environment = templates()
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.globals.update(
        tables=tables,
        advice=advice,
        reasons=reasons,
        commands=commands,
        css_colour=css_colour,
        picture_id=picture_id,
    )
    return environment


def _switch_lists(results: Results, render: Callable[..., str]) -> list[str | None]:
    """By row; None where there is no room. Short lists go first, so that one flood hides no others."""
    room = SWITCHES_SHARE * MEGABYTES * 10**6
    lists: list[str | None] = [None] * len(results.rows)
    for place, row in sorted(enumerate(results.rows), key=lambda entry: entry[1].idsw):
        markup = render("switches.html", row=row)
        room -= _size(markup)
        if room < 0:
            break
        lists[place] = markup
    return lists


def _gallery(cases: list[Case], reader: Reader, render: Callable[..., str], room: int) -> Gallery:
    """A case that does not fit is passed over: a later one may share the pictures of an earlier."""
    gallery = Gallery()
    for case in cases:
        try:
            both = reader.compare(case)
        except UnreadableError as error:
            new, markup = {}, render("case.html", case=case, fault=error)
        else:
            named = {str(picture_id(jpeg)): jpeg for jpeg in pictures_of(both)}
            new = {
                name: b64encode(jpeg).decode() for name, jpeg in named.items() if name not in gallery.pictures
            }
            if sum(map(len, new.values())) > room:
                continue
            markup = render(
                "case.html",
                case=case,
                fault=None,
                reel=make_reel(both),
                strip=make_strip(both),
                timelines=timelines(both),
                goals=unpaired_goals(both),
            )
        cost = _size(markup) + sum(len(base64) + _BYTES_A_PICTURE for base64 in new.values()) + _BYTES_A_CASE
        if cost <= room:
            room -= cost
            gallery.cases.append((case, markup))
            gallery.pictures |= new
    return gallery


def _size(markup: str) -> int:
    return len(markup.encode())
