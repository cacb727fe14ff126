"""Signed-gradient descent on one frame, within an L-infinity budget, in whole grey levels."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from trackshake.core.arrays import Image
from trackshake.models.embedder import Window
from trackshake.models.pixels import as_frame, as_levels

Gradients = list[tuple[Window, Tensor]]


@dataclass(frozen=True)
class Schedule:
    """The size of each step in grey levels, and how much of the last direction is kept."""

    sizes: Sequence[float]
    momentum: float = 0.0
    # The budget that the sizes were tuned for; under another they scale with it. None keeps them fixed.
    tuned_for: int | None = None

    def stretched(self, steps: int) -> Schedule:
        """The same course of sizes over another number of steps."""
        sizes = np.interp(np.linspace(0, 1, steps), np.linspace(0, 1, len(self.sizes)), self.sizes)
        return replace(self, sizes=sizes.tolist())


@dataclass(frozen=True)
class Assessment:
    """An infinite loss keeps this iterate from being the result. No gradients means nothing is left to do."""

    loss: float
    gradients: Gradients


class Goal(Protocol):
    def assess(self, frame: Tensor, step: int, is_last: bool) -> Assessment:
        """Judge the frame as it stands after `step` steps. The last call needs no gradients."""
        ...


class Canvas:
    """A frame under attack. `frame` is always what a model would see if it were saved as 8 bits now."""

    def __init__(self, image: Image, eps: int, device: torch.device) -> None:
        self.eps = eps
        self._clean = as_levels(image, device)
        self.levels = self._clean.clone()
        self.frame = as_frame(self.levels)
        self._delta = torch.zeros_like(self.frame)
        self._velocity = torch.zeros_like(self.frame)

    def paint(self, window: Window, perturbation: Tensor) -> None:
        self._delta[:, *window] = perturbation
        self._project(window)

    def descend(self, gradients: Gradients, size: float, momentum: float) -> None:
        regions = _merged([window for window, _ in gradients])
        for region in regions:
            self._velocity[:, *region].mul_(momentum)
        for window, gradient in gradients:
            self._velocity[:, *window].add_(gradient.nan_to_num(0, 0, 0))
        for region in regions:
            self._delta[:, *region].sub_(self._velocity[:, *region].sign(), alpha=size)
            self._project(region)

    def _project(self, window: Window) -> None:
        delta = self._delta[:, *window].clamp_(-self.eps, self.eps)
        levels = delta.round().add_(self._clean[:, *window]).clamp_(0, 255)
        self.levels[:, *window] = levels
        self.frame[:, *window] = as_frame(levels)


def solve(canvas: Canvas, goal: Goal, schedule: Schedule) -> Image:
    """The iterate of lowest loss; the frame as it started if none had a finite one."""
    best_loss, best = math.inf, canvas.levels.clone()
    scale = canvas.eps / schedule.tuned_for if schedule.tuned_for else 1
    for step in range(len(schedule.sizes) + 1):
        is_last = step == len(schedule.sizes) or canvas.eps == 0
        assessment = goal.assess(canvas.frame, step, is_last)
        if math.isfinite(assessment.loss) and assessment.loss <= best_loss:
            best_loss = assessment.loss
            best.copy_(canvas.levels)
        if is_last or not assessment.gradients:
            break
        canvas.descend(assessment.gradients, scale * schedule.sizes[step], schedule.momentum)
    return np.ascontiguousarray(best.permute(1, 2, 0).cpu().numpy())


def overlap(first: Window, second: Window) -> bool:
    return all(a.start < b.stop and b.start < a.stop for a, b in zip(first, second, strict=True))


def _merged(windows: list[Window]) -> list[Window]:
    """Disjoint windows that cover the given ones, so that no pixel takes a step twice."""
    regions: list[Window] = []
    for window in windows:
        while other := next((region for region in regions if overlap(region, window)), None):
            regions.remove(other)
            rows, columns = (
                slice(min(a.start, b.start), max(a.stop, b.stop)) for a, b in zip(window, other, strict=True)
            )
            window = rows, columns
        regions.append(window)
    return regions
