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
    # What it works through: a tracker's features, a live detector's boxes, whatever moves one known tracker,
    # or nothing in particular.
    through: Literal["features", "boxes", "tracker", "control"]


ATTACKS = {
    "banktweak": Entry(
        "BankTweak: plants features that make two people exchange ids",
        "trackshake.attacks.banktweak:BankTweak",
        "features",
    ),
    "adaptive": Entry(
        "The worst case found for one given tracker and defence, by replaying them",
        "trackshake.attacks.adaptive:Adaptive",
        "tracker",
    ),
    "fn": Entry(
        "False negatives: erases every detection",
        "trackshake.attacks.fn:FalseNegatives",
        "boxes",
    ),
    "daedalus": Entry(
        "Daedalus: floods the frame with small boxes that NMS cannot merge",
        "trackshake.attacks.daedalus:Daedalus",
        "boxes",
    ),
    "fnf": Entry(
        "F&F: replaces each detection by four false ones around it",
        "trackshake.attacks.fnf:FalseNegativesAndPositives",
        "boxes",
    ),
    "hijack": Entry(
        "Tracker hijacking: plants a false velocity, then hides the person",
        "trackshake.attacks.hijack:Hijack",
        "boxes",
    ),
    "trasw": Entry(
        "TraSw: draws the boxes of two overlapping people towards each other's tracks",
        "trackshake.attacks.trasw:TraSw",
        "boxes",
    ),
    "noise": Entry("The control: random noise of the same size", "trackshake.attacks.noise:Noise", "control"),
}


@dataclass(frozen=True)
class ChosenAttack:
    label: str  # as typed
    name: str
    attack: Attack


def through(label: str) -> str:
    """What the attack works through. Refuses an unknown name without loading torch."""
    return look_up("attack", Choice.parse(label).name, ATTACKS).through


def open_attack(label: str) -> ChosenAttack:
    choice = Choice.parse(label)
    entry = look_up("attack", choice.name, ATTACKS)
    return ChosenAttack(label, choice.name.lower(), import_object(entry.loader).read(label, choice.settings))
