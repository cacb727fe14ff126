"""A goal on people's features, with the detector in the loop: a crop moved by a pixel is another crop."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from trackshake.attacks.people import find_again
from trackshake.attacks.solver import Assessment, Gradients, overlap
from trackshake.core.arrays import Floats
from trackshake.models.embedder import Embedder, Window, crop_windows, stretch
from trackshake.models.perception import Perception

# A person who is no longer detected costs about as much as one who is not disguised at all.
UNDETECTED_LOSS = 0.3
# From this much shrinking on, resizing to a crop skips pixels.
SKIPS_PIXELS = 1.2


class Wish(Protocol):
    """What is wanted of some people's features."""

    @property
    def goals(self) -> Tensor:
        """One unit vector a person; the log gives the distance to it."""
        ...

    def shortfall(self, features: Tensor, rows: list[int], everyone: Tensor) -> Tensor:
        """For the people `rows`, a loss each that is 0 once the wish is met. `everyone` has no gradient."""
        ...


@dataclass(frozen=True)
class Shortcuts:
    """Where a solver departs from the exact gradient at the exact boxes."""

    undetected_steps: Collection[int] = ()
    # Give each person's gradient the same weight, and spread it over the pixels that resizing skips,
    # so that a large crop keeps its disguise when its box moves.
    even_gradients: bool = False
    # The last stragglers are not worth a detection a step once they fall short by no more than this.
    tolerance: float = 0.0
    # Whether a wish that is met stays so while its crop does. Behind a random defence it may have been luck.
    trusts_met: bool = True


class AppearanceGoal:
    """Only those whose wish is unmet cost a gradient; the others are checked when their crop changes."""

    def __init__(
        self, perception: Perception, number: int, boxes: Floats, wish: Wish, shortcuts: Shortcuts
    ) -> None:
        assert perception.embedder is not None
        self._perception = perception
        self._embedder: Embedder = perception.embedder
        self._number = number
        self._clean_boxes = boxes
        self._wish = wish
        self._shortcuts = shortcuts
        self._boxes = boxes.copy()
        self._windows: list[Window] = []
        self._stepped: list[Window] = []
        self._features = torch.zeros_like(wish.goals)
        self._shortfall = np.ones(len(boxes))
        self.distances: list[Tensor] = []  # a vector per step

    def assess(self, frame: Tensor, step: int, is_last: bool) -> Assessment:
        assessment = self._assess(frame, is_last, is_last or step not in self._shortcuts.undetected_steps)
        if not assessment.gradients and math.isinf(assessment.loss):
            # Every wish is met, but at boxes that may be out of date.
            assessment = self._assess(frame, is_last, detects=True)
        self.distances.append(1 - (self._features * self._wish.goals).sum(1))
        return assessment

    def _assess(self, frame: Tensor, is_last: bool, detects: bool) -> Assessment:
        undetected = self._detect(frame) if detects else 0
        before, self._windows = self._windows, crop_windows(self._boxes, frame.shape[1:])
        in_doubt = [
            row
            for row, window in enumerate(self._windows)
            if self._shortfall[row]
            or not self._shortcuts.trusts_met
            or window != before[row]
            or any(overlap(window, other) for other in self._stepped)
        ]
        gradients = self._measure(frame, in_doubt, with_gradients=not is_last)
        if self._shortfall.max() <= self._shortcuts.tolerance:
            gradients = []
        self._stepped = [window for window, _ in gradients]
        loss = self._shortfall.sum() + UNDETECTED_LOSS * undetected
        return Assessment(loss if detects else math.inf, gradients)

    def _detect(self, frame: Tensor) -> int:
        """Move each box to where the detector now puts it. Returns how many it has lost."""
        found = self._perception.detect(frame, self._number)
        rows = find_again(self._clean_boxes, found)
        self._boxes[rows >= 0] = found.xyxy[rows[rows >= 0]]
        return int((rows < 0).sum())

    def _measure(self, frame: Tensor, people: list[int], with_gradients: bool) -> Gradients:
        gradients: Gradients = []
        for start in range(0, len(people), self._embedder.batch_size):
            rows = people[start : start + self._embedder.batch_size]
            patches = [self._patch(frame, self._windows[row]).requires_grad_(with_gradients) for row in rows]
            with torch.set_grad_enabled(with_gradients):
                features = self._embedder.features(patches, rough=True).nan_to_num(0)
                self._features[rows] = features.detach()
                shortfall = self._wish.shortfall(features, rows, self._features)
                self._shortfall[rows] = shortfall.detach().cpu().numpy()
                if shortfall.requires_grad and self._shortfall[rows].any():
                    slopes = torch.autograd.grad(shortfall.sum(), patches, materialize_grads=True)
                    gradients += [
                        (self._windows[row], self._over_window(slope, self._windows[row]))
                        for row, slope in zip(rows, slopes, strict=True)
                        if self._shortfall[row]
                    ]
        return gradients

    def _patch(self, frame: Tensor, window: Window) -> Tensor:
        patch = frame[:, *window]
        if self._shortcuts.even_gradients and patch.shape[1] > SKIPS_PIXELS * self._embedder.crop_size[0]:
            return stretch(patch, self._embedder.crop_size)[0]
        return patch.detach()

    def _over_window(self, slope: Tensor, window: Window) -> Tensor:
        if not self._shortcuts.even_gradients:
            return slope
        size = tuple(side.stop - side.start for side in window)
        slope = slope / (slope.abs().mean() + torch.finfo(slope.dtype).tiny)
        return slope if slope.shape[1:] == size else stretch(slope, size)[0]
