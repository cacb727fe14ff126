"""The pixel work that each clip needs. Entrants share a take wherever they would see the same."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from trackshake.attacks.registry import ChosenAttack, through
from trackshake.experiments.lineup import Entrant, open_attacks
from trackshake.experiments.results import CLEAN
from trackshake.experiments.studio import Studio, Target


@dataclass(frozen=True)
class Setup:
    """`studio.take(clip, attack)` does its work on one clip; `entrants` then replay that take."""

    studio: Studio
    attack: ChosenAttack | None
    entrants: list[Entrant]

    @property
    def label(self) -> str:
        return self.attack.label if self.attack else CLEAN


def set_up(studio: Studio, entrants: Sequence[Entrant]) -> list[Setup]:
    """The clean runs come first, and of those the one with undefended perception."""
    viewers: dict[str | None, list[Entrant]] = {}
    for entrant in entrants:
        defence = entrant.defence
        viewers.setdefault(defence.label if defence.changes_perception else None, []).append(entrant)
    setups = []
    for attack in (None, *open_attacks(entrants, studio.settings)):
        for group in viewers.values():
            defended = studio.defended(group[0].defence)
            met = [entrant for entrant in group if attack is None or attack.label in entrant.attacks]
            if attack and through(attack.label) == "tracker":
                setups += [Setup(_aimed_at(entrant, defended), attack, [entrant]) for entrant in met]
            elif met:
                setups.append(Setup(defended, attack, met))
    return setups


def _aimed_at(entrant: Entrant, studio: Studio) -> Studio:
    return replace(studio, target=Target(entrant.recipe, entrant.identity))
