"""Daedalus (Wang et al., 2021): boxes so confident and so small that NMS cannot merge them."""

import math
from collections.abc import Iterator
from typing import ClassVar

import torch
from torch import Tensor

from trackshake.attacks.base import Scene
from trackshake.attacks.box_attack import CappedAttack, Painter, Recipe, falling
from trackshake.attacks.box_goal import BoxGoal, confident, rows_of
from trackshake.attacks.log import AttackLog
from trackshake.core.arrays import Floats, Image, Ints
from trackshake.core.geometry import aligned_iou
from trackshake.models.detector import Candidates

# Boxes that overlap less than this are different detections.
APART = 0.5


class Daedalus(CappedAttack):
    fast: ClassVar[Recipe] = Recipe(falling(4, 1, 18), falling(2.5, 1, 7))

    def perturb(self, scene: Scene, log: AttackLog) -> Iterator[Image]:
        painter = Painter(scene, self.recipe(scene.solver), log)
        for index, position in enumerate(scene.window):
            people = confident(scene, scene.clean[position]).xyxy
            most = self.most_detections(len(people))
            goal = _Flood(scene) if math.isinf(most) else _CappedFlood(scene, people, int(most))
            yield painter.paint(index, "flood", goal, len(people) if most > len(people) else 0)[0]


class _Flood(BoxGoal):
    def loss(self, candidates: Candidates) -> Tensor:
        height, width = self.scene.images[0].shape[:2]
        shares = (candidates.boxes[:, 2:] - candidates.boxes[:, :2]).prod(1) / (height * width)
        return ((1 - candidates.scores) ** 2 + shares**2).sum() / max(len(shares), 1)


class _CappedFlood(_Flood):
    """As many false alarms as the cap allows. The people keep their boxes, and all else fades."""

    def __init__(self, scene: Scene, people: Floats, most: int) -> None:
        super().__init__(scene, most)
        self._people = people

    def loss(self, candidates: Candidates) -> Tensor:
        is_alarm = torch.zeros_like(candidates.scores, dtype=torch.bool)
        is_alarm[self._alarms(candidates)] = True
        rest = self.wanted_set_loss(rows_of(candidates, ~is_alarm), self._people)
        return super().loss(rows_of(candidates, is_alarm)) + rest

    def shortfall(self, frame: Tensor, candidates: Candidates) -> float:
        """By the loss, the clean frame could win for its exact boxes. Here the fullest flood does."""
        return self.most - confident(self.scene, self.detector.select(candidates)).score.sum()

    def _alarms(self, candidates: Candidates) -> list[int]:
        """The best candidates that are apart from the people and from each other."""
        boxes = candidates.boxes.detach().cpu().numpy()
        waiting = candidates.scores.argsort(descending=True, stable=True).cpu().numpy()

        def apart_from(box: Floats) -> Ints:
            return waiting[aligned_iou(box, boxes[waiting]) < APART]

        for box in self._people:
            waiting = apart_from(box)
        alarms: list[int] = []
        room = min(self.most, self.detector.settings.max_detections) - len(self._people)
        while len(waiting) and len(alarms) < room:
            alarms.append(int(waiting[0]))
            waiting = waiting[1:]
            waiting = apart_from(boxes[alarms[-1]])
        return alarms
