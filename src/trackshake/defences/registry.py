"""From a user's choice of defence to its parts."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from trackshake.core.choices import Choice, import_object, look_up
from trackshake.core.code import identity_of, package_hash
from trackshake.core.errors import InputError
from trackshake.core.protocols import Tracker, TrackerRecipe
from trackshake.tracking.custom import OPTIONAL_INPUTS, CheckedTracker, blaming
from trackshake.tracking.outside.options import defaults_of, typed_options

UNDEFENDED = "none"
PARTS = ("filter_frame", "embed", "wrap_tracker")


@dataclass(frozen=True)
class Entry:
    summary: str
    loader: str


DEFENCES = {
    "guard": Entry(
        "Replaces a feature that does not fit the box's own past, and raises an alarm",
        "trackshake.defences.guard:GuardSettings",
    ),
    "jitter": Entry("Cuts a random margin off each crop", "trackshake.defences.jitter:Jitter"),
    "jpeg": Entry("Compresses each frame", "trackshake.defences.jpeg:Jpeg"),
}


@dataclass(frozen=True)
class Defence:
    label: str = UNDEFENDED  # as typed
    identity: str = UNDEFENDED  # changes with anything that could change what it does
    filter_frame: Callable[..., Any] | None = None
    embed: Callable[..., Any] | None = None
    wrap_tracker: Callable[[Tracker], Tracker] | None = None

    @property
    def changes_perception(self) -> bool:
        return bool(self.filter_frame or self.embed)

    def around(self, recipe: TrackerRecipe) -> TrackerRecipe:
        if self.wrap_tracker is None:
            return recipe
        return replace(recipe, make=partial(_wrapped, self.wrap_tracker, recipe.make))


def open_defence(choice: object, distance_scale: float = 1.0) -> Defence:
    """A name with settings, a `module:name`, or an object with at least one of the methods PARTS.

    `distance_scale` fits the guard's default limit to an embedder whose distances run otherwise.
    """
    if choice == UNDEFENDED:
        return Defence()
    identity = f"{package_hash('defences')} {identity_of(choice)}"
    if not isinstance(choice, str):
        return _users(getattr(choice, "__name__", type(choice).__name__), identity, choice, {})
    parsed = Choice.parse(choice)
    if parsed.is_import_path:
        return _users(choice, identity, import_object(parsed.name), parsed.settings)
    built_in = import_object(look_up("defence", parsed.name, DEFENCES).loader).read(choice, parsed.settings)
    if hasattr(built_in, "rescaled"):
        built_in = built_in.rescaled(distance_scale)
    return Defence(choice, identity, *(getattr(built_in, name, None) for name in PARTS))


def _users(label: str, identity: str, source: Any, settings: dict[str, str]) -> Defence:
    if inspect.isclass(source) or inspect.isfunction(source):
        keywords = typed_options(label, settings, defaults_of(source))
        with blaming(f"cannot make defence {label}"):
            source = source(**keywords)
    elif settings:
        raise InputError(f"{label} is a finished defence. Only a class or a function takes settings")
    filter_frame, embed, wrap = (
        partial(_blamed, f"defence {label}", method) if (method := getattr(source, name, None)) else None
        for name in PARTS
    )
    if not (filter_frame or embed or wrap):
        raise InputError(f"defence {label} has none of the methods {', '.join(PARTS)}")
    return Defence(label, identity, filter_frame, embed, wrap and partial(_checked, label, wrap))


def _blamed(what: str, method: Callable[..., Any], *arguments: Any) -> Any:
    with blaming(what):
        return method(*arguments)


def _wrapped(wrap: Callable[[Tracker], Tracker], make: Callable[[], Tracker]) -> Tracker:
    return wrap(make())


def _checked(label: str, wrap: Callable[[Tracker], Tracker], tracker: Tracker) -> Tracker:
    return CheckedTracker(f"with defence {label}", partial(wrap, tracker), OPTIONAL_INPUTS, ())
