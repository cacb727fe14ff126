"""The command lines that make a run's rows again."""

import shlex
from collections.abc import Iterable, Iterator

from trackshake.defences.registry import UNDEFENDED
from trackshake.experiments.lineup import USUAL_ATTACKS, USUAL_TRACKERS
from trackshake.experiments.results import CLEAN, Results, Row

OUT = "runs/repeat"


def commands(results: Results) -> list[str]:
    """Quoted for a POSIX shell. There are several where trackers met different attacks or defences."""
    sources = [f"./{source}" if source.startswith("-") else source for source in results.sources]
    shared = [*_given(results), "--device", results.device, "--out", OUT]
    if any(row.frames for row in results.rows):
        shared.append("--save-frames")
    return [shlex.join(["trackshake", "audit", *sources, *lineup, *shared]) for lineup in _lineups(results)]


def _lineups(results: Results) -> Iterator[list[str]]:
    rows = results.rows
    usual = {
        (tracker, defence, attack)
        for tracker in USUAL_TRACKERS
        for defence in (UNDEFENDED, *_defences(rows))
        for attack in (CLEAN, *USUAL_ATTACKS, *["adaptive"] * (defence != UNDEFENDED))
    }
    if {(*row.subject, row.attack) for row in rows} == usual:  # naming them would add attacks
        yield _defended(results, rows)
        return
    groups: dict[tuple[str, ...], list[str]] = {}
    for tracker in dict.fromkeys(row.tracker for row in rows):
        own = [row for row in rows if row.tracker == tracker]
        attacks = dict.fromkeys(row.attack for row in own if row.attack != CLEAN) or [CLEAN]
        met = (*_repeated("attack", attacks), *_defended(results, own))
        groups.setdefault(met, []).append(tracker)
    for met, trackers in groups.items():
        yield [*_repeated("tracker", trackers), *met]


def _given(results: Results) -> Iterator[str]:
    for name, texts in results.options.items():
        yield from _repeated(name, [",".join(texts)] if name == "classes" else texts)
    for name, value in results.settings:
        if value is not None:
            text = "-".join(map(str, value)) if isinstance(value, tuple) else str(value)
            yield from _repeated(name.replace("_", "-"), [text])


def _defended(results: Results, rows: list[Row]) -> list[str]:
    """With the checks, if these rows had them: a failed one changes the verdict."""
    is_checked = not {check.subject for check in results.checks}.isdisjoint(row.subject for row in rows)
    return _repeated("defence", _defences(rows)) + ["--check-defence"] * is_checked


def _defences(rows: list[Row]) -> list[str]:
    return list(dict.fromkeys(row.defence for row in rows if row.defence != UNDEFENDED))


def _repeated(option: str, values: Iterable[str]) -> list[str]:
    return [word for value in values for word in (f"--{option}", value)]
