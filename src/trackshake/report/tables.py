"""The table of an audit, as text that the terminal and the page both show."""

from dataclasses import dataclass

from trackshake.experiments.intervals import loss_interval
from trackshake.experiments.results import CLEAN, Results, Row, Verdict

COLUMNS = (
    "Tracker",
    "Attack",
    "IDF1",
    "Loss",
    "HOTA",
    "MOTA",
    "IDSW",
    "Swapped",
    "rho_Det",
    "rho_ID",
    "Clips",
)

OTHER_OUTCOMES = ("Disturbed", "Untracked")

_TITLES = {
    False: "Trackers as published or configured",
    True: "The BankTweak paper's setting (motion gate off, unless set)",
}


@dataclass(frozen=True)
class Section:
    title: str
    rows: list[Row]
    verdicts: list[Verdict]


def sections(results: Results) -> list[Section]:
    """The paper's presets stand apart, since nobody ships a tracker set up like them. Harm comes first."""
    every = (
        Section(
            title,
            [row for row in results.rows if row.is_paper_setting == is_paper],
            [verdict for verdict in results.verdicts if verdict.is_paper_setting == is_paper],
        )
        for is_paper, title in _TITLES.items()
    )
    return sorted((section for section in every if section.rows), key=_is_unharmed)


def _is_unharmed(section: Section) -> bool:
    return all(verdict.status != "vulnerable" for verdict in section.verdicts)


def cells(results: Results, row: Row) -> tuple[str, ...]:
    """One text for each of COLUMNS."""
    is_clean = row.attack == CLEAN
    return (
        str(row.subject),
        row.attack,
        f"{row.idf1:.1f}",
        "" if is_clean else f"{results.loss(row):z.1f}",
        f"{row.hota:.1f}",
        f"{row.mota:.1f}",
        str(row.idsw),
        f"{row.swapped}/{row.pairs}" if row.pairs else "",
        *("" if ratio is None else f"{ratio:.2f}" for ratio in (row.rho_det, row.rho_id)),
        "" if is_clean else f"{row.clips_attacked}/{results.clips_cut}",
    )


def coverage(results: Results) -> str:
    """What was tried, in one sentence."""
    attacked = max(row.clips_attacked for row in results.rows)
    pairs = max(row.pairs for row in results.rows)
    first, last = results.settings.window
    return (
        f"Clips attacked: {attacked} of {results.clips_cut} cut. Pairs tried: {pairs}. "
        f"Frames {first}-{last} of each clip were perturbed by up to {results.settings.eps}/255 "
        "and left out of the scores."
    )


def interval(results: Results, row: Row) -> tuple[float, float] | None:
    """Of the row's loss. None for a clean row, and for too few clips."""
    if row.attack == CLEAN:
        return None
    return loss_interval(results.clips, results.clean_row(row.subject).clips, row.clips)


def span_of(ends: tuple[float, float] | None) -> str:
    return f"{ends[0]:z.1f} to {ends[1]:z.1f}" if ends else ""


def _alarms(row: Row) -> int | None:
    """None without a guard."""
    return None if row.unprotected is None else sum(len(clip.alarms) for clip in row.clips)


def _full_cells(results: Results, row: Row) -> dict[str, str]:
    """By column: the terminal's cells, and those that only a page has room for."""
    outcomes = [outcome.capitalize() for clip in row.clips for outcome in clip.outcomes]
    alarms = _alarms(row)
    after = {
        "Loss": {"95% interval": span_of(interval(results, row))},
        "Swapped": {
            **{name: str(outcomes.count(name)) if outcomes else "" for name in OTHER_OUTCOMES},
            "Alarms": "" if alarms is None else str(alarms),
        },
    }
    texts: dict[str, str] = {}
    for column, text in zip(COLUMNS, cells(results, row), strict=True):
        texts |= {column: text} | after.get(column, {})
    return texts


def full_table(results: Results, rows: list[Row]) -> tuple[list[dict[str, str]], list[str]]:
    """Each row's cells, and the columns in which any has something to say."""
    lines = [_full_cells(results, row) for row in rows]
    return lines, [column for column in lines[0] if any(line[column] for line in lines)]


def records(results: Results) -> list[dict[str, object]]:
    """Each row as plain values, for a CSV file or a data frame."""
    survived = {(each.subject, each.worst_attack): each.loss_after_h264 for each in results.verdicts}
    return [
        row.model_dump(exclude={"clips", "stand_ins", "by_sequence"})
        | {"loss": None if row.attack == CLEAN else results.loss(row)}
        | dict(zip(("loss_low", "loss_high"), interval(results, row) or (None, None), strict=True))
        | {"loss_after_h264": survived.get((row.subject, row.attack))}
        | {"alarms": _alarms(row)}
        for row in results.rows
    ]
