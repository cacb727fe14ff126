"""A study's figure, as SVG and PDF."""

import math
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from trackshake.core.files import replacing
from trackshake.report.studies.entries import grouped
from trackshake.report.studies.panels import COLOURS, GREY, MARKERS, PAPER_MARK, make_panels, wrapped
from trackshake.report.studies.summary import Summary
from trackshake.report.studies.sweeps import (
    Point,
    as_number,
    descents,
    points_along,
)
from trackshake.report.studies.transfer import draw_transfer

MOST_BARS = 40
STYLE: dict[Any, Any] = {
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
    draw = {"bars": _bars, "lines": _lines, "convergence": _convergence, "transfer": draw_transfer}
    with matplotlib.rc_context(STYLE):
        figure = draw[summary.study.presentation.figure](summary)
        marks: dict[str, Any] = {}
        for axes in figure.axes:
            marks |= {label: handle for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)}
        if marks := dict(sorted(marks.items(), key=lambda mark: mark[0].startswith(("95%", "the paper")))):
            columns = max(1, int(13 * figure.get_figwidth()) // (max(map(len, marks)) + 6))
            figure.legend(marks.values(), marks, loc="outside lower center", ncols=columns)
        for name, undated in (("figure.svg", {"Date": None}), ("figure.pdf", {"CreationDate": None})):
            with replacing(folder / name) as draft:
                figure.savefig(draft, metadata=undated)


def _bars(summary: Summary) -> Figure:
    namer, entries = summary.namer, [entry for entry in summary.entries if entry.loss is not None]
    variants = list(dict.fromkeys(namer.variant(entry.factors) for entry in entries))
    names = variants[:MOST_BARS]
    labels = [wrapped(name, 42) for name in names]
    groups = grouped(entries, lambda entry: namer.subject(entry.factors))
    bar = 0.08 + 0.15 * max((label.count("\n") + 1 for label in labels), default=1)
    margin = 0.065 * min(42, max(map(len, labels), default=0))
    figure, panels = make_panels(list(groups), 0.95 + bar * len(names), margin, sharex=True, sharey=True)
    if len(variants) > len(names):
        figure.supylabel(f"The first {len(names)} of {len(variants)} bars. The table has all rows.")
    for axes, group in zip(panels, groups.values(), strict=False):
        axes.use_sticky_edges = False
        for entry in (entry for entry in group if namer.variant(entry.factors) in names):
            place, loss = names.index(namer.variant(entry.factors)), entry.loss or 0
            axes.barh(place, loss, 0.7, color=COLOURS[entry.first.is_paper_setting], alpha=0.75)
            beside = axes.get_yaxis_transform()
            axes.text(1.15, place, f"{loss:z.1f}", transform=beside, ha="right", va="center", color=GREY)
            if entry.interval:
                axes.plot(entry.interval, [place] * 2, color="black", linewidth=1, label="95% interval")
            if entry.paper_loss is not None:
                axes.plot(entry.paper_loss, place, label="the paper", **PAPER_MARK)
        axes.axvline(0, color=GREY, linewidth=0.8)
        axes.spines.left.set_visible(False)
        axes.tick_params(left=False)
        axes.set_yticks(range(len(names)), labels)
        axes.set(ylim=(len(names) - 0.4, -0.6), xlabel="IDF1 points lost")
        axes.grid(axis="x")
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
    figure, panels = make_panels(list(groups), 2.7, sharex=True, sharey="row")
    for axes, group in zip(panels, groups.values(), strict=False):
        for series, own in grouped(group, lambda point: point.series).items():
            style: dict[str, Any] = {"color": GREY, "linestyle": "--" if series == "clean" else ":"}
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
            points[0].entry.idf1,
            label=points[0].series,
            color=style["color"],
            linestyle=style.get("linestyle", "--"),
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
    found = descents(summary.entries, summary.namer, summary.study.cells_by_folder)
    figure, panels = make_panels([descent.title for descent in found], 2.7, sharey=True)
    for axes, descent in zip(panels, found, strict=False):
        for kind, curve in descent.curves.items():
            steps, colour = range(len(curve.median)), COLOURS[kind != "same person"]
            axes.plot(steps, curve.median, color=colour, label=f"goal from the {kind}: median, quartiles")
            axes.fill_between(
                steps, curve.lower_quartile, curve.upper_quartile, color=colour, alpha=0.15, linewidth=0
            )
        axes.axhline(descent.threshold, color=GREY, linestyle="--", label="matching threshold")
        axes.axhline(0, linewidth=0)  # keeps 0 in view
        axes.set(xlabel="step", ylabel="cosine distance")
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        axes.grid(axis="y")
    return figure
