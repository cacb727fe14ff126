"""Several embedders as one, so that a perturbation can be made for all of them at once."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from trackshake.models.embedder import Embedder


class Ensemble(Embedder):
    """The members' unit vectors side by side: its cosine distance is the mean of theirs."""

    def __init__(self, members: Sequence[Embedder]) -> None:
        super().__init__(
            " + ".join(member.name for member in members),
            nn.ModuleList(member.network for member in members),
            " + ".join(member.sha256 for member in members),
            members[0].device,
            max(member.crop_size for member in members),
        )
        self._members = members

    @classmethod
    def of(cls, members: Sequence[Embedder]) -> Embedder:
        return members[0] if len(members) == 1 else cls(members)

    def features(self, patches: Sequence[Tensor], *, rough: bool = False) -> Tensor:
        vectors = [member.features(patches, rough=rough) for member in self._members]
        return torch.cat(vectors, 1) / math.sqrt(len(vectors))
