"""The one way from an 8-bit frame to an observation, for clean and perturbed frames alike."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from trackshake.core.arrays import BoxTable, Image, Observation
from trackshake.core.errors import InputError
from trackshake.models.detector import Detector, confident_score
from trackshake.models.embedder import Embedder
from trackshake.models.pixels import as_frame, as_levels


@contextmanager
def seeded(*seeds: int) -> Iterator[None]:
    """Torch's random numbers follow from `seeds` inside the block, and are untouched outside."""
    with torch.random.fork_rng():
        torch.manual_seed(int(np.random.SeedSequence(seeds).generate_state(1)[0]))
        yield


@dataclass(frozen=True)
class Perception:
    """Boxes come from a live detector, or from a table that no perturbation can move."""

    boxes: Detector | BoxTable
    embedder: Embedder | None
    device: torch.device
    filter_frame: Callable[[Image, np.random.Generator], Image] | None = None  # a defence
    seed: int | None = None  # fixes a defence's randomness in each frame; an attacker never knows it

    @property
    def confident_score(self) -> float:
        return confident_score(self.boxes if isinstance(self.boxes, Detector) else None)

    def detect(self, frame: Tensor, number: int) -> Observation:
        if isinstance(self.boxes, Detector):
            return self.boxes.detect(frame)
        rows = self.boxes.between(number, number)
        return Observation(rows.xyxy, rows.score)

    def observe(self, image: Image, number: int) -> Observation:
        with nullcontext() if self.seed is None else seeded(self.seed, number):
            frame = self.frame_of(image)
            found = self.detect(frame, number)
            if self.embedder is None:
                return found
            return Observation(found.xyxy, found.score, self.embedder.embed(frame, found.xyxy))

    def is_random(self, image: Image, number: int) -> bool:
        """Whether a defence makes something else of the same frame each time."""
        if not (self.filter_frame or (self.embedder and self.embedder.around)):
            return False
        first, second = (replace(self, seed=seed).observe(image, number) for seed in (0, 1))
        features = np.asarray(first.feature), np.asarray(second.feature)
        return len(first) != len(second) or not np.allclose(*features, atol=1e-4)

    def frame_of(self, image: Image) -> Tensor:
        """What the models are shown."""
        if self.filter_frame is not None:
            random = np.random.default_rng(int(torch.randint(2**62, ())))
            filtered = np.ascontiguousarray(self.filter_frame(image.copy(), random))
            if filtered.shape != image.shape or filtered.dtype != np.uint8:
                raise InputError("a defence's `filter_frame` must return an 8-bit image of the same shape")
            image = filtered
        return as_frame(as_levels(image, self.device))
