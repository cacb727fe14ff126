"""An embedder of your own: trackshake audit clip.mp4 --embedder examples.own_embedder:Bands --out runs/own"""

from torch import nn


class Bands(nn.Module):
    """Describes a person by the colours of eight bands from head to foot."""

    def forward(self, crops):  # N x 3 x 256 x 128, RGB in [0, 1]
        middle = crops[..., 32:96]  # the sides are mostly background
        bands = nn.functional.adaptive_avg_pool2d(middle, (8, 1))
        return bands.flatten(1) - 0.5  # N vectors of any length; they are normalised for you
