"""Frames as tensors, and the ImageNet standardisation that most networks expect."""

from collections.abc import Sequence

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
    return levels.to(torch.float32, copy=True).div_(255)


class Standardise(nn.Module):
    mean: Tensor
    deviation: Tensor

    def __init__(
        self, mean: Sequence[float] = IMAGENET_MEAN, deviation: Sequence[float] = IMAGENET_DEVIATION
    ) -> None:
        super().__init__()
        self.register_buffer("mean", torch.tensor(mean).view(3, 1, 1), persistent=False)
        self.register_buffer("deviation", torch.tensor(deviation).view(3, 1, 1), persistent=False)

    def forward(self, images: Tensor) -> Tensor:
        return (images - self.mean) / self.deviation
