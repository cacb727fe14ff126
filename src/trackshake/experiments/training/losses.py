"""The loss of one random batch, for a detector and for an embedder."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from trackshake.core.arrays import Image
from trackshake.experiments.training.crops import Crops
from trackshake.experiments.training.portraits import Portraits
from trackshake.models.demo import SmallDetector
from trackshake.models.pixels import Standardise, as_frame
from trackshake.models.pyramid import PyramidNetwork
from trackshake.models.tuning import gradient_dtype

TEMPERATURE = 0.05


def detection_loss(
    network: PyramidNetwork | SmallDetector, crops: Crops, batch_size: int, random: np.random.Generator
) -> Tensor:
    images, boxes = zip(*(crops.draw(random) for _ in range(batch_size)), strict=True)
    batch = _batch(images, network)
    with _lower_precision(batch.device):
        maps = network(Standardise().to(batch.device)(batch))
    people = [torch.from_numpy(rows).to(batch) for rows in boxes]
    return network.loss([level.float() for level in maps], (crops.side, crops.side), people)


def identity_loss(
    network: nn.Module, portraits: Portraits, batch_size: int, random: np.random.Generator
) -> Tensor:
    """Contrastive: each view must pick out the same person's other view from the batch."""
    batch = _batch(portraits.draw(random, batch_size // 2), network)
    with _lower_precision(batch.device):
        vectors = network(batch)
    features = functional.normalize(vectors.float())
    likeness = (features @ features.T / TEMPERATURE).fill_diagonal_(-torch.inf)
    return functional.cross_entropy(likeness, torch.arange(len(batch), device=batch.device) ^ 1)


def _batch(images: Sequence[Image], network: nn.Module) -> Tensor:
    device = next(network.parameters()).device
    return as_frame(torch.from_numpy(np.stack(images)).to(device).permute(0, 3, 1, 2))


def _lower_precision(device: torch.device) -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, gradient_dtype(device) == torch.bfloat16)
