"""The one way from an 8-bit frame to an observation, for clean and perturbed frames alike."""

from dataclasses import dataclass

import torch
from torch import Tensor

from trackshake.core.arrays import BoxTable, Image, Observation
from trackshake.models.detector import Detector, confident_score
from trackshake.models.embedder import Embedder
from trackshake.models.pixels import as_frame, as_levels


@dataclass(frozen=True)
class Perception:
    """Boxes come from a live detector, or from a table that no perturbation can move."""

    boxes: Detector | BoxTable
    embedder: Embedder | None
    device: torch.device

    @property
    def confident_score(self) -> float:
        return confident_score(self.boxes if isinstance(self.boxes, Detector) else None)

    def detect(self, frame: Tensor, number: int) -> Observation:
        if isinstance(self.boxes, Detector):
            return self.boxes.detect(frame)
        rows = self.boxes.between(number, number)
        return Observation(rows.xyxy, rows.score)

    def observe(self, image: Image, number: int) -> Observation:
        frame = as_frame(as_levels(image, self.device))
        found = self.detect(frame, number)
        if self.embedder is None:
            return found
        return Observation(found.xyxy, found.score, self.embedder.embed(frame, found.xyxy))
