"""The pixel work of a run, as chores that any machine can do in any order."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from trackshake.core.protocols import USUAL_MATCH_DISTANCE
from trackshake.experiments.calibration import needs_calibration
from trackshake.experiments.footage import Clip
from trackshake.experiments.lineup import Entrant
from trackshake.experiments.models import ModelChoices
from trackshake.experiments.setups import Setup, set_up
from trackshake.experiments.studio import Studio


@dataclass(frozen=True, eq=False)
class Shift:
    """One studio's work for some entrants on some clips."""

    studio: Studio
    entrants: Sequence[Entrant]
    clips: Sequence[Clip]
    models: ModelChoices | None = None  # from which another machine can load the studio's models
    match_distance: float = USUAL_MATCH_DISTANCE  # of the trackers' embedder

    @cached_property
    def setups(self) -> list[Setup]:
        return set_up(self.studio, self.entrants)

    @cached_property
    def needs(self) -> list[Setup]:
        """The setups, after the clean run as the attacker sees it."""
        return [Setup(self.studio.as_attacker(), None, []), *self.setups]

    @property
    def needs_calibration(self) -> bool:
        optics = self.studio.optics, self.studio.attacker
        return any(needs_calibration(each.embedder.name) for each in optics)

    def unattacked(self) -> Self:
        return replace(self, entrants=[replace(entrant, attacks=()) for entrant in self.entrants])

    def without(self, clips: Collection[Clip]) -> Self:
        return replace(self, clips=[clip for clip in self.clips if clip not in clips])

    def calibrated(self) -> Self:
        """With studio and entrants at the distances of their embedders, as the clean clips show them."""
        distance, entrants = self.studio.measure_match_distance(self.clips), self.entrants
        if distance != USUAL_MATCH_DISTANCE:
            entrants = [entrant.rescaled(distance / USUAL_MATCH_DISTANCE) for entrant in entrants]
        studio = self.studio.calibrated(self.clips)
        return replace(self, studio=studio, entrants=entrants, match_distance=distance)


@dataclass(frozen=True, eq=False)
class Chore:
    """One take to be stored."""

    shift: Shift
    place: int  # in the shift's `needs`
    clip: Clip

    @property
    def setup(self) -> Setup:
        return self.shift.needs[self.place]

    @cached_property
    def entry(self) -> str:
        return self.setup.studio.entry(self.clip, self.setup.attack)

    def do(self) -> None:
        cameras = {entrant.recipe.camera for entrant in self.setup.entrants if entrant.recipe.camera}
        self.setup.studio.take(self.clip, self.setup.attack, cameras)


def chores_left(shifts: Iterable[Shift]) -> list[Chore]:
    """Each missing take once, however many shifts want it."""
    chores: dict[str, Chore] = {}
    for shift in shifts:
        for clip in shift.clips:
            for place in range(len(shift.needs)):
                chore = Chore(shift, place, clip)
                rival = chores.get(chore.entry)
                if not (rival and rival.setup.entrants) and not shift.studio.store.has(chore.entry):
                    chores[chore.entry] = chore
    return list(chores.values())
