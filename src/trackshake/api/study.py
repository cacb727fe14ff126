"""Running the paper's experiments, or a grid of one's own."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, overload

from trackshake.api.arguments import AnyPath, optional_path, several
from trackshake.api.study_result import StudyResult
from trackshake.core.errors import InputError
from trackshake.core.protocols import Progress, no_progress
from trackshake.experiments.estimate import Estimate
from trackshake.experiments.folder import check_usable
from trackshake.experiments.models import ModelChoice, ModelChoices
from trackshake.experiments.studies.design import open_designs


@overload
def study(name: AnyPath, *, dry_run: Literal[True], **options: Any) -> Estimate: ...
@overload
def study(name: AnyPath, *, dry_run: Literal[False] = False, **options: Any) -> StudyResult: ...
@overload
def study(name: AnyPath, *, dry_run: bool, **options: Any) -> StudyResult | Estimate: ...
def study(  # type: ignore[misc]
    name: AnyPath,
    *,
    data: AnyPath,
    out: AnyPath,
    trackers: object | Sequence[object] = None,
    attacks: str | Sequence[str] | None = None,
    defences: object | Sequence[object] = None,
    detector: ModelChoice | Sequence[ModelChoice] | None = None,
    detections: AnyPath | None = None,
    embedder: ModelChoice | Sequence[ModelChoice] | None = None,
    surrogates: ModelChoice | Sequence[ModelChoice] | None = None,
    use: str | Sequence[str] | None = None,
    classes: str | Sequence[str] | None = None,
    datasets: str | Sequence[str] | None = None,
    frames: tuple[int, int] | None = None,
    split: str | None = None,
    eps: int | Sequence[int] | None = None,
    solver: str | Sequence[str] | None = None,
    clips: int | Literal["all"] | None = None,
    clip_length: int | None = None,
    window: tuple[int, int] | None = None,
    seeds: int | Sequence[int] | None = None,
    against: Mapping[str, str | int] | None = None,
    device: str = "auto",
    models: AnyPath | None = None,
    ray: str | None = None,
    dry_run: bool = False,
    no_footage: bool = False,
    progress: Progress = no_progress,
) -> StudyResult | Estimate:
    """Run a shipped study, all of them (`paper`) or a TOML file on the sequences below `data`.

    Each option that is given replaces the file's value. `use` gives a model that the file lists its settings,
    as in `foveabox:weights=FILE`. Work that `out` already holds, from any study, is not done again.
    A `dry_run` writes nothing and returns the work that is left.
    """
    lists = {"trackers": trackers, "attacks": attacks, "defences": defences, "datasets": datasets}
    lists |= {"detectors": detector, "embedders": embedder, "surrogates": surrogates, "classes": classes}
    lists |= {"eps": eps, "solver": solver, "seeds": seeds}
    values = {"detections": detections, "frames": frames, "split": split, "clips": clips, "against": against}
    options: dict[str, Any] = {key: list(several(value)) or None for key, value in lists.items()}
    options |= values | {"clip_length": clip_length, "window": window}
    if frames and split:
        raise InputError("give either a range of frames or a split, not both")
    given = {key: value for key, value in options.items() if value is not None}
    designs, folder = open_designs(name if isinstance(name, str) else Path(name), given), Path(out)
    check_usable(folder, [Path(data)])

    from trackshake.experiments.cluster import workers_at  # torch, which a mistyped name need not wait for
    from trackshake.experiments.pace import announce, estimate
    from trackshake.experiments.studies.plan import plan_studies
    from trackshake.experiments.studies.running import run_studies

    plans = plan_studies(designs, Path(data), several(use))
    with workers_at(ray, device) as workers:
        shared = ModelChoices(None, None, None, (), workers.own_device, optional_path(models))
        for plan in plans:
            plan.load(shared, folder, workers, progress)
        shifts = [part.shift for plan in plans for part in plan.parts]
        if not shifts:
            raise InputError(next(reason for plan in plans for reason in plan.skipped.values()))
        work = estimate(shifts, folder)
        if dry_run:
            return replace(
                work, notes=tuple(dict.fromkeys(line for plan in plans for line in plan.outline()))
            )
        announce(work, folder)
        results = run_studies(
            plans,
            folder,
            workers,
            progress,
            lambda done, name: StudyResult(done, folder, [name]).write_report(no_footage=no_footage),
        )
    return StudyResult(results, folder, list(designs))
