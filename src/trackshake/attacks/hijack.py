"""Tracker hijacking (Jia et al., 2020): a misplaced box plants a false velocity, and the track coasts."""

from collections.abc import Iterator
from typing import ClassVar

import numpy as np

from trackshake.attacks.base import Scene
from trackshake.attacks.box_attack import Painter, Recipe, falling
from trackshake.attacks.box_goal import WantedBoxes
from trackshake.attacks.log import AttackLog
from trackshake.attacks.stand_in import MotionAttack, StandIn
from trackshake.core.arrays import Floats, Image
from trackshake.core.geometry import aligned_iou, sides

SHIFTS = np.arange(101) * 0.02  # in widths of the box
MARGIN = 0.1  # of overlap above the stand-in's threshold, as boxes land inexactly
STILL = 0.005  # widths a frame, under which a velocity has no direction worth opposing


class Hijack(MotionAttack):
    fast: ClassVar[Recipe] = Recipe(falling(4, 0.7, 12), falling(3, 1, 5))

    def perturb(self, scene: Scene, log: AttackLog) -> Iterator[Image]:
        painter = Painter(scene, self.recipe(scene.solver), log)
        stand_in = StandIn(self.tracker, scene)
        live = stand_in.tracker.live()
        is_target = live.confirmed & np.isin(live.id, list(stand_in.rows[scene.window.start]))
        threshold = 1 - next(stage.overlap for stage in stand_in.tracker.preset.stages if stage.overlap)
        moved = farthest_match(live.predicted[is_target], live.velocity[is_target], threshold + MARGIN)
        targets = live.id[is_target].tolist()
        for index, position in enumerate(scene.window):
            if index == 0:
                name, hidden, planted = "misplace", targets, moved
            else:  # a person may show again once their track would no longer take them
                holding = stand_in.holding(stand_in.tracker, position)
                name, hidden, planted = "erase", sorted(holding.intersection(targets)), moved[:0]
            goal = WantedBoxes(scene, np.concatenate([planted, stand_in.others(hidden, position).xyxy]))
            image, found = painter.paint(index, name, goal, len(hidden))
            stand_in.see(image, found)
            yield image


def farthest_match(boxes: Floats, velocity: Floats, least_overlap: float) -> Floats:
    """Each box moved against its velocity, or sideways if it is still, as far as `least_overlap` allows."""
    width = sides(boxes)[:, :1]
    speed = np.linalg.norm(velocity, axis=1, keepdims=True)
    heading = np.divide(-velocity, speed, out=np.tile([1.0, 0], (len(boxes), 1)), where=speed > STILL * width)
    places = boxes + SHIFTS[:, None, None] * np.tile(heading * width, 2)
    farthest = (aligned_iou(places[1:], boxes) >= least_overlap).sum(axis=0)
    return places[farthest, np.arange(len(boxes))]
