"""TraSw's goal for one frame: centre leaping on the boxes, and push-pull on the features."""

from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from trackshake.attacks.base import Scene
from trackshake.attacks.box_goal import MET_SCORE, WantedBoxes
from trackshake.attacks.people import find_again
from trackshake.attacks.solver import Assessment, Gradients
from trackshake.attacks.stand_in import StandIn, advance, predictions
from trackshake.core.arrays import Floats, Ints, Observation
from trackshake.core.geometry import aligned_iou, boxes_at, centre, sides
from trackshake.models.detector import Candidates
from trackshake.models.embedder import Embedder, crop_windows

# The paper's solver moves each wanted centre on by an eighth at these shares of its steps.
LEAP_TIMES = np.array([1, 10, 20, 30, 40, 45, 50, 55]) / 60
LEAPS = len(LEAP_TIMES)
SMOOTHING = 0.9  # of a track's features


class Leaping(WantedBoxes):
    """Rows 0 and 1 of `people` are the first pair, 2 and 3 the second, and so on.

    After the last leap each box lies on the partner's track, which to a tracker is no change at all.
    So iterates are ranked by what the stand-in would make of the next clean frame.
    """

    def __init__(self, scene: Scene, stand_in: StandIn, position: int, people: list[int], steps: int) -> None:
        self._stand_in = stand_in
        self._position = position
        self._people = people
        self._steps = steps
        self._partner = np.arange(len(people)) ^ 1
        self._clean = stand_in.boxes(people, position)
        self._detected = self._clean.copy()
        self._others = stand_in.others(people, position)
        self._destination = centre(predictions(stand_in.tracker, people))[self._partner]
        self._leaps = np.zeros(len(people) // 2, np.int64)
        self._is_open = np.ones(len(self._leaps), bool)
        super().__init__(scene, self._wanted(self._leaps))

    def assess(self, frame: Tensor, step: int, is_last: bool) -> Assessment:
        if self.scene.solver == "paper":
            self._leaps[self._is_open] = (step / self._steps >= LEAP_TIMES).sum()
        elif step == 0:
            self._leaps = self._best_leaps(frame)
        self.boxes = self._wanted(self._leaps)
        return super().assess(frame, step, is_last)

    def shortfall(self, frame: Tensor, candidates: Candidates) -> float:
        found = self.detector.select(candidates)
        rows = find_again(self.boxes[: len(self._people)], found)
        self._detected[rows >= 0] = found.xyxy[rows[rows >= 0]]
        grip = self._grip(frame, found)
        self._is_open = grip > 0
        return float(grip.sum())

    def gradients(self, loss: Tensor, frame: Tensor) -> Gradients:
        embedder = self.scene.perception.embedder
        on_features = [] if embedder is None else self._push_pull(embedder, frame.detach())
        return super().gradients(loss, frame) + on_features

    def _wanted(self, leaps: Ints) -> Floats:
        start = centre(self._clean)
        centres = start + (self._destination - start) * leaps.repeat(2)[:, None] / LEAPS
        return np.concatenate([boxes_at(centres, sides(self._clean)[self._partner]), self._others.xyxy])

    def _best_leaps(self, frame: Tensor) -> Ints:
        """For each pair, the leap that would leave the least grip if the boxes landed as wanted."""
        scores = np.concatenate([np.full(len(self._people), MET_SCORE), self._others.score])
        grips = []
        for leap in range(1, LEAPS + 1):
            boxes = self._wanted(np.full_like(self._leaps, leap))
            landed = Candidates(*map(torch.from_numpy, (boxes, scores, centre(boxes))))
            grips.append(self._grip(frame, self.detector.select(landed)))
        return np.argmin(grips, axis=0) + 1

    def _grip(self, frame: Tensor, found: Observation) -> Floats:
        """How firmly each pair would keep its ids in the next clean frame; 0 if both would change."""
        stand_in, after = self._stand_in, self._position + 1
        trial = stand_in.tracker.copy()
        advance(trial, stand_in.observe(frame, found))
        expected, true = predictions(trial, self._people), stand_in.boxes(self._people, after)
        lead = aligned_iou(expected, true) - aligned_iou(expected, true[self._partner])
        changed = stand_in.rows[after].keys() - stand_in.holding(trial, after)
        # A lead lies within 1 of zero, so a kept id always counts for more than a changed one.
        return np.where(np.isin(self._people, list(changed)), 0, 2 + lead).reshape(-1, 2).sum(axis=1)

    def _push_pull(self, embedder: Embedder, frame: Tensor) -> Gradients:
        """Turn each crop from its own track's look to the partner's. Like the boxes' loss, it is a mean."""
        slopes = (self._looks - self._looks[self._partner]) / len(self.boxes)
        windows = crop_windows(self._detected, frame.shape[1:])
        gradients: Gradients = []
        for start in range(0, len(windows), embedder.batch_size):
            batch = slice(start, start + embedder.batch_size)
            patches = [frame[:, *window].requires_grad_() for window in windows[batch]]
            loss = (embedder.features(patches, rough=self.scene.solver == "fast") * slopes[batch]).sum()
            if loss.requires_grad:
                by_patch = torch.autograd.grad(loss, patches, materialize_grads=True)
                gradients += zip(windows[batch], by_patch, strict=True)
        return gradients

    @cached_property
    def _looks(self) -> Tensor:
        """Each track's smoothed feature when the window opens."""
        history = list(zip(self.scene.clean[: self.scene.window.start], self._stand_in.rows, strict=False))
        looks = []
        for person in self._people:
            past = [np.asarray(seen.feature)[rows[person]] for seen, rows in history if person in rows]
            looks.append(SMOOTHING ** np.arange(len(past)) @ np.nan_to_num(past[::-1]))
        return normalize(torch.from_numpy(np.array(looks, np.float32))).to(self.scene.perception.device)
