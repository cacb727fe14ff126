"""What a study found, in plain words. Every sentence is computed from its rows."""

from collections.abc import Iterator, Sequence
from statistics import fmean

from trackshake.experiments.studies.records import CellRecord, StudyRecord
from trackshake.report.studies.entries import Entry, grouped
from trackshake.report.studies.naming import Namer
from trackshake.report.studies.sweeps import as_number, by_surrogate, descents, points_along
from trackshake.report.tables import span_of

NAMED_AT_MOST = 8

_SETTINGS = {False: "as published or configured", True: "at the paper's settings"}


def findings(study: StudyRecord, entries: Sequence[Entry], namer: Namer) -> Iterator[str]:
    kind, cells = study.presentation.figure, study.cells_by_folder
    if kind == "convergence":
        yield from _convergence(entries, namer, cells)
        return
    for data, own in grouped(entries, lambda entry: entry.factors["data"]).items():
        compared = [entry for entry in own if entry.loss is not None]
        if kind == "lines":
            yield from (f"{data}, {text}" for text in _trends(compared, namer, study.presentation.along))
        elif kind == "transfer":
            yield from (f"{data}, {text}" for text in _transfer(compared))
        else:
            for is_paper, group in grouped(compared, lambda entry: entry.first.is_paper_setting).items():
                yield f"{data}, trackers {_SETTINGS[is_paper]}: {_ranking(group, namer)}"


def mean_loss(entries: Sequence[Entry]) -> float:
    return fmean(entry.loss for entry in entries if entry.loss is not None)


def _ranking(entries: Sequence[Entry], namer: Namer) -> str:
    worst = max(entries, key=lambda entry: entry.loss or 0)
    assert worst.base is not None
    if round(worst.loss or 0, 1) <= 0:
        return "no row loses as much as 0.1 IDF1 points."
    tracker = namer.short(worst.factors["tracker"])
    text = (
        f"the largest loss is {worst.loss:z.1f} IDF1 points, by {tracker} under "
        f"{namer.variant(worst.factors)} ({worst.base.idf1:.1f} to {worst.idf1:.1f}; {_certainty(worst)})."
    )
    if len(entries) == 1:
        return text
    variants = grouped(entries, lambda entry: namer.variant(entry.factors))
    losses = sorted(((mean_loss(group), name) for name, group in variants.items()), reverse=True)
    listed = "; ".join(f"{loss:z.1f} to {name}" for loss, name in losses[:NAMED_AT_MOST])
    return f"{text} Mean loss over these trackers: {listed}."


def _certainty(entry: Entry) -> str:
    if entry.interval is None:
        return "too few clips for an interval"
    low, high = entry.interval
    return f"95% interval {span_of(entry.interval)}{', so it may be chance' * (low <= 0 <= high)}"


def _trends(entries: Sequence[Entry], namer: Namer, along: str) -> Iterator[str]:
    setting = along.rpartition(".")[2]
    for series, points in grouped(points_along(entries, namer, along), lambda point: point.series).items():
        # A row that lacks the setting is no end of the sweep.
        swept = [point for point in points if point.value] or points
        at = grouped(sorted(swept, key=lambda point: as_number(point.value)), lambda point: point.value)
        first, *rest = (
            (
                f"{mean_loss([point.entry for point in at[value]]):z.1f}",
                f" at {setting}={value}" if value else "",
            )
            for value in at
        )
        later = f", and {''.join(rest[-1])}" if rest else ""
        yield f"{series}: the trackers lose a mean of {first[0]} IDF1 points{first[1]}{later}."


def _transfer(entries: Sequence[Entry]) -> Iterator[str]:
    for kind, group in by_surrogate(entries).items():
        outcomes = [outcome for entry in group for outcome in entry.outcomes]
        text = f"perturbations {kind}: the trackers lose a mean of {mean_loss(group):z.1f} IDF1 points"
        yield text + (
            f", and {outcomes.count('swapped') / len(outcomes):.0%} of pairs stay swapped."
            if outcomes
            else "."
        )


def _convergence(entries: Sequence[Entry], namer: Namer, cells: dict[str, CellRecord]) -> Iterator[str]:
    for descent in descents(entries, namer, cells):
        parts = []
        for kind, curve in descent.curves.items():
            step = next((step for step, value in enumerate(curve.median) if value < descent.threshold), None)
            crossing = "never" if step is None else f"first at step {step}"
            parts.append(
                f"to a goal from the {kind} ends at {curve.median[-1]:.3f} "
                f"(under {descent.threshold:g} {crossing})"
            )
        yield f"{descent.title}: the median distance {', and '.join(parts)}."
