"""Goals on a detector's output. Gradients cover the whole frame, as a detector looks far around a box."""

import math
from abc import ABC, abstractmethod

import torch
from torch import Tensor

from trackshake.attacks.base import Scene
from trackshake.attacks.solver import Assessment, Gradients
from trackshake.attacks.wanted import WantedSetLoss, fading
from trackshake.core.arrays import Floats, Observation
from trackshake.core.errors import InputError
from trackshake.core.geometry import match_boxes
from trackshake.models.detector import Candidates, Detector
from trackshake.models.embedder import Window

# A wanted box is there once a detection overlaps it this much, at a score that starts a track in any preset.
MET_OVERLAP, MET_SCORE = 0.8, 0.75


def live_detector(scene: Scene) -> Detector:
    if not isinstance(scene.perception.boxes, Detector):
        raise InputError("an attack on boxes needs a live detector: no perturbation moves stored detections")
    return scene.perception.boxes


def confident(scene: Scene, found: Observation) -> Observation:
    return found[found.score >= scene.perception.confident_score]


def whole(frame: Tensor) -> Window:
    return slice(0, frame.shape[1]), slice(0, frame.shape[2])


class BoxGoal(ABC):
    """`most` is the false-alarm cap: a frame with more confident detections is never the result."""

    def __init__(self, scene: Scene, most: float = math.inf) -> None:
        self.scene = scene
        self.detector = live_detector(scene)
        self.wanted_set_loss = WantedSetLoss.of(self.detector, scene.solver)
        self.most = most
        self._excesses = 0  # recent steps over the cap
        self.by_step: list[float] = []

    @abstractmethod
    def loss(self, candidates: Candidates) -> Tensor:
        """What the solver descends. Never negative."""

    def shortfall(self, frame: Tensor, candidates: Candidates) -> float:
        """What iterates are ranked by. The solver stops at 0."""
        return self.by_step[-1]

    def assess(self, frame: Tensor, step: int, is_last: bool) -> Assessment:
        # Perception computes in float32, so that has the last word on the cap and on stopping.
        rough = self.scene.solver == "fast" and not is_last and math.isinf(self.most)
        leaf = frame.detach().requires_grad_(not is_last)
        candidates = self._candidates(leaf, rough)
        loss = self.loss(candidates)
        self.by_step.append(loss.item())
        if math.isfinite(self.most) and not self.obeys_cap(found := self.detector.select(candidates)):
            pressed = loss + self._pressure(candidates.scores, found)
            return Assessment(math.inf, [] if is_last else self.gradients(pressed, leaf))
        self._excesses = max(0, self._excesses - 1)
        rank = self.shortfall(frame, candidates)
        if rough and rank == 0:
            rank = self.shortfall(frame, self._candidates(frame, rough=False))
        return Assessment(rank, [] if is_last or rank == 0 else self.gradients(loss, leaf))

    def gradients(self, loss: Tensor, frame: Tensor) -> Gradients:
        if not loss.requires_grad:
            return []
        (gradient,) = torch.autograd.grad(loss, frame, allow_unused=True)
        return [] if gradient is None else [(whole(frame), gradient)]

    def outcome(self, frame: Tensor) -> tuple[Observation, float]:
        """What perception detects in a finished frame, and its loss."""
        candidates = self._candidates(frame, rough=False)
        return self.detector.select(candidates), self.loss(candidates).item()

    def obeys_cap(self, found: Observation) -> bool:
        return len(confident(self.scene, found)) <= self.most

    def _pressure(self, scores: Tensor, found: Observation) -> Tensor:
        """Leads back under the cap: the weakest detections are to fade, the harder the longer it takes."""
        self._excesses += 1
        is_surplus = (scores >= self.detector.settings.confident) & (scores <= found.score[int(self.most)])
        return 2 * self._excesses * fading(scores[is_surplus]).mean()

    def _candidates(self, frame: Tensor, rough: bool) -> Candidates:
        with torch.set_grad_enabled(frame.requires_grad):
            found = self.detector.candidates(frame, rough=rough)
            return rows_of(found, (found.boxes.sum(1) + found.points.sum(1) + found.scores).isfinite())


def rows_of(candidates: Candidates, rows: Tensor) -> Candidates:
    return Candidates(candidates.boxes[rows], candidates.scores[rows], candidates.points[rows])


class WantedBoxes(BoxGoal):
    """The detector is to output these boxes and no others."""

    def __init__(self, scene: Scene, boxes: Floats, most: float = math.inf) -> None:
        super().__init__(scene, most)
        self.boxes = boxes

    def loss(self, candidates: Candidates) -> Tensor:
        return self.wanted_set_loss(candidates, self.boxes)

    def shortfall(self, frame: Tensor, candidates: Candidates) -> float:
        is_met = self.scene.solver == "fast" and self._is_met(self.detector.select(candidates))
        return 0 if is_met else super().shortfall(frame, candidates)

    def _is_met(self, found: Observation) -> bool:
        if len(found) != len(self.boxes) or (found.score < MET_SCORE).any():
            return False
        return bool((match_boxes(self.boxes, found.xyxy, MET_OVERLAP) >= 0).all())
