"""Which tracker, behind which defence, meets which attack."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from importlib.metadata import version
from itertools import count

from trackshake.attacks.registry import ATTACKS, ChosenAttack, open_attack, through
from trackshake.core.choices import Choice
from trackshake.core.code import identity_of, package_hash
from trackshake.core.errors import InputError
from trackshake.core.protocols import TrackerRecipe
from trackshake.defences.registry import UNDEFENDED, Defence, open_defence
from trackshake.experiments.results import CLEAN, Results, Subject
from trackshake.experiments.settings import AuditSettings
from trackshake.tracking.outside import OUTSIDE_TRACKERS
from trackshake.tracking.registry import open_tracker

# With no tracker named, an audit is the paper's main experiment, at published settings and at the paper's.
USUAL_TRACKERS = ("deepsort", "strongsort", "motdt", "deepsort-paper", "strongsort-paper", "motdt-paper")
USUAL_ATTACKS = ("banktweak", "noise")


@dataclass(frozen=True)
class Entrant:
    """One tracker behind one defence."""

    choice: object
    undefended: TrackerRecipe
    defence_choice: object
    defence: Defence
    attacks: tuple[str, ...]
    # Taken once: an object's is new each time, and its attacks would be made again for every copy of this.
    tracker_identity: str
    distance_scale: float = 1.0

    @cached_property
    def recipe(self) -> TrackerRecipe:
        return self.defence.around(self.undefended)

    @property
    def subject(self) -> Subject:
        return Subject(self.undefended.label, self.defence.label)

    @property
    def identity(self) -> tuple[str | float, ...]:
        """All that an attack made for this entrant depends on."""
        code = package_hash("tracking", "defences")  # a user's tracker may have the guard inside
        return code, self.tracker_identity, self.defence.identity, self.distance_scale

    def rescaled(self, distance_scale: float) -> Entrant:
        tracker = replace(open_tracker(self.choice, distance_scale), label=self.undefended.label)
        defence = self.defence
        if not defence.changes_perception:
            defence = replace(
                defence, wrap_tracker=open_defence(self.defence_choice, distance_scale).wrap_tracker
            )
        return replace(self, undefended=tracker, defence=defence, distance_scale=distance_scale)

    def with_earlier_attacks(self, earlier: Results | None) -> Entrant:
        """Its rows in the folder are replayed too, since a user's own tracker may have changed."""
        rows = earlier.rows if earlier else []
        met = [row.attack for row in rows if row.subject == self.subject and row.attack != CLEAN]
        return replace(self, attacks=tuple(dict.fromkeys([*met, *self.attacks])))


def line_up(
    trackers: Sequence[object], attacks: Sequence[str], defences: Sequence[object], has_live_detector: bool
) -> list[Entrant]:
    """Each tracker undefended, and then behind each defence."""
    named = tuple(label for label in dict.fromkeys(attacks) if label != CLEAN)
    for label in named:
        if through(label) == "boxes" and not has_live_detector:
            raise InputError(f"{label} attacks the detector, so it cannot change stored detections")
    recipes = [(choice, open_tracker(choice)) for choice in trackers or USUAL_TRACKERS]
    shields = [(choice, open_defence(choice)) for choice in (UNDEFENDED, *defences)]
    entrants = []
    for choice, recipe in _distinct(recipes):
        for defence_choice, defence in _distinct(shields):
            if attacks:
                chosen = named
            elif trackers:
                chosen = _reaching(recipe, has_live_detector)
            else:  # a defence is overrated by attacks that do not know of it
                chosen = USUAL_ATTACKS if defence.label == UNDEFENDED else (*USUAL_ATTACKS, "adaptive")
            entrants.append(Entrant(choice, recipe, defence_choice, defence, chosen, _identity(choice)))
    return entrants


def open_attacks(entrants: Sequence[Entrant], settings: AuditSettings) -> list[ChosenAttack]:
    """Each attack that an entrant meets, once. This imports torch."""
    labels = dict.fromkeys(label for entrant in entrants for label in entrant.attacks)
    attacks = [open_attack(label) for label in labels]
    for chosen in attacks:
        if len(settings.attacked) < (shortest := chosen.attack.shortest_window):
            raise InputError(f"{chosen.label} needs a window of at least {shortest} frames")
    return attacks


def _identity(tracker: object) -> str:
    """An outside package can be upgraded between two runs. Each is installed under the name of its extra."""
    outside = isinstance(tracker, str) and OUTSIDE_TRACKERS.get(Choice.parse(tracker).name.lower())
    return identity_of(tracker) + (version(outside.adapter.extra) if outside else "")


def _distinct[Labelled: (TrackerRecipe, Defence)](
    opened: Sequence[tuple[object, Labelled]],
) -> list[tuple[object, Labelled]]:
    """A name that is typed twice counts once. Objects of the same name are numbered."""
    by_label: dict[str, tuple[object, Labelled]] = {}
    typed = {choice for choice, _ in opened if isinstance(choice, str)}
    for choice, part in opened:
        taken = typed | by_label.keys()
        if part.label in taken and not isinstance(choice, str):
            labels = (f"{part.label}-{number}" for number in count(2))
            part = replace(part, label=next(label for label in labels if label not in taken))
        by_label[part.label] = choice, part
    return list(by_label.values())


def _reaching(recipe: TrackerRecipe, has_live_detector: bool) -> tuple[str, ...]:
    reaches = {"features": recipe.needs_features, "boxes": has_live_detector, "control": True}
    reaches["tracker"] = recipe.needs_features or has_live_detector
    return tuple(name for name, entry in ATTACKS.items() if reaches[entry.through])
