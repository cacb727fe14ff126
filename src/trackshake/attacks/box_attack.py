"""What the attacks on a detector share: their two recipes, and solving one frame after another."""

import math
from dataclasses import dataclass
from typing import ClassVar

from pydantic import Field
from torch import Tensor

from trackshake.attacks.base import Attack, Scene, SolverName
from trackshake.attacks.box_goal import BoxGoal, whole
from trackshake.attacks.log import AttackLog, Pursuit
from trackshake.attacks.solver import Canvas, Schedule, solve
from trackshake.core.arrays import Image, Observation
from trackshake.models.pixels import as_frame, as_levels

PERCEPTIONS_PER_STEP = 2


@dataclass(frozen=True)
class Recipe:
    cold: Schedule  # from the clean frame
    warm: Schedule | None = None  # from the perturbation of the frame before


def falling(first: float, last: float, steps: int) -> Schedule:
    return Schedule([first, last], momentum=0.6, tuned_for=4).stretched(steps)


class BoxAttack(Attack):
    paper: ClassVar[Recipe] = Recipe(Schedule([1] * 30))
    fast: ClassVar[Recipe]

    steps: int | None = Field(None, ge=1, le=10_000)  # a frame, at most

    def effort(self, solver: SolverName) -> float:
        recipe = self.recipe(solver)
        return PERCEPTIONS_PER_STEP * len((recipe.warm or recipe.cold).sizes)

    def recipe(self, solver: SolverName) -> Recipe:
        recipe = self.fast if solver == "fast" else self.paper
        if self.steps is None:
            return recipe
        return Recipe(recipe.cold.stretched(self.steps), recipe.warm and recipe.warm.stretched(self.steps))


class CappedAttack(BoxAttack):
    # The most confident detections that a frame may have, as a multiple of its clean ones.
    cap: float | None = Field(None, ge=1, le=10_000)

    def most_detections(self, clean: int) -> float:
        # Rounding first keeps 1.15 * 100 from falling to 114.
        return math.inf if self.cap is None else math.floor(round(self.cap * clean, 6))


class Painter:
    """Solves the frames of one window, and logs each."""

    def __init__(self, scene: Scene, recipe: Recipe, log: AttackLog) -> None:
        self._scene = scene
        self._recipe = recipe
        self._log = log
        self._last_change: dict[str, Tensor] = {}

    def paint(self, index: int, name: str, goal: BoxGoal, targets: int) -> tuple[Image, Observation]:
        """The window's frame `index` under `goal`, and its detections. Without targets it stays clean."""
        scene, position = self._scene, self._scene.window[index]
        untouched = scene.images[index], scene.clean[position]
        if not targets:
            return untouched
        image = self._solve(scene.images[index], name, goal)
        found, reached = goal.outcome(self._frame(image))
        if not goal.obeys_cap(found):  # no iterate did, not even the one taken over from the frame before
            image, found = untouched
            _, reached = goal.outcome(self._frame(image))
        if self._recipe.warm:
            self._last_change = {name: self._levels(image).short() - self._levels(scene.images[index])}
        self._log.targets = max(self._log.targets, targets)
        by_step = [round(loss, 4) for loss in goal.by_step]
        pursuit = Pursuit(frame=scene.numbers[position], goal=name, by_step=by_step, reached=reached)
        self._log.pursuits.append(pursuit)
        return image, found

    def _frame(self, image: Image) -> Tensor:
        return as_frame(self._levels(image))

    def _solve(self, image: Image, name: str, goal: BoxGoal) -> Image:
        canvas = Canvas(image, self._scene.eps, self._scene.perception.device)
        if self._recipe.warm and name in self._last_change:
            canvas.paint(whole(canvas.frame), self._last_change[name])
            return solve(canvas, goal, self._recipe.warm)
        return solve(canvas, goal, self._recipe.cold)

    def _levels(self, image: Image) -> Tensor:
        return as_levels(image, self._scene.perception.device)
