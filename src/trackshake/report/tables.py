"""The table of an audit, as text that the terminal and the page both show."""

from dataclasses import dataclass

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

_TITLES = {
    False: "Trackers as published or configured",
    True: "The BankTweak paper's setting (motion gate off)",
}


@dataclass(frozen=True)
class Section:
    title: str
    rows: list[Row]
    verdicts: list[Verdict]


def sections(results: Results) -> list[Section]:
    """The paper's presets stand apart, since nobody ships a tracker set up like them."""
    every = (
        Section(
            title,
            [row for row in results.rows if row.is_paper_setting == is_paper],
            [verdict for verdict in results.verdicts if verdict.is_paper_setting == is_paper],
        )
        for is_paper, title in _TITLES.items()
    )
    return [section for section in every if section.rows]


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
