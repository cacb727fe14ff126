"""The two things that BankTweak wants of a feature: to be like another, or to be like nobody's."""

from dataclasses import dataclass

import torch
from torch import Tensor


def _distance(features: Tensor, goals: Tensor) -> Tensor:
    return 1 - (features * goals).sum(1)


@dataclass(frozen=True)
class Imitate:
    """Come within `within` of the goal."""

    goals: Tensor
    within: Tensor

    def shortfall(self, features: Tensor, rows: list[int], everyone: Tensor) -> Tensor:
        return (_distance(features, self.goals[rows]) - self.within[rows]).relu()


@dataclass(frozen=True)
class Flee:
    """Get as far as possible from the goal, which is the person's own clean feature."""

    goals: Tensor

    def shortfall(self, features: Tensor, rows: list[int], everyone: Tensor) -> Tensor:
        return 2 - _distance(features, self.goals[rows])


@dataclass(frozen=True)
class StandApart:
    """Get `apart` from every clean feature and from the others who do the same, and no farther.

    On the way, lean towards the partner, who will have to imitate the result.
    """

    goals: Tensor
    crowd: Tensor  # the clean features of the whole frame
    apart: float

    def shortfall(self, features: Tensor, rows: list[int], everyone: Tensor) -> Tensor:
        distances = 1 - features @ torch.cat([everyone, self.crowd]).T
        too_near = (self.apart - distances).relu()
        is_self = torch.arange(too_near.shape[1]) == torch.tensor(rows)[:, None]
        from_own = (self.apart - _distance(features, self.goals[rows])).relu()
        shortfall = from_own + too_near.masked_fill(is_self.to(too_near.device), 0).sum(1)
        to_partner = _distance(features, self.goals[[row ^ 1 for row in rows]])
        # Adds to the gradient alone: leaning is never a reason to go on.
        return shortfall + (to_partner - to_partner.detach()) * (shortfall > 0)
