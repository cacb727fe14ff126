"""Auditing trackers on a recording."""

import tempfile
import weakref
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, overload

from trackshake.api.arguments import AnyPath, as_texts, optional_path, several
from trackshake.api.result import AuditResult
from trackshake.core.protocols import Progress, no_progress
from trackshake.experiments.estimate import Estimate
from trackshake.experiments.folder import check_usable
from trackshake.experiments.footage import cut_footage
from trackshake.experiments.lineup import line_up, open_attacks
from trackshake.experiments.models import ModelChoice, ModelChoices
from trackshake.experiments.settings import AuditSettings


@overload
def audit(sources: AnyPath | Sequence[AnyPath], *, dry_run: Literal[True], **options: Any) -> Estimate: ...
@overload
def audit(
    sources: AnyPath | Sequence[AnyPath], *, dry_run: Literal[False] = False, **options: Any
) -> AuditResult: ...
@overload
def audit(
    sources: AnyPath | Sequence[AnyPath], *, dry_run: bool, **options: Any
) -> AuditResult | Estimate: ...
def audit(  # type: ignore[misc]
    sources: AnyPath | Sequence[AnyPath],
    *,
    out: AnyPath | None = None,
    trackers: object | Sequence[object] = None,
    attacks: str | Sequence[str] | None = None,
    defences: object | Sequence[object] = None,
    detector: "ModelChoice | None" = None,
    detections: AnyPath | None = None,
    embedder: "ModelChoice | None" = None,
    surrogates: "ModelChoice | Sequence[ModelChoice] | None" = None,
    classes: str | Sequence[str] | None = None,
    gt: AnyPath | None = None,
    frames: tuple[int, int] | None = None,
    split: str | None = None,
    eps: int = 4,
    solver: str = "fast",
    clips: int | Literal["all"] | None = None,
    clip_length: int = 30,
    window: tuple[int, int] = (15, 19),
    seed: int = 0,
    device: str = "auto",
    models: AnyPath | None = None,
    save_frames: bool = False,
    no_footage: bool = False,
    ray: str | None = None,
    dry_run: bool = False,
    progress: Progress = no_progress,
) -> AuditResult | Estimate:
    """Measure how much identity each tracker loses when the frames `window` of each clip are perturbed.

    A tracker is a name with settings, a factory or an instance; a defence is a name or an object; a detector
    or embedder is a name or a `torch.nn.Module`. Attacks are made for `surrogates` if there are any, else
    for `embedder`. Work that `out` already holds is not done again. `ray` is a cluster's address, or "local".
    A `dry_run` writes nothing and returns the work that is left.
    """
    given = {"frames": frames, "split": split, "clips": clips, "clip_length": clip_length, "window": window}
    settings = AuditSettings.read("audit", given | {"eps": eps, "solver": solver, "seed": seed})
    chosen = ModelChoices(
        detector, optional_path(detections), embedder, several(classes), device, optional_path(models)
    )
    paths = [Path(source) for source in several(sources)]
    if out is not None:
        check_usable(Path(out), paths)
    entrants = line_up(several(trackers), several(attacks), several(defences), detections is None)
    footage = cut_footage(paths, settings, optional_path(gt), chosen.detections)
    open_attacks(entrants, settings)  # a bad setting is refused before any weights are fetched

    from trackshake.experiments.audit import Audit  # torch, once all that can be checked without it is sound
    from trackshake.experiments.cluster import workers_at
    from trackshake.experiments.optics import Optics
    from trackshake.experiments.pace import estimate

    named = {"detector": detector, "detections": detections, "embedder": embedder, "surrogate": surrogates}
    options = as_texts(named | {"classes": classes, "gt": gt})
    with workers_at(ray, device) as workers, ExitStack() as cleanup:
        chosen = replace(chosen, device=workers.own_device, surrogates=several(surrogates))
        optics = Optics(chosen.loaded_detector, chosen.loaded_embedder, chosen.loader.device)
        if gt is None and not optics.finds_people_only:  # a sequence's own labels are of pedestrians
            footage = footage.unlabelled()
        plan = Audit(footage, settings, optics, chosen.loaded_surrogates, save_frames, progress, options)
        plan = replace(plan, models=chosen, workers=workers)
        if out is None:
            out = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="trackshake-"))
        if dry_run:
            return estimate([plan.shift(entrants, Path(out))], Path(out))
        result = AuditResult(plan.run(entrants, Path(out)), Path(out), [each.subject for each in entrants])
        result.write_report(no_footage=no_footage)
        weakref.finalize(result, cleanup.pop_all().close)
    return result
