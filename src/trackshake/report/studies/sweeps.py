"""Rows that lie along one setting, and pairs by how alike they are: what figures and findings both read."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from trackshake.experiments.studies.records import CellRecord, Curve
from trackshake.report.studies.entries import Entry, grouped
from trackshake.report.studies.naming import Namer, split_off

LIKENESS_GROUPS = 3
OWN, OTHER = "made for the tracker's embedder", "made for another"
# No clean run depends on these.
_OF_THE_ATTACK = ("eps", "solver", "surrogate")


@dataclass(frozen=True)
class Point:
    panel: str
    series: str
    value: str | None  # None where the row lacks the setting, and so holds at every value
    entry: Entry


@dataclass(frozen=True)
class Descent:
    title: str
    curves: dict[str, Curve]
    threshold: float


@dataclass(frozen=True)
class Likeness:
    """Pairs whose clean features are from `low` to `high` apart."""

    low: float
    high: float
    swapped: int
    tried: int


def points_along(entries: Sequence[Entry], namer: Namer, along: str) -> list[Point]:
    points = []
    for entry in entries:
        factors, value = split_off(entry.factors, along)
        series = namer.variant(factors, [along, *_OF_THE_ATTACK] if entry.is_clean else [along])
        points.append(Point(namer.subject(factors), series, value, entry))
    return points


def as_number(value: str | None) -> float:
    """A word, such as off, comes after every number."""
    try:
        return float(value or "")
    except ValueError:
        return math.inf


def descents(entries: Sequence[Entry], namer: Namer, cells: dict[str, CellRecord]) -> list[Descent]:
    """Of the first seed. They are the same for every tracker."""
    found = {}
    for entry in entries:
        cell = cells[entry.first.cell]
        if (insight := cell.insights.get(entry.factors["attack"])) and insight.curves:
            title = f"{entry.factors['data']}: {namer.variant(entry.factors, ['defence'])}"
            found[title] = Descent(title, insight.curves, cell.match_distance)
    return list(found.values())


def by_surrogate(entries: Sequence[Entry]) -> dict[str, list[Entry]]:
    """The attacked entries, by whether the attacker knew the embedder."""
    attacked = [entry for entry in entries if not entry.is_clean]
    groups = grouped(
        attacked, lambda each: OWN if each.factors["surrogate"] == each.factors["embedder"] else OTHER
    )
    return {kind: groups[kind] for kind in (OWN, OTHER) if kind in groups}


def by_likeness(entries: Sequence[Entry], cells: dict[str, CellRecord]) -> list[Likeness]:
    """Groups of about equal size. Distances are in matching thresholds, so that embedders can be pooled."""
    pairs = []
    for row in (row for entry in entries for row in entry.rows.values()):
        cell = cells[row.cell]
        if insight := cell.insights.get(row.attack):
            pairs += [
                (distance / cell.match_distance, outcome == "swapped")
                for distances, clip in zip(insight.pair_distances, row.clips, strict=True)
                for distance, outcome in zip(distances, clip.outcomes, strict=True)
                if distance is not None and outcome != "untracked"
            ]
    if not pairs:
        return []
    distance, swapped = np.array(pairs).T
    group = np.searchsorted(np.quantile(distance, np.arange(1, LIKENESS_GROUPS) / LIKENESS_GROUPS), distance)
    return [
        Likeness(distance[rows].min(), distance[rows].max(), int(swapped[rows].sum()), int(rows.sum()))
        for rows in (group == each for each in np.unique(group))
    ]
