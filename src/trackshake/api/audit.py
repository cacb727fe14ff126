"""Auditing trackers on a recording."""

import tempfile
import weakref
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, overload

from trackshake.api.arguments import AnyPath, several
from trackshake.api.planning import Order
from trackshake.api.result import AuditResult
from trackshake.core.errors import InputError
from trackshake.core.protocols import Progress, no_progress
from trackshake.defences.registry import UNDEFENDED
from trackshake.experiments.estimate import Estimate
from trackshake.experiments.lineup import line_up
from trackshake.experiments.models import ModelChoice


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
    detector: ModelChoice | None = None,
    detections: AnyPath | None = None,
    embedder: ModelChoice | None = None,
    surrogates: ModelChoice | Sequence[ModelChoice] | None = None,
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
    check_defence: bool = False,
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
    `check_defence` tests each defence for masked gradients. A `dry_run` writes nothing and returns the work
    that is left.
    """
    order = Order(
        sources,
        out,
        detector=detector,
        detections=detections,
        embedder=embedder,
        surrogates=surrogates,
        classes=classes,
        gt=gt,
        frames=frames,
        split=split,
        eps=eps,
        solver=solver,
        clips=clips,
        clip_length=clip_length,
        window=window,
        seed=seed,
        device=device,
        models=models,
        ray=ray,
    )
    if check_defence and all(defence == UNDEFENDED for defence in several(defences)):
        raise InputError("there is no defence to check: name one")
    entrants = line_up(several(trackers), several(attacks), several(defences), detections is None)
    with order.planned(entrants, progress) as plan, ExitStack() as cleanup:
        from trackshake.experiments.checks import check_defences, require_checkable  # torch, now loaded
        from trackshake.experiments.pace import estimate

        if check_defence:
            require_checkable(plan.settings)
        plan = replace(plan, save_frames=save_frames, review=check_defences if check_defence else None)
        if out is None:
            out = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="trackshake-"))
        if dry_run:
            return estimate([plan.shift(entrants, Path(out))], Path(out))
        result = AuditResult(plan.run(entrants, Path(out)), Path(out), [each.subject for each in entrants])
        result.write_report(no_footage=no_footage)
        weakref.finalize(result, cleanup.pop_all().close)
    return result
