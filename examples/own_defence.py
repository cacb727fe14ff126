"""trackshake audit clip.mp4 --tracker deepsort --defence own_defence:Blur:size=3 --out runs/blur

A defence needs at least one of three methods:
    filter_frame(image, random)   an 8-bit RGB frame in, one of the same shape out
    embed(crops, network)         N x 3 x H x W crops in, N vectors out
    wrap_tracker(tracker)         a tracker in, one with the same `update` out
"""

from torch.nn.functional import avg_pool2d


class Blur:
    def __init__(self, size=3):
        self.size = size

    def embed(self, crops, network):
        return network(avg_pool2d(crops, self.size, stride=1, padding=self.size // 2))
