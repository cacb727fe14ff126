"""Building blocks that several networks share."""

from collections import OrderedDict

from torch import nn


def named(**layers: nn.Module) -> nn.Sequential:
    """Layers in a row, under the names that a checkpoint knows them by."""
    return nn.Sequential(OrderedDict(layers))
