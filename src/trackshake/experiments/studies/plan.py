"""A study with its clips cut and its models loaded, before anything is written."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

from trackshake.core.errors import InputError, UnavailableError
from trackshake.core.protocols import Progress
from trackshake.experiments.audit import Audit
from trackshake.experiments.lineup import Entrant
from trackshake.experiments.models import ModelChoices
from trackshake.experiments.optics import STORED, Optics
from trackshake.experiments.results import CLEAN
from trackshake.experiments.shifts import Shift
from trackshake.experiments.studies.datasets import Dataset, find_datasets
from trackshake.experiments.studies.design import Design
from trackshake.experiments.studies.grid import ROLES, Cell, cells_of, name_of
from trackshake.experiments.workers import Workers


@dataclass(frozen=True)
class Part:
    """One cell on one data set."""

    labels: dict[str, str]  # of its data and models
    cell: Cell
    audit: Audit
    shift: Shift


@dataclass
class Plan:
    name: str
    design: Design
    datasets: list[Dataset]
    cells: dict[Cell, list[Entrant]]
    notes: list[str]
    parts: list[Part] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)

    def load(self, models: ModelChoices, folder: Path, workers: Workers, progress: Progress) -> None:
        """Fill in `parts`, and `skipped` with the models that have no weights."""
        label = _Labels()
        shared = replace(models, detections=self.design.detections, classes=tuple(self.design.classes or ()))
        for cell, entrants in self.cells.items():
            surrogates = () if cell.surrogate == cell.embedder else (cell.surrogate,)
            chosen = replace(shared, detector=cell.detector, embedder=cell.embedder, surrogates=surrogates)
            labels = {role: label(getattr(cell, role)) for role in ROLES}
            if not all([self._loads(chosen, role, name) for role, name in labels.items()]):  # noqa: C419
                continue
            optics = Optics(chosen.loaded_detector, chosen.loaded_embedder, chosen.loader.device)
            if not optics.finds_people_only:
                self.notes.append(
                    f"{labels['detector']} finds other classes than the pedestrians who are scored."
                )
            options = {role: [name] for role, name in labels.items() if surrogates or role != "surrogate"}
            if chosen.detections:
                options["detections"] = [str(chosen.detections)]
                del options["detector"]
            for dataset in self.datasets:
                if dataset.footage:
                    audit = Audit(
                        dataset.footage,
                        cell.settings,
                        optics,
                        chosen.loaded_surrogates,
                        save_frames=False,
                        progress=progress,
                        options=options,
                        tries_h264=False,
                        models=chosen,
                        workers=workers,
                    )
                    shift = audit.shift(entrants, folder)
                    self.parts.append(Part(labels | {"data": dataset.record.name}, cell, audit, shift))

    def outline(self) -> list[str]:
        skipped = [f"Skipped, for want of weights: {model} ({why})." for model, why in self.skipped.items()]
        return [*(str(dataset.record) for dataset in self.datasets), *skipped, *self.notes]

    def _loads(self, models: ModelChoices, role: str, label: str) -> bool:
        if label not in self.skipped:
            try:
                getattr(models, "loaded_surrogates" if role == "surrogate" else f"loaded_{role}")
            except UnavailableError as fault:
                self.skipped[label] = str(fault)
        return label not in self.skipped


def plan_studies(designs: Mapping[str, Design], root: Path, uses: Sequence[str]) -> list[Plan]:
    find, plans = cache(find_datasets), []
    for name, design in designs.items():
        notes: list[str] = []
        cells = cells_of(design, uses, notes)
        _check_against(design, cells)
        datasets = find(root, tuple(design.datasets or ()), design.settings(), design.detections)
        if not any(dataset.footage for dataset in datasets):
            raise InputError(f"{root}: {_why_no_clips(datasets, design)}")
        plans.append(Plan(name, design, datasets, cells, notes))
    cells_used = [cell for plan in plans for cell in plan.cells]
    listed = {
        name_of(model) for cell in cells_used for model in (cell.detector, cell.embedder, cell.surrogate)
    }
    for model in uses:
        if name_of(model) not in listed:
            raise InputError(f"cannot use {model}: the study lists no model named {name_of(model)}")
    return plans


def _check_against(design: Design, cells: Mapping[Cell, Sequence[Entrant]]) -> None:
    entrants = [entrant for met in cells.values() for entrant in met]
    values: dict[str, list[Any]] = {
        "tracker": [entrant.subject.tracker for entrant in entrants],
        "defence": [entrant.subject.defence for entrant in entrants],
        "attack": [attack for entrant in entrants for attack in (CLEAN, *entrant.attacks)],
        **{name: [getattr(cell.settings, name) for cell in cells] for name in ("solver", "eps")},
        **{role: [_Labels()(getattr(cell, role)) for cell in cells] for role in ROLES},
    }
    for factor, wanted in design.against.items():
        if str(wanted) not in (known := dict.fromkeys(map(str, values[factor]))):
            raise InputError(
                f"no row has the {factor} {wanted} to compare against. There are: {', '.join(known)}"
            )


def _why_no_clips(datasets: Sequence[Dataset], design: Design) -> str:
    for failed in (failed for dataset in datasets for failed in dataset.failed):
        return failed
    where = {
        "val": " in its validation half (the split `all` takes whole sequences)",
        "train": " in its first half",
    }
    place = "" if design.frames else where.get(design.split, "")
    return f"no sequence has ground truth and {design.clip_length} frames in a row{place}"


class _Labels(dict[int, str]):
    """Models as they were typed. Objects go by their class, numbered if they share one."""

    def __call__(self, model: Any) -> str:
        if model is None or isinstance(model, str):
            return model or STORED
        name = name_of(model)
        return self.setdefault(id(model), f"{name}-{len(self) + 1}" if name in self.values() else name)
