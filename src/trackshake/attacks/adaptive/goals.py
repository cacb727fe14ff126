"""The solver's goals for one frame of a plan: looks and nudges, seen through the defence."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from trackshake.attacks.base import Scene
from trackshake.attacks.box_goal import confident, live_detector
from trackshake.attacks.solver import Assessment, Goal, Gradients
from trackshake.attacks.wanted import shape_error
from trackshake.core.arrays import Floats
from trackshake.core.geometry import grown, iou
from trackshake.models.embedder import crop_windows
from trackshake.models.perception import Perception

EXTRA_DRAW = -1  # the step that a goal is told for a further draw of a random defence
MET_OVERLAP = 0.85
SCORE_SLACK = 0.07
MISCOUNT_LOSS = 0.3
SURROUNDINGS = 0.25  # of a box's sides


@dataclass(frozen=True)
class Disguise:
    """Each either comes within `within` of its goal, or moves `reach` away from it and from the crowd."""

    goals: Tensor
    reach: Tensor  # 0 for those who imitate
    crowd: Tensor
    within: float

    def shortfall(self, features: Tensor, rows: list[int], everyone: Tensor) -> Tensor:
        reach, distance = self.reach[rows], 1 - (features * self.goals[rows]).sum(1)
        too_near = (0.8 * reach[:, None] - 1 + features @ self.crowd.T).relu().sum(1)
        return ((distance - reach).abs() - self.within).relu() + too_near


class Nudging:
    """Draws the candidates of some people to wanted boxes and scores. Nobody may appear or vanish."""

    def __init__(self, scene: Scene, position: int, rows: list[int], boxes: Floats, scores: Floats) -> None:
        self._scene = scene
        self._detector = live_detector(scene)
        self._count = len(confident(scene, scene.clean[position]))
        self._clean = scene.clean[position].xyxy
        self._rows, self._boxes, self._scores = rows, boxes, scores
        self._windows = crop_windows(grown(self._clean[rows], SURROUNDINGS), scene.images[0].shape[:2])
        self.shortfalls: list[list[float]] = []  # by step

    def assess(self, frame: Tensor, step: int, is_last: bool) -> Assessment:
        leaf = frame.detach().requires_grad_(not is_last)
        with torch.set_grad_enabled(not is_last):
            candidates = self._detector.candidates(leaf, rough=not is_last)
        found = confident(self._scene, self._detector.select(candidates))
        overlap = iou(self._boxes, found.xyxy)
        shortfall = (MET_OVERLAP - overlap.max(axis=1, initial=0)).clip(0)
        if len(found):
            shortfall += (abs(found.score[overlap.argmax(axis=1)] - self._scores) - SCORE_SLACK).clip(0)
        self.shortfalls.append(shortfall.round(4).tolist())
        rank = shortfall.sum() + MISCOUNT_LOSS * abs(len(found) - self._count)
        unmet = np.flatnonzero(shortfall)
        if is_last or not len(unmet):
            return Assessment(rank, [])
        likely = candidates.scores.topk(min(len(candidates.scores), 50 * len(self._clean))).indices
        loss = self._loss(candidates.boxes[likely], candidates.scores[likely], unmet.tolist())
        return Assessment(rank, self._gradients(loss, leaf, unmet.tolist()))

    def _loss(self, boxes: Tensor, scores: Tensor, people: list[int]) -> Tensor:
        """`scores` fall. A candidate belongs to the clean detection or wanted box that it overlaps most."""
        overlap = iou(self._clean, boxes.detach().cpu().numpy())
        overlap[self._rows] = np.maximum(overlap[self._rows], iou(self._boxes, boxes.detach().cpu().numpy()))
        loss = scores.new_zeros(())
        for person in people:
            nearest = overlap[self._rows[person]]
            own = np.flatnonzero((nearest > 0.3) & (nearest >= overlap.max(axis=0) - 0.1))
            own = own[: self._detector.candidates_per_box]
            if len(own):
                wanted, weight = scores.new_tensor(self._boxes[person])[None], scores[own].detach()
                loss = loss + (weight * shape_error(boxes[own], wanted)).sum() / weight.sum()
                excess = scores[own] - self._scores[person]
                loss = loss + excess.relu().sum() + 2 * (-excess[0]).relu()
        return loss

    def _gradients(self, loss: Tensor, frame: Tensor, people: list[int]) -> Gradients:
        if not loss.requires_grad:
            return []
        (slope,) = torch.autograd.grad(loss, frame, materialize_grads=True)
        parts = [(self._windows[person], slope[:, *self._windows[person]]) for person in people]
        return [(window, part / (part.abs().mean() + torch.finfo(part.dtype).tiny)) for window, part in parts]


@dataclass(frozen=True)
class ThroughDefence:
    """Goals together, judged on what the defence lets through.

    A frame filter is run forwards and taken as the identity backwards. Randomness is averaged over.
    """

    goals: Sequence[Goal]
    perception: Perception
    draws: int

    def assess(self, frame: Tensor, step: int, is_last: bool) -> Assessment:
        first = self._assess(frame, step, is_last)
        more = [] if is_last else [self._assess(frame, EXTRA_DRAW, False) for _ in range(self.draws - 1)]
        gradients = [gradient for draw in (first, *more) for gradient in draw.gradients]
        # Under randomness a low loss is partly luck, so only the iterate at which the solver stops counts.
        return Assessment(math.inf if more and gradients else first.loss, gradients)

    def _assess(self, frame: Tensor, step: int, is_last: bool) -> Assessment:
        if self.perception.filter_frame:
            frame = self.perception.frame_of((frame * 255).round().byte().permute(1, 2, 0).cpu().numpy())
        parts = [goal.assess(frame, step, is_last) for goal in self.goals]
        return Assessment(
            sum(part.loss for part in parts), [each for part in parts for each in part.gradients]
        )
