"""A detector of your own: trackshake audit clip.mp4 --detector examples.own_detector:Bright --out runs/own"""

import torch
from torch import nn


class Bright(nn.Module):
    """Finds upright patches of 32 x 64 pixels that are brighter than their surroundings."""

    def forward(self, frames):  # 1 x 3 x H x W, RGB in [0, 1]
        grey = frames.mean(1)
        inner = nn.functional.avg_pool2d(grey, (64, 32), stride=8)[0]
        padded = nn.functional.pad(grey, (8, 8, 8, 8), mode="replicate")
        outer = nn.functional.avg_pool2d(padded, (80, 48), stride=8)[0]
        scores = torch.sigmoid(40 * (inner - outer) - 6)
        rows, columns = (8 * torch.arange(side, device=frames.device) for side in scores.shape)
        corners = torch.cartesian_prod(rows, columns).flip(1)
        boxes = torch.cat([corners, corners + corners.new_tensor([32, 64])], 1)
        # Every box, before any threshold or NMS: attacks need the gradients of weak ones too.
        return boxes, scores.flatten()  # N x 4 (left, top, right, bottom) and N
