"""Frames as tensors, and the ImageNet standardisation that most networks expect."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from trackshake.core.arrays import Image

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_DEVIATION = (0.229, 0.224, 0.225)


def as_levels(image: Image, device: torch.device) -> Tensor:
    """3 x H x W bytes, stored channels last like the image."""
    return torch.from_numpy(image).to(device).permute(2, 0, 1)


def as_frame(levels: Tensor) -> Tensor:
    """Grey levels as the floats in [0, 1] that models take. The only place that divides by 255."""
    if levels.is_cpu:  # NumPy asks for huge pages; torch's small ones cost more than the division
        return torch.from_numpy(np.divide(levels.numpy(), 255, dtype=np.float32))
    return levels.float() / 255


class Standardise(nn.Module):
    mean: Tensor
    deviation: Tensor

    def __init__(
        self, mean: Sequence[float] = IMAGENET_MEAN, deviation: Sequence[float] = IMAGENET_DEVIATION
    ) -> None:
        super().__init__()
        self.register_buffer("mean", torch.tensor(mean), persistent=False)
        self.register_buffer("deviation", torch.tensor(deviation), persistent=False)

    def forward(self, images: Tensor) -> Tensor:
        # Whole rows at a time: broadcasting over three channels stored last is many times slower.
        pixels = images.movedim(-3, -1)
        width = pixels.shape[-2]
        rows = (pixels.flatten(-2) - self.mean.repeat(width)) / self.deviation.repeat(width)
        return rows.unflatten(-1, (width, 3)).movedim(-1, -3)
