"""Which tracker meets which attack."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count

from trackshake.attacks.registry import ATTACKS, ChosenAttack, open_attack, through
from trackshake.core.errors import InputError
from trackshake.core.protocols import TrackerRecipe
from trackshake.experiments.results import CLEAN, Results
from trackshake.experiments.settings import AuditSettings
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
    typed = {choice for choice in trackers if isinstance(choice, str)}
    for choice in trackers or USUAL_TRACKERS:
        recipe, taken = open_tracker(choice), typed | entrants.keys()
        if recipe.label in taken and not isinstance(choice, str):
            labels = (f"{recipe.label}-{number}" for number in count(2))
            recipe = replace(recipe, label=next(label for label in labels if label not in taken))
        usual = _reaching(recipe, has_live_detector) if trackers else USUAL_ATTACKS
        entrants[recipe.label] = Entrant(choice, recipe, tuple(named) if attacks else usual)
    return list(entrants.values())


def open_attacks(entrants: Sequence[Entrant], settings: AuditSettings) -> list[ChosenAttack]:
    """Each attack that an entrant meets, once. This imports torch."""
    labels = dict.fromkeys(label for entrant in entrants for label in entrant.attacks)
    attacks = [open_attack(label) for label in labels]
    for chosen in attacks:
        if len(settings.attacked) < (shortest := chosen.attack.shortest_window):
            raise InputError(f"{chosen.label} needs a window of at least {shortest} frames")
    return attacks


def _reaching(recipe: TrackerRecipe, has_live_detector: bool) -> tuple[str, ...]:
    reaches = {"features": recipe.needs_features, "boxes": has_live_detector, "control": True}
    return tuple(name for name, entry in ATTACKS.items() if reaches[entry.through])
