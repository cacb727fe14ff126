"""Running planned studies into one folder, beside those that it holds already."""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from trackshake.core.errors import InputError
from trackshake.core.protocols import Progress
from trackshake.experiments.audit import experiment_of, library_versions
from trackshake.experiments.folder import STUDIES_FOLDER, held, name_for, set_aside
from trackshake.experiments.notes import notes_on
from trackshake.experiments.results import RESULTS_FILE, Results
from trackshake.experiments.store import key_of
from trackshake.experiments.studies.checkpoints import saw_scored_frames
from trackshake.experiments.studies.insights import insights_of, people_a_frame
from trackshake.experiments.studies.plan import Part, Plan
from trackshake.experiments.studies.records import CellRecord, StudyRecord, StudyResults, StudyRow
from trackshake.experiments.workers import Workers, complete, describe

CELLS_FOLDER = "cells"


def run_studies(
    plans: Sequence[Plan],
    folder: Path,
    workers: Workers,
    progress: Progress,
    publish: Callable[[StudyResults, str], object],
) -> StudyResults:
    """Each study is written and published when it is done, so that a later one cannot hold it up."""
    with held(folder, STUDIES_FOLDER):
        results = StudyResults(kind="study", studies=[], rows=[])
        if (folder / RESULTS_FILE).exists():
            results = StudyResults.read(folder)
        for plan in plans:
            record, parts = _fill_store(plan, workers, progress)
            _make_room(results, record, folder)
            for part in parts:
                cell, rows = _measure(part, record, folder)
                record.cells.append(cell)
                results.rows += rows
            results.studies.append(record)
            results.write(folder)
            publish(results, plan.name)
    return results


def _fill_store(plan: Plan, workers: Workers, progress: Progress) -> tuple[StudyRecord, list[Part]]:
    """A clip that fails in one cell is left out of all, so that any two rows can be compared."""
    shifts, faults = complete([part.shift for part in plan.parts], workers, progress)
    parts = [
        replace(part, shift=shift) for part, shift in zip(plan.parts, shifts, strict=True) if shift.clips
    ]
    failed = [describe(clip, fault) for clip, fault in faults.items()]
    if faults and not parts:
        raise InputError(f"every clip of {plan.name} failed. The first: {failed[0]}")
    scored = {part.labels["data"]: [clip.record for clip in part.shift.clips] for part in parts}
    contents = [
        (
            _cell_name(part),
            experiment_of(part.shift),
            [(*each.subject, each.attacks) for each in part.shift.entrants],
        )
        for part in parts
    ]
    record = StudyRecord(
        name=plan.name,
        folder=f"{STUDIES_FOLDER}/{name_for(plan.name)}",
        experiment=key_of(contents),
        versions=library_versions(),
        presentation=plan.design.presentation,
        datasets=[
            each.record.model_copy(update={"clips": scored.get(each.record.name, [])})
            for each in plan.datasets
        ],
        cells=[],
        skipped=plan.skipped,
        failed=[*(cause for dataset in plan.datasets for cause in dataset.failed), *failed],
        notes=list(dict.fromkeys(plan.notes)),
    )
    return record, parts


def _make_room(results: StudyResults, record: StudyRecord, folder: Path) -> None:
    """Take an earlier run of this study out of `results`. If it was another experiment, it is kept."""
    earlier = results.only([record.name])
    others = results.only([study.name for study in results.studies if study.name != record.name])
    results.studies, results.rows = others.studies, others.rows
    if not earlier.studies:
        shutil.rmtree(folder / record.folder / CELLS_FOLDER, ignore_errors=True)  # of a run that was stopped
    elif earlier.studies[0].experiment != record.experiment and (folder / record.folder).exists():
        earlier.write(set_aside(folder, [record.folder]))
        results.write(folder)


def _cell_name(part: Part) -> str:
    settings = part.cell.settings
    words = [part.labels["data"], settings.solver, f"eps{settings.eps}", f"seed{settings.seed}"]
    return name_for(
        " ".join([*words, *(part.labels[role] for role in ("detector", "embedder", "surrogate"))])
    )


def _measure(part: Part, study: StudyRecord, folder: Path) -> tuple[CellRecord, list[StudyRow]]:
    place, settings = f"{study.folder}/{CELLS_FOLDER}/{_cell_name(part)}", part.cell.settings
    footage = replace(part.audit.footage, clips=list(part.shift.clips))
    results = replace(part.audit, footage=footage).measure(part.shift, folder / place)
    results.notes = list(notes_on(results, footage))
    if isinstance(settings.clips, int):
        results.notes.append(f"The study {study.name} chose these clips. An audit's own sample may differ.")
    given = part.labels | {"study": study.name, "cell": place, "solver": settings.solver}
    saw = saw_scored_frames(part.cell.detector, part.labels["data"], settings.split)
    rows = [
        StudyRow.model_validate(
            dict(row) | given | {"tracks": f"{place}/{row.tracks}", "saw_scored_frames": saw}
        )
        for row in results.rows
    ]
    scores = [score for row in results.rows for score in row.clips]
    for entry in {entry for score in scores for entry in (score.take, score.trace) if entry}:
        part.shift.studio.store.lend(entry, folder / place)  # so that a cell is a run folder of its own
    results.write(folder / place)
    shared = {
        name: getattr(results, name) for name in CellRecord.model_fields if name in Results.model_fields
    }
    people = [people_a_frame(clip, settings) for clip in footage.clips]
    return CellRecord(folder=place, people=people, insights=insights_of(part.shift), **shared), rows
