"""One interface for every detector family: differentiable candidates, then threshold and NMS."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, ClassVar

import torch
from pydantic import BeforeValidator, Field
from torch import Tensor
from torch.nn import functional

from trackshake.core.arrays import Observation
from trackshake.core.choices import look_up
from trackshake.core.errors import InputError
from trackshake.core.settings import Settings
from trackshake.models.request import Size
from trackshake.models.suppression import suppress


def _split_classes(value: Any) -> Any:
    return value.split("+") if isinstance(value, str) else value


class DetectorSettings(Settings):
    weights: Path | None = None
    size: Size | None = None
    classes: Annotated[tuple[str, ...], BeforeValidator(_split_classes)] = ("person",)
    score: float = Field(default=0.1, gt=0, le=1)
    nms: float = Field(default=0.5, gt=0, le=1)
    # From this score on, a detection is paired by attacks and counted in rho_Det.
    confident: float = Field(default=0.4, ge=0, le=1)
    max_detections: int = Field(default=500, ge=1, le=5000)


@dataclass(frozen=True)
class Candidates:
    """Every box before threshold and NMS, in frame pixels. Their number and order may change per call."""

    boxes: Tensor
    scores: Tensor
    points: Tensor  # the place each candidate looks at; no gradient


class Detector(ABC):
    # How many candidates answer for one object. Set predictors have one, and so need no NMS.
    candidates_per_box: ClassVar[int] = 16

    def __init__(self, name: str, settings: DetectorSettings, sha256: str, device: torch.device) -> None:
        self.name = name
        self.settings = settings
        self.sha256 = sha256
        self.device = device

    @abstractmethod
    def candidates(self, frame: Tensor, *, rough: bool = False) -> Candidates:
        """Look at a 3 x H x W frame of RGB in [0, 1], with gradient.

        `rough` allows lower precision, for a solver's gradients. Results are always float32.
        """

    def select(self, candidates: Candidates) -> Observation:
        """The detections among `candidates`, by falling score."""
        boxes, scores = candidates.boxes.detach(), candidates.scores.detach()
        kept = scores >= self.settings.score
        found = Observation(boxes[kept].cpu().double().numpy(), scores[kept].cpu().double().numpy())
        overlap_limit = 1.0 if self.candidates_per_box == 1 else self.settings.nms
        return suppress(found, overlap_limit, self.settings.max_detections)

    def detect(self, frame: Tensor) -> Observation:
        with torch.no_grad():
            return self.select(self.candidates(frame))


def confident_score(detector: Detector | None) -> float:
    """The detector's own setting; for stored detections, the default."""
    return (detector.settings if detector else DetectorSettings()).confident


def class_columns(model: str, wanted: Sequence[str], names: Sequence[str]) -> list[int]:
    """The columns of the `wanted` classes, each a name from `names` or a column number."""
    by_name = {name.lower().replace(" ", "-"): column for column, name in enumerate(names)}
    columns = []
    for name in wanted:
        if not name.isdecimal():
            columns.append(look_up(f"class of {model}", name.strip().replace(" ", "-"), by_name))
        elif int(name) < len(names):
            columns.append(int(name))
        else:
            raise InputError(f"{model} has the classes 0 to {len(names) - 1}, not {name}")
    return columns


def size_for(frame_size: Sequence[int], pixels: int) -> tuple[int, int]:
    """An input of about `pixels` pixels in the frame's shape, in multiples of 32 and never enlarged."""
    height, width = frame_size
    scale = min(1.0, math.sqrt(pixels / (height * width)))
    return max(32, round(height * scale / 32) * 32), max(32, round(width * scale / 32) * 32)


def letterbox(frame: Tensor, size: Sequence[int], fill: float) -> tuple[Tensor, float]:
    """A batch of one: the frame scaled into the top left of `size`, with the scale."""
    height, width = frame.shape[1:]
    scale = min(size[0] / height, size[1] / width)
    inner = max(1, int(height * scale)), max(1, int(width * scale))
    # Indexing the channels-last view keeps that layout, in which resizing is several times faster.
    batch = frame.permute(1, 2, 0)[None].permute(0, 3, 1, 2)
    resized = functional.interpolate(batch, inner, mode="bilinear")
    return functional.pad(resized, (0, size[1] - inner[1], 0, size[0] - inner[0]), value=fill), scale
