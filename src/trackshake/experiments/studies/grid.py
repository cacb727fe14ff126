"""From a study's design to its cells. Everything that can be checked without models is checked here."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from math import prod
from typing import Any

from trackshake.attacks.registry import through
from trackshake.core.choices import Choice
from trackshake.core.errors import InputError
from trackshake.experiments.lineup import USUAL_TRACKERS, Entrant, line_up, open_attacks
from trackshake.experiments.results import CLEAN, Subject
from trackshake.experiments.settings import AuditSettings
from trackshake.experiments.studies.checkpoints import at_published_size
from trackshake.experiments.studies.design import MOST_VALUES, Design, Grid
from trackshake.models.catalog import DEFAULT_DETECTOR, DEFAULT_EMBEDDER
from trackshake.tracking.registry import open_tracker

EACH_EMBEDDER = "embedders"
ROLES = "detector", "embedder", "surrogate"


@dataclass(frozen=True)
class Cell:
    """What an audit holds fixed."""

    detector: Any  # None for stored detections
    embedder: Any
    surrogate: Any
    settings: AuditSettings


def cells_of(design: Design, uses: Sequence[str], notes: list[str]) -> dict[Cell, list[Entrant]]:
    """Grids that meet in a cell share its audit. `uses` gives listed models their settings."""
    cells: dict[Cell, dict[Subject, Entrant]] = {}
    for grid in design.grids:
        entrants = _entrants(grid, design, notes)
        for cell in _cells(grid, design, uses):
            met = cells.setdefault(cell, {})
            for entrant in entrants:
                earlier = met.get(entrant.subject, entrant).attacks
                met[entrant.subject] = replace(entrant, attacks=(*dict.fromkeys(earlier + entrant.attacks),))
    return {cell: list(met.values()) for cell, met in cells.items()}


def name_of(model: object) -> str:
    if isinstance(model, str):
        return Choice.parse(model).name.lower()
    return getattr(model, "__name__", type(model).__name__)


def _cells(grid: Grid, design: Design, uses: Sequence[str]) -> Iterator[Cell]:
    used = {name_of(model): model for model in uses}

    def given(models: Sequence[Any]) -> list[Any]:
        return [used.get(name_of(model), model) if isinstance(model, str) else model for model in models]

    detectors = given(grid.detectors or [None if design.detections else DEFAULT_DETECTOR])
    embedders = given(grid.embedders or [DEFAULT_EMBEDDER])
    surrogates = embedders if grid.surrogates == [EACH_EMBEDDER] else given(grid.surrogates or [None])
    axes = detectors, embedders, surrogates, grid.solver, grid.eps, grid.seeds
    if (size := prod(map(len, axes))) > MOST_VALUES:
        raise InputError(f"a grid of {size} audits is over the limit of {MOST_VALUES}")
    for detector, embedder, surrogate, solver, eps, seed in product(*axes):
        settings = design.settings(solver=solver, eps=eps, seed=seed)
        yield Cell(
            at_published_size(detector), embedder, embedder if surrogate is None else surrogate, settings
        )


def _entrants(grid: Grid, design: Design, notes: list[str]) -> list[Entrant]:
    attacks = [label for label in grid.attacks if label != CLEAN]
    if design.detections and (idle := [label for label in attacks if through(label) == "boxes"]):
        notes.append(f"Left out, as they cannot change stored detections: {', '.join(idle)}.")
        attacks = [label for label in attacks if label not in idle]
    trackers = grid.trackers or USUAL_TRACKERS
    if grid.tracker_settings:
        trackers = [each for tracker in trackers for each in _swept(tracker, grid.tracker_settings, notes)]
    entrants = line_up(trackers, attacks or [CLEAN], grid.defences or [], design.detections is None)
    open_attacks(entrants, design.settings())
    return entrants


def _swept(tracker: object, settings: Sequence[str], notes: list[str]) -> Sequence[object]:
    """A tracker that takes none of the settings stays in the study as a yardstick."""
    label = open_tracker(tracker).label
    if not isinstance(tracker, str):
        notes.append(f"{label} is an object and takes no settings, so it runs as it is.")
        return [tracker]
    joint = "," if Choice.parse(tracker).settings else ":"
    swept, faults = [f"{tracker}{joint}{setting}" for setting in settings], []
    for choice in swept:
        try:
            open_tracker(choice)
        except InputError as fault:
            faults.append(fault)
    if len(faults) < len(swept):
        return swept  # a single bad value is refused with the line-up
    notes.append(f"{label} runs as it is ({faults[0]}).")
    return [tracker]
