"""False negatives (after Lu et al., 2017): the detector is to see nothing."""

from collections.abc import Iterator
from typing import ClassVar

import numpy as np

from trackshake.attacks.base import Scene
from trackshake.attacks.box_attack import BoxAttack, Painter, Recipe, falling
from trackshake.attacks.box_goal import WantedBoxes
from trackshake.attacks.log import AttackLog
from trackshake.core.arrays import Image


class FalseNegatives(BoxAttack):
    fast: ClassVar[Recipe] = Recipe(falling(4, 1, 14), falling(3, 1, 14))

    def perturb(self, scene: Scene, log: AttackLog) -> Iterator[Image]:
        painter = Painter(scene, self.recipe(scene.solver), log)
        for index, position in enumerate(scene.window):
            nothing = WantedBoxes(scene, np.empty((0, 4)))
            yield painter.paint(index, "erase", nothing, len(scene.clean[position]))[0]
