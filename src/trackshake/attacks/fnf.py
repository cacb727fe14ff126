"""F&F (Zhou et al., 2023): each detection gives way to four false ones around it.

One of them inherits the id and the others start tracks, one of which the person often continues afterwards.
"""

from collections.abc import Iterator
from typing import ClassVar

import numpy as np
from pydantic import Field

from trackshake.attacks.base import Scene
from trackshake.attacks.box_attack import CappedAttack, Painter, Recipe, falling
from trackshake.attacks.box_goal import WantedBoxes, confident
from trackshake.attacks.log import AttackLog
from trackshake.attacks.people import find_again
from trackshake.core.arrays import Floats, Image
from trackshake.core.geometry import boxes_at, centre, sides

CORNERS = np.array([[-1, -1], [1, -1], [-1, 1], [1, 1]])


class FalseNegativesAndPositives(CappedAttack):
    fast: ClassVar[Recipe] = Recipe(falling(4, 1, 12), falling(3, 1, 8))

    # Both are shares of the true box's width and height.
    shift: float = Field(0.2, gt=0, le=2)
    size: float = Field(0.6, ge=0.01, le=2)

    def perturb(self, scene: Scene, log: AttackLog) -> Iterator[Image]:
        painter = Painter(scene, self.recipe(scene.solver), log)
        targets = np.empty((0, 4))
        for index, position in enumerate(scene.window):
            people = confident(scene, scene.clean[position])
            most = self.most_detections(len(people))
            count = int(min(len(people), (most - len(people)) / (len(CORNERS) - 1)))
            is_new = ~np.isin(np.arange(len(people)), find_again(targets, people))
            targets, others = np.split(people.xyxy[np.lexsort([-people.score, is_new])], [count])
            goal = WantedBoxes(scene, np.concatenate([self.false_boxes(targets), others]), most)
            yield painter.paint(index, "surround", goal, count)[0]

    def false_boxes(self, boxes: Floats) -> Floats:
        middle, size = centre(boxes)[:, None], sides(boxes)[:, None]
        return boxes_at(middle + self.shift * size * CORNERS, self.size * size).reshape(-1, 4)
