"""The people whom the victim follows across the window, and the features that each act asks of them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from trackshake.attacks.adaptive.scripts import Act, Role, Script
from trackshake.attacks.base import Scene
from trackshake.core.arrays import Features, Floats, Ints, Tracks

type Plan = dict[tuple[int, ...], Script]  # by one person or a pair; nobody is in two
type Keys = dict[int, Features]  # what each person's key has turned out to be


@dataclass(frozen=True)
class Cue:
    """One person's act in one frame."""

    person: int
    partner: int  # the same person, for one who acts alone
    row: int  # among the frame's clean detections
    act: Act
    role: Role


class Cast:
    def __init__(self, scene: Scene, clean_run: Sequence[Tracks]) -> None:
        self.scene = scene
        window = scene.window
        ids = np.unique(np.concatenate([tracks.id for tracks in clean_run]))
        rows = np.full((len(ids), len(clean_run)), -1)
        for position, tracks in enumerate(clean_run):
            rows[np.searchsorted(ids, tracks.id), position] = tracks.detection
        before, during, after = (part.sum(1) for part in np.split(rows >= 0, [window.start, window.stop], 1))
        # An id that changes in the window costs the shorter of a track's two halves.
        stakes = np.minimum(before, after) * (during > 0)
        self.stakes: Floats = stakes[stakes > 0].astype(np.float64)
        self.rows: Ints = rows[stakes > 0]  # people x positions: the detection, or -1
        self.next_positions = window.stop + (self.rows[:, window.stop :] >= 0).argmax(1)
        self.last_positions = window.start - 1 - (self.rows[:, window.start - 1 :: -1] >= 0).argmax(1)

    def __len__(self) -> int:
        return len(self.stakes)

    def box_before(self, person: int) -> Floats:
        position = self.last_positions[person]
        return self.scene.clean[position].xyxy[self.rows[person, position]]

    def look_after(self, person: int) -> Features:
        return self.feature(self.next_positions[person], self.rows[person, self.next_positions[person]])

    def feature(self, position: int, row: int) -> Features:
        return np.asarray(self.scene.clean[position].feature)[row]

    def cues(self, plan: Plan, index: int) -> list[Cue]:
        """Who acts in the window's frame `index`."""
        rows = self.rows[:, self.scene.window[index]]
        return [
            Cue(person, partner, rows[person], role.acts[index], role)
            for people, script in plan.items()
            for person, partner, role in zip(people, people[::-1], script, strict=True)
            if rows[person] >= 0 and (role.acts[index].look or role.acts[index].nudge)
        ]

    def wanted_look(self, cue: Cue, position: int, keys: Keys) -> Features | None:
        """None where a key is asked for that does not exist yet: any far look will then do."""
        whose = cue.partner if cue.act.look in ("copy", "other key") else cue.person
        target = self.look_after(whose) if cue.act.look in ("self", "copy") else keys.get(whose)
        if target is None:
            return None
        return unit(cue.act.share * target + (1 - cue.act.share) * self.feature(position, cue.row))

    def key_distance(self, cue: Cue) -> float:
        return min(1, cue.role.reach * cue.act.share**2 * self.scene.match_distance)


def unit(vector: Features) -> Features:
    return vector / np.float32(np.sqrt(vector @ vector) + 1e-12)
