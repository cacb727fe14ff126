"""Boxes to crops to unit appearance vectors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from trackshake.core.arrays import Features, Floats
from trackshake.core.errors import InputError
from trackshake.models.tuning import in_dtype

type Window = tuple[slice, slice]  # rows and columns of a frame

# Bounds the memory of a crowd. On a CPU, small batches also stay in the cache.
CPU_BATCH, GPU_BATCH = 8, 128


def crop_windows(xyxy: Floats, frame_size: Sequence[int]) -> list[Window]:
    """Each box truncated to whole pixels and clipped to the frame; at least the nearest pixel."""
    limit = np.array(frame_size[::-1])
    start = np.clip(xyxy[:, :2], 0, limit - 1).astype(int)
    stop = np.clip(xyxy[:, 2:], start + 1, limit).astype(int)
    corners = np.hstack([start, stop]).tolist()
    return [(slice(top, bottom), slice(left, right)) for left, top, right, bottom in corners]


def stretch(patch: Tensor, size: Sequence[int]) -> Tensor:
    """A C x H x W patch as a channels-last batch of one, resized bilinearly without antialiasing."""
    batch = patch.permute(1, 2, 0)[None].permute(0, 3, 1, 2).contiguous(memory_format=torch.channels_last)
    return functional.interpolate(batch, tuple(size), mode="bilinear")


@dataclass
class Embedder:
    """`network` maps N x 3 x H x W crops of RGB in [0, 1] to N vectors of any length."""

    name: str
    network: nn.Module
    sha256: str
    device: torch.device
    crop_size: tuple[int, int] = (256, 128)
    rough_dtype: torch.dtype = torch.float32
    # A defence: it is given the crops and the network, and answers in the network's place.
    around: Callable[[Tensor, Callable[[Tensor], Tensor]], Tensor] | None = None

    @property
    def batch_size(self) -> int:
        return CPU_BATCH if self.device.type == "cpu" else GPU_BATCH

    @cached_property
    def feature_length(self) -> int:
        with torch.no_grad():
            return self.features([torch.zeros(3, 1, 1, device=self.device)]).shape[1]

    @cached_property
    def _rough_network(self) -> nn.Module:
        return in_dtype(self.network, self.rough_dtype)

    def features(self, patches: Sequence[Tensor], *, rough: bool = False) -> Tensor:
        """Unit vectors of one batch of patches, with gradient. `rough` allows lower precision."""
        crops = torch.cat([stretch(patch, self.crop_size) for patch in patches])
        network = self._roughly if rough else self.network
        vectors = self.around(crops, network) if self.around else network(crops)
        if not isinstance(vectors, Tensor) or vectors.ndim < 2 or len(vectors) != len(crops):
            raise InputError("a defence's `embed` must return a tensor with one vector per crop")
        return functional.normalize(vectors.float().flatten(1))

    def _roughly(self, crops: Tensor) -> Tensor:
        return self._rough_network(crops.to(self.rough_dtype)).float()

    def embed(self, frame: Tensor, xyxy: Floats) -> Features:
        patches = [frame[:, rows, columns] for rows, columns in crop_windows(xyxy, frame.shape[1:])]
        if not patches:
            return np.empty((0, self.feature_length), np.float32)
        with torch.no_grad():
            starts = range(0, len(patches), self.batch_size)
            batches = [self.features(patches[start : start + self.batch_size]) for start in starts]
        return torch.cat(batches).cpu().numpy()
