"""Non-maximum suppression. In NumPy, because importing torchvision for it would take over a second."""

import numpy as np

from trackshake.core.arrays import Observation
from trackshake.core.geometry import aligned_iou, area


def suppress(found: Observation, overlap_limit: float, most: int) -> Observation:
    """The best `most` boxes by falling score, without those that overlap a better one beyond the limit."""
    found = found[np.flatnonzero(np.isfinite(found.xyxy).all(axis=1))]
    waiting = np.argsort(-found.score, kind="stable")
    waiting = waiting[area(found.xyxy)[waiting] > 0]
    kept: list[int] = []
    while len(waiting) and len(kept) < most:
        best, waiting = waiting[0], waiting[1:]
        kept.append(best)
        waiting = waiting[aligned_iou(found.xyxy[best], found.xyxy[waiting]) <= overlap_limit]
    return found[np.array(kept, np.int64)]
