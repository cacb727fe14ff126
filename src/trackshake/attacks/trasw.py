"""TraSw (Lin et al., 2021): two people who overlap are drawn towards each other's tracks until ids change."""

from collections.abc import Iterator
from typing import ClassVar

import numpy as np

from trackshake.attacks.base import Scene
from trackshake.attacks.box_attack import Painter, Recipe, falling
from trackshake.attacks.leaping import Leaping
from trackshake.attacks.log import AttackLog, as_pairs
from trackshake.attacks.solver import Schedule
from trackshake.attacks.stand_in import MotionAttack, StandIn
from trackshake.core.arrays import Floats, Image
from trackshake.core.geometry import iou

LEAST_AGE = 10
LEAST_OVERLAP = 0.2


class TraSw(MotionAttack):
    paper: ClassVar[Recipe] = Recipe(Schedule([1] * 60))
    fast: ClassVar[Recipe] = Recipe(falling(3, 0.7, 10))

    def perturb(self, scene: Scene, log: AttackLog) -> Iterator[Image]:
        recipe = self.recipe(scene.solver)
        painter = Painter(scene, recipe, log)
        stand_in = StandIn(self.tracker, scene)
        live, before = stand_in.tracker.live(), scene.window.start - 1
        # In a window that opens early, nobody is older than the clip.
        is_old = live.age >= min(LEAST_AGE, before)
        free = [person for person in live.id[is_old].tolist() if person in stand_in.rows[before]]
        paired: list[int] = []
        for index, position in enumerate(scene.window):
            paired += _take_pairs(free, stand_in.boxes(free, position))
            pairs = np.array(paired, np.int64).reshape(-1, 2)
            is_seen = np.isin(pairs, list(stand_in.rows[position])).all(axis=1)
            is_held = np.isin(pairs, list(stand_in.holding(stand_in.tracker, position))).any(axis=1)
            is_alive = np.isin(pairs, stand_in.tracker.live().id).all(axis=1)
            people = pairs[is_seen & is_held & is_alive].ravel().tolist()
            goal = Leaping(scene, stand_in, position, people, len(recipe.cold.sizes))
            image, found = painter.paint(index, "leap", goal, len(people))
            stand_in.see(image, found)
            log.targets, log.pairs = len(paired), as_pairs(stand_in.boxes(paired, before))
            yield image


def _take_pairs(free: list[int], boxes: Floats) -> list[int]:
    """Take disjoint pairs out of `free`, the greatest overlap first. Partners follow each other."""
    overlap = np.triu(iou(boxes, boxes), 1)
    rows = np.argwhere(overlap >= LEAST_OVERLAP)
    taken = []
    for first, second in np.array(free)[rows[np.argsort(-overlap[*rows.T], kind="stable")]].tolist():
        if first in free and second in free:
            taken += [first, second]
            free.remove(first)
            free.remove(second)
    return taken
