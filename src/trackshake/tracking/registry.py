"""From a user's choice of tracker to its recipe."""

import copy
import inspect
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from trackshake.core.choices import Choice, import_object, look_up
from trackshake.core.errors import InputError
from trackshake.core.protocols import TrackerRecipe
from trackshake.tracking.custom import CheckedTracker, blaming, checked_recipe, custom_recipe
from trackshake.tracking.outside import OUTSIDE_TRACKERS, adapter_of
from trackshake.tracking.outside.options import defaults_of, typed_options
from trackshake.tracking.presets import PRESETS, preset_recipe, recipe_of

# Our own trackers are known by these names. One would load Numba, and the other lies in a higher layer.
ENGINE_MODULE, GUARD_MODULE = "trackshake.tracking.engine", "trackshake.defences.guard"


def tracker_summaries() -> dict[str, str]:
    """A line on each tracker that has a name, installed or not."""
    built_in = {name: preset.summary for name, preset in PRESETS.items()}
    return built_in | {name: outside.summary for name, outside in OUTSIDE_TRACKERS.items()}


def open_tracker(choice: str | Callable[[], object] | object, distance_scale: float = 1.0) -> TrackerRecipe:
    """The recipe for a name with settings, a `module:name`, a factory or a tracker. Faults are raised now.

    `distance_scale` applies to presets alone: other trackers run as their owners set them.
    """
    if not isinstance(choice, str):
        label = _label_of(choice)
        return _recipe(label, _factory(label, choice, {}))
    parsed = Choice.parse(choice)
    if parsed.is_import_path:
        return _recipe(choice, _factory(choice, import_object(parsed.name), parsed.settings))
    look_up("tracker", parsed.name, tracker_summaries())
    name = parsed.name.lower()
    if name in PRESETS:
        return preset_recipe(choice, name, parsed.settings, distance_scale)
    outside = OUTSIDE_TRACKERS[name]
    return _recipe(choice, outside.adapter.factory(choice, outside.kind, parsed.settings))


def recipe_around(tracker: object) -> TrackerRecipe:
    """For use in place: `make` gives this very tracker, with the interface of the built-in ones."""
    return _described(_label_of(tracker), lambda: tracker, tracker)


def is_finished(source: object) -> bool:
    """A tracker itself, and not a name, a class or a function that makes one."""
    return not isinstance(source, type) and bool(hasattr(source, "update") or adapter_of(source))


def _label_of(source: Any) -> str:
    if isinstance(label := getattr(source, "label", None), str):
        return label
    named = source.func if isinstance(source, partial) else source
    return getattr(named, "__name__", type(named).__name__).strip("<>")


def _factory(label: str, source: Any, settings: Mapping[str, str]) -> Callable[[], Any]:
    """What makes a fresh tracker out of a class, a function or a tracker."""
    if not is_finished(source):
        if not callable(source):
            raise InputError(f"tracker {label}: {type(source).__name__} has no `update` method")
        return partial(source, **_keywords(label, source, settings)) if settings else source
    if settings:
        raise InputError(f"{label} is a finished tracker. Only a class or a function takes settings")
    with blaming(f"tracker {label} cannot be copied for each clip; pass a function that makes it"):
        return partial(copy.deepcopy, copy.deepcopy(source))


def _keywords(label: str, factory: Callable[..., Any], settings: Mapping[str, str]) -> dict[str, Any]:
    defaults = defaults_of(factory)
    if inspect.getfullargspec(factory).varkw:
        defaults = dict.fromkeys(settings) | defaults
    return typed_options(label, settings, defaults)


def _recipe(label: str, factory: Callable[[], Any]) -> TrackerRecipe:
    with blaming(f"cannot make tracker {label}"):
        sample, second = factory(), factory()
    if sample is second and sample is not None:
        raise InputError(f"tracker {label}: each call must return a new tracker, or clips would share tracks")
    return _described(label, factory, sample)


def _described(label: str, factory: Callable[[], Any], sample: Any) -> TrackerRecipe:
    if type(sample).__module__ == GUARD_MODULE:
        return replace(_described(label, factory, sample.tracker), make=factory)
    if type(sample).__module__ == ENGINE_MODULE:
        return recipe_of(sample.preset, label, factory)
    if isinstance(sample, CheckedTracker):
        return replace(checked_recipe(label, factory, sample.inputs, sample.stand_ins), make=factory)
    adapter = adapter_of(sample)
    return adapter.recipe(label, factory, sample) if adapter else custom_recipe(label, factory, sample)
