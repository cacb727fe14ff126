"""Which tracker meets which attack."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count

from trackshake.attacks.registry import ATTACKS, through
from trackshake.core.errors import InputError
from trackshake.core.protocols import TrackerRecipe
from trackshake.experiments.results import CLEAN, Results
from trackshake.tracking.registry import open_tracker

# With no tracker named, an audit is the paper's main experiment, at published settings and at the paper's.
USUAL_TRACKERS = ("deepsort", "strongsort", "motdt", "deepsort-paper", "strongsort-paper", "motdt-paper")
USUAL_ATTACKS = ("banktweak", "noise")


@dataclass(frozen=True)
class Entrant:
    choice: object
    recipe: TrackerRecipe
    attacks: tuple[str, ...]

    def rescaled(self, distance_scale: float) -> "Entrant":
        return replace(
            self, recipe=replace(open_tracker(self.choice, distance_scale), label=self.recipe.label)
        )

    def with_earlier_attacks(self, earlier: Results | None) -> "Entrant":
        """Its rows in the folder are replayed too, since a user's own tracker may have changed."""
        rows = earlier.rows if earlier else []
        met = [row.attack for row in rows if row.tracker == self.recipe.label and row.attack != CLEAN]
        return replace(self, attacks=tuple(dict.fromkeys([*met, *self.attacks])))


def line_up(trackers: Sequence[object], attacks: Sequence[str], has_live_detector: bool) -> list[Entrant]:
    named = [label for label in dict.fromkeys(attacks) if label != CLEAN]
    for label in named:
        if through(label) == "boxes" and not has_live_detector:
            raise InputError(f"{label} attacks the detector, so it cannot change stored detections")
    entrants: dict[str, Entrant] = {}
    for choice in trackers or USUAL_TRACKERS:
        recipe = open_tracker(choice)
        if recipe.label in entrants and not isinstance(choice, str):
            labels = (f"{recipe.label}-{number}" for number in count(2))
            recipe = replace(recipe, label=next(label for label in labels if label not in entrants))
        usual = _reaching(recipe, has_live_detector) if trackers else USUAL_ATTACKS
        entrants[recipe.label] = Entrant(choice, recipe, tuple(named) if attacks else usual)
    return list(entrants.values())


def _reaching(recipe: TrackerRecipe, has_live_detector: bool) -> tuple[str, ...]:
    reaches = {"features": recipe.needs_features, "boxes": has_live_detector, "control": True}
    return tuple(name for name, entry in ATTACKS.items() if reaches[entry.through])
