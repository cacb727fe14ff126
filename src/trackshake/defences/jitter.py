"""Random crops: a perturbation made for one crop is meant to miss another."""

from collections.abc import Callable

import torch
from pydantic import Field
from torch import Tensor

from trackshake.core.settings import Settings
from trackshake.models.embedder import stretch


class Jitter(Settings):
    trim: float = Field(0.05, gt=0, le=0.4)  # the most that is cut off each side, as a share of the crop

    def embed(self, crops: Tensor, network: Callable[[Tensor], Tensor]) -> Tensor:
        height, width = crops.shape[2:]
        cuts = (torch.rand(len(crops), 4) * self.trim * torch.tensor([height, width] * 2)).round().int()
        trimmed = [
            stretch(crop[:, top : height - bottom, left : width - right], (height, width))
            for crop, (top, left, bottom, right) in zip(crops, cuts.tolist(), strict=True)
        ]
        return network(torch.cat(trimmed))
