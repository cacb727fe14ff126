"""A study's figure, as SVG and PDF."""

import math
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from trackshake.core.files import replacing
from trackshake.report.studies.entries import Entry, grouped
from trackshake.report.studies.findings import mean_loss
from trackshake.report.studies.summary import Summary
from trackshake.report.studies.sweeps import (
    OWN,
    Point,
    as_number,
    by_likeness,
    by_surrogate,
    descents,
    points_along,
)

# Okabe and Ito's colours, which stay apart for colour-blind readers.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
MARKERS, GREY = "osv^PX<", "#666666"
MOST_PANELS, MOST_BARS = 24, 40
PAPER_MARK: dict[str, Any] = {
    "marker": "D",
    "linestyle": "",
    "color": "black",
    "markerfacecolor": "white",
    "zorder": 5,
}

_STYLE: dict[Any, Any] = {
    "font.size": 9,
    "axes.titlesize": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#e6e6e6",
    "lines.markersize": 4.5,
    "legend.frameon": False,
    "text.parse_math": False,  # users' names stay text
    "text.usetex": False,
    "pdf.fonttype": 42,  # publishers refuse the default, Type 3
    "svg.hashsalt": "trackshake",
}


def write_figure(summary: Summary, folder: Path) -> None:
    draw = {"bars": _bars, "lines": _lines, "convergence": _convergence, "transfer": _transfer}
    with matplotlib.rc_context(_STYLE):
        figure = draw[summary.study.presentation.figure](summary)
        marks = {}
        for axes in figure.axes:
            marks |= {label: handle for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)}
        if marks:
            columns = max(1, int(13 * figure.get_figwidth()) // (max(map(len, marks)) + 6))
            figure.legend(marks.values(), marks, loc="outside lower center", ncols=columns)
        for name, undated in (("figure.svg", {"Date": None}), ("figure.pdf", {"CreationDate": None})):
            with replacing(folder / name) as draft:
                figure.savefig(draft, metadata=undated)


def _panels(
    titles: Sequence[str], height: float, margin: float = 0, **shared: Any
) -> tuple[Figure, list[Axes]]:
    """Up to three side by side. `margin` is the inches that labels on the left need."""
    count = max(1, min(len(titles), MOST_PANELS))
    columns = 2 if count == 4 else min(3, count)
    rows = math.ceil(count / columns)
    figure = Figure(figsize=(3.1 * columns + margin + 0.8, height * rows + 0.5), layout="constrained")
    panels = list(figure.subplots(rows, columns, squeeze=False, **shared).flat)
    for axes, title in zip(panels, titles[:count], strict=False):
        axes.set_title(_wrapped(title, 38), loc="left")
        axes.tick_params(labelbottom=True)
    for axes in panels[count:]:
        axes.remove()
    if len(titles) > count:
        figure.suptitle(f"The first {count} of {len(titles)} panels. The table has all rows.")
    if not titles:
        panels[0].set_title("Nothing to draw: no row has such figures.", loc="left")
    return figure, panels[:count]


def _wrapped(text: str, width: int) -> str:
    return textwrap.fill(text, width, max_lines=4, break_on_hyphens=False)


def _bars(summary: Summary) -> Figure:
    namer, entries = summary.namer, [entry for entry in summary.entries if entry.loss is not None]
    names = list(dict.fromkeys(namer.variant(entry.factors) for entry in entries))[:MOST_BARS]
    labels = [_wrapped(name, 42) for name in names]
    groups = grouped(entries, lambda entry: namer.subject(entry.factors))
    bar = 0.08 + 0.15 * max((label.count("\n") + 1 for label in labels), default=1)
    margin = 0.065 * min(42, max(map(len, labels), default=0))
    figure, panels = _panels(list(groups), 0.85 + bar * len(names), margin, sharex=True, sharey=True)
    for axes, group in zip(panels, groups.values(), strict=False):
        for entry in (entry for entry in group if namer.variant(entry.factors) in names):
            place, loss = names.index(namer.variant(entry.factors)), entry.loss or 0
            axes.barh(place, loss, 0.7, color=COLOURS[entry.first.is_paper_setting], alpha=0.75)
            if entry.interval:
                axes.plot(entry.interval, [place] * 2, color="black", linewidth=1, label="95% interval")
            if entry.paper_loss is not None:
                axes.plot(entry.paper_loss, place, label="the paper", **PAPER_MARK)
        axes.axvline(0, color=GREY, linewidth=0.8)
        axes.set_yticks(range(len(names)), labels)
        axes.set(ylim=(len(names) - 0.4, -0.6), xlabel="IDF1 points lost")
        axes.grid(axis="x")
        axes.use_sticky_edges = False
    return figure


def _lines(summary: Summary) -> Figure:
    along = summary.study.presentation.along
    points = points_along(summary.entries, summary.namer, along)
    values = sorted(dict.fromkeys(point.value for point in points if point.value), key=as_number)
    numbers = [as_number(value) for value in values]
    places = dict(
        zip(values, numbers if all(map(math.isfinite, numbers)) else range(len(values)), strict=True)
    )
    attacks = list(dict.fromkeys(point.series for point in points if not point.entry.is_clean))
    groups = grouped(points, lambda point: point.panel)
    figure, panels = _panels(list(groups), 2.7, sharex=True, sharey="row")
    for axes, group in zip(panels, groups.values(), strict=False):
        for series, own in grouped(group, lambda point: point.series).items():
            style: dict[str, Any] = {"color": GREY, "linestyle": "--"}
            if series in attacks:
                turn = attacks.index(series)
                style = {"color": COLOURS[turn % len(COLOURS)], "marker": MARKERS[turn % len(MARKERS)]}
            _series(axes, own, places, style)
        axes.set_xticks(list(places.values()), list(places))
        axes.set(xlabel=along.rpartition(".")[2], ylabel="IDF1")
        axes.grid(axis="y")
    return figure


def _series(axes: Axes, points: list[Point], places: dict[str, float], style: dict[str, Any]) -> None:
    placed = sorted(
        ((places[point.value], point.entry) for point in points if point.value), key=lambda at: at[0]
    )
    if not placed:
        axes.axhline(
            points[0].entry.idf1, label=points[0].series, **style | {"marker": "", "linestyle": "--"}
        )
        return
    axes.plot(
        [place for place, _ in placed], [entry.idf1 for _, entry in placed], label=points[0].series, **style
    )
    ranges = [
        (place, *(entry.base.idf1 - end for end in entry.interval))
        for place, entry in placed
        if entry.base and entry.interval
    ]
    if ranges:
        axes.fill_between(*np.transpose(ranges), color=style["color"], alpha=0.12, linewidth=0)
        axes.fill_between([], [], color=GREY, alpha=0.2, linewidth=0, label="95% interval of the loss")
    for place, entry in placed:
        if entry.paper and entry.paper.idf1 is not None:
            axes.plot(place, entry.paper.idf1, **PAPER_MARK | {"color": style["color"]})
            axes.plot([], [], label="the paper", **PAPER_MARK)


def _convergence(summary: Summary) -> Figure:
    found = descents(summary.entries, summary.namer, {cell.folder: cell for cell in summary.study.cells})
    figure, panels = _panels([descent.title for descent in found], 2.7, sharey=True)
    for axes, descent in zip(panels, found, strict=False):
        for kind, curve in descent.curves.items():
            steps, colour = range(len(curve.median)), COLOURS[kind != "same person"]
            axes.plot(steps, curve.median, color=colour, label=f"goal from the {kind}")
            axes.fill_between(
                steps, curve.lower_quartile, curve.upper_quartile, color=colour, alpha=0.15, linewidth=0
            )
        axes.axhline(descent.threshold, color=GREY, linestyle="--", label="matching threshold")
        axes.axhline(0, linewidth=0)  # keeps 0 in view
        axes.set(xlabel="step", ylabel="cosine distance (median, quartiles)")
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        axes.grid(axis="y")
    return figure


def _transfer(summary: Summary) -> Figure:
    cells = {cell.folder: cell for cell in summary.study.cells}
    attacked = [entry for entry in summary.entries if not entry.is_clean and entry.loss is not None]
    groups = grouped(attacked, lambda entry: entry.factors["data"])
    views = ("mean IDF1 points lost", "by how alike a pair is", "by people a frame")
    figure, panels = _panels([f"{data}: {view}" for data in groups for view in views], 3.1, 1.6)
    for first, entries in zip(range(0, len(panels), len(views)), groups.values(), strict=False):
        matrix, likeness, crowd = panels[first : first + len(views)]
        _matrix(matrix, entries, summary)
        for kind, own in by_surrogate(entries).items():
            style = {"color": COLOURS[kind != OWN], "marker": MARKERS[kind != OWN]}
            for group in (bins := by_likeness(own, cells)):
                likeness.plot(
                    [group.low, group.high], [100 * group.swapped / group.tried] * 2, color=style["color"]
                )
            likeness.plot(
                [(each.low + each.high) / 2 for each in bins],
                [100 * each.swapped / each.tried for each in bins],
                linestyle="",
                **style,
            )
            crowd.plot(cells[own[0].first.cell].people, _loss_by_clip(own), linestyle="", label=kind, **style)
        likeness.set(
            xlabel="clean distance, in matching thresholds", ylabel="pairs swapped (%)", ylim=(-4, 104)
        )
        crowd.set(xlabel="labelled people a frame", ylabel="IDF1 points lost, by clip")
        likeness.grid(axis="y")
        crowd.grid(axis="y")
    return figure


def _matrix(axes: Axes, entries: Sequence[Entry], summary: Summary) -> None:
    """Embedders are numbered, as their names are too long for the columns."""
    names = list(
        dict.fromkeys(entry.factors[role] for role in ("embedder", "surrogate") for entry in entries)
    )
    groups = grouped(
        entries, lambda each: tuple(names.index(each.factors[role]) for role in ("surrogate", "embedder"))
    )
    losses = np.full((len(names),) * 2, np.nan)
    for place, group in groups.items():
        losses[place] = mean_loss(group)
    largest = max(1.0, float(np.nanmax(losses)))
    axes.pcolormesh(np.arange(len(names)), np.arange(len(names)), losses, cmap="Blues", vmin=0, vmax=largest)
    for row, column in groups:
        colour = "white" if losses[row, column] > 0.6 * largest else "black"
        axes.text(column, row, f"{losses[row, column]:z.1f}", ha="center", va="center", color=colour)
    numbers = [f"({number})" for number in range(1, len(names) + 1)]
    labels = [
        _wrapped(f"{number} {summary.namer.short(name).replace(':', ': ')}", 30)
        for number, name in zip(numbers, names, strict=True)
    ]
    axes.set_xticks(range(len(names)), numbers)
    axes.set_yticks(range(len(names)), labels, fontsize=8)
    axes.set(
        xlabel="tracked with", ylabel="made for", ylim=(len(names) - 0.5, -0.5), xlim=(-0.5, len(names) - 0.5)
    )


def _loss_by_clip(entries: Sequence[Entry]) -> Any:
    losses = [
        [
            base.idf1 - own.idf1
            for base, own in zip(entry.base.rows[seed].clips, entry.rows[seed].clips, strict=True)
        ]
        for entry in entries
        if entry.base
        for seed in entry.shared_seeds
    ]
    return np.mean(losses, axis=0)
