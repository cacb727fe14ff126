"""The attacks by name. Imports no torch until one is opened."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from trackshake.core.choices import Choice, import_object, look_up

if TYPE_CHECKING:
    from trackshake.attacks.base import Attack


@dataclass(frozen=True)
class Entry:
    summary: str
    loader: str
    # What it works through: a tracker's features, a live detector's boxes, or nothing in particular.
    through: Literal["features", "boxes", "control"]


ATTACKS = {
    "banktweak": Entry(
        "BankTweak: plants features that make two people exchange ids",
        "trackshake.attacks.banktweak:BankTweak",
        "features",
    ),
    "noise": Entry("The control: random noise of the same size", "trackshake.attacks.noise:Noise", "control"),
}


@dataclass(frozen=True)
class ChosenAttack:
    label: str  # as typed
    name: str
    attack: "Attack"

    @property
    def through(self) -> str:
        return ATTACKS[self.name].through


def open_attack(label: str) -> ChosenAttack:
    choice = Choice.parse(label)
    entry = look_up("attack", choice.name, ATTACKS)
    return ChosenAttack(label, choice.name.lower(), import_object(entry.loader).read(label, choice.settings))
