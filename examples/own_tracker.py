"""A tracker of your own: trackshake audit clip.mp4 --tracker examples.own_tracker:Overlap --out runs/own"""

import numpy as np

from trackshake.core.arrays import Tracks
from trackshake.core.geometry import match_boxes


class Overlap:
    """Gives each box the id of the box that it overlaps in the frame before."""

    def __init__(self, min_iou=0.3, min_score=0.5):
        self.min_iou, self.min_score = min_iou, min_score
        self.xyxy, self.id = np.empty((0, 4)), np.empty(0, int)
        self.next_id = 1

    def update(self, xyxy, score):  # add feature, frame or warp to be handed those too
        rows = np.flatnonzero(score >= self.min_score)
        previous = match_boxes(xyxy[rows], self.xyxy, self.min_iou)
        is_new = previous < 0
        ids = np.empty(len(rows), int)
        ids[~is_new] = self.id[previous[~is_new]]
        ids[is_new] = self.next_id + np.arange(is_new.sum())
        self.next_id += is_new.sum()
        self.xyxy, self.id = xyxy[rows], ids
        return Tracks(self.xyxy, self.id, detection=rows)
