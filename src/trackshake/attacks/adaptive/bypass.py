"""Getting a gradient where a defence's `embed` gives none."""

from collections.abc import Callable
from dataclasses import replace

import torch
from torch import Tensor

from trackshake.core.errors import InputError
from trackshake.models.embedder import Embedder
from trackshake.models.perception import Perception


def differentiable(perception: Perception, bypass: bool) -> Perception:
    """Where a defence passes no gradient to the crops, the bare network's stands in if `bypass` is on."""
    embedder = perception.embedder
    if embedder is None or (defence := embedder.around) is None or _passes_gradient(embedder):
        return perception

    def stand_in(crops: Tensor, network: Callable[[Tensor], Tensor]) -> Tensor:
        defended = defence(crops.detach().clone(), network).detach()
        if not bypass:
            return defended
        bare = network(crops)
        return defended + bare - bare.detach() if bare.shape == defended.shape else defended

    return replace(perception, embedder=replace(embedder, around=stand_in))


def _passes_gradient(embedder: Embedder) -> bool:
    crop = torch.rand(3, *embedder.crop_size, device=embedder.device, requires_grad=True)
    try:
        [feature] = embedder.features([crop])
        if not feature.requires_grad:
            return False
        (slope,) = torch.autograd.grad(feature @ torch.randn_like(feature), crop, materialize_grads=True)
    except InputError, RuntimeError:  # as when it takes the crops to NumPy
        return False
    return bool(slope.isfinite().all() and slope.any())
