"""Guarding a tracker, and fitting the guard to one's own footage."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from trackshake.api.arguments import AnyPath
from trackshake.core.errors import InputError
from trackshake.core.protocols import Progress, no_progress
from trackshake.defences.calibration import calibrated
from trackshake.defences.guard import Guard, GuardSettings
from trackshake.tracking.registry import is_finished, open_tracker, recipe_around


def guard(tracker: object, **settings: float) -> Guard:
    """The tracker behind the guard, with the same `update`. It is a name, a factory or any tracker."""
    recipe = recipe_around(tracker) if is_finished(tracker) else open_tracker(tracker)
    if not recipe.needs_features:
        raise InputError(f"the guard edits features, and {recipe.label} takes none")
    return Guard(recipe.make(), GuardSettings.read("guard", settings))


def calibrate_guard(
    sources: AnyPath | Sequence[AnyPath], *, progress: Progress = no_progress, **options: Any
) -> dict[str, float]:
    """The `limit` and `alarm` that suit this clean footage and embedder, as settings for `guard`.

    `options` are those of `audit` for footage and models. No labels are used.
    """
    from trackshake.api.planning import Order  # torch, which `guard` does without

    with (
        Order(sources, None, **options).planned([], progress) as plan,
        tempfile.TemporaryDirectory() as folder,
    ):
        shift, runs = plan.shift([], Path(folder)), []
        for done, clip in enumerate(shift.clips, 1):
            runs.append(shift.studio.take(clip, None).observations)
            progress("Perceiving", done, len(shift.clips))
    return calibrated(runs).model_dump(include={"limit", "alarm"})
