"""The figure of a study of transfer: by embedder, by how alike a pair is, and by crowding."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from trackshake.report.studies.entries import Entry, grouped
from trackshake.report.studies.findings import mean_loss
from trackshake.report.studies.panels import COLOURS, GREY, MARKERS, make_panels, wrapped
from trackshake.report.studies.summary import Summary
from trackshake.report.studies.sweeps import (
    OWN,
    by_likeness,
    by_surrogate,
)


def draw_transfer(summary: Summary) -> Figure:
    cells = summary.study.cells_by_folder
    attacked = [entry for entry in summary.entries if not entry.is_clean and entry.loss is not None]
    groups = grouped(attacked, lambda entry: entry.factors["data"])
    views = ("mean IDF1 points lost", "by how alike a pair is", "by people a frame")
    figure, panels = make_panels([f"{data}: {view}" for data in groups for view in views], 3.1, 1.6)
    for first, entries in zip(range(0, len(panels), len(views)), groups.values(), strict=False):
        matrix, likeness, crowd = panels[first : first + len(views)]
        _matrix(matrix, entries, summary)
        for kind, own in by_surrogate(entries).items():
            style: dict[str, Any] = {"color": COLOURS[kind != OWN], "marker": MARKERS[kind != OWN]}
            style |= {} if kind == OWN else {"markerfacecolor": "none", "markersize": 7}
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
        crowd.axhline(0, color=GREY, linewidth=0.8)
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
        wrapped(f"{number} {summary.namer.short(name).replace(':', ': ')}", 30)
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
