"""Box overlap, and matching by it."""

import numpy as np

from trackshake.core.arrays import Floats, Ints

EPS = float(np.finfo(np.float64).eps)


def area(xyxy: Floats) -> Floats:
    return (xyxy[..., 2] - xyxy[..., 0]) * (xyxy[..., 3] - xyxy[..., 1])


def centre(xyxy: Floats) -> Floats:
    return (xyxy[..., :2] + xyxy[..., 2:]) / 2


def sides(xyxy: Floats) -> Floats:
    return xyxy[..., 2:] - xyxy[..., :2]


def boxes_at(centres: Floats, sizes: Floats) -> Floats:
    return np.concatenate([centres - sizes / 2, centres + sizes / 2], axis=-1)


def grown(xyxy: Floats, share: float) -> Floats:
    """With this share of its width and height added on each side."""
    return xyxy + share * np.tile(sides(xyxy), 2) * (-1, -1, 1, 1)


def aligned_iou(first: Floats, second: Floats) -> Floats:
    """IoU of boxes that broadcast against each other. A box without area has IoU 0."""
    width = np.minimum(first[..., 2], second[..., 2]) - np.maximum(first[..., 0], second[..., 0])
    height = np.minimum(first[..., 3], second[..., 3]) - np.maximum(first[..., 1], second[..., 1])
    shared = np.maximum(width, 0) * np.maximum(height, 0)
    union = area(first) + area(second) - shared
    return np.divide(shared, union, out=np.zeros(shared.shape), where=union > EPS)


def iou(first: Floats, second: Floats) -> Floats:
    """IoU of every box of `first` (rows) with every box of `second` (columns)."""
    return aligned_iou(first[:, None], second[None])


def match_boxes(wanted: Floats, found: Floats, min_iou: float, weight: Floats | float = 1.0) -> Ints:
    """For each wanted box, its row of `found` in the assignment of greatest weighted overlap, or -1."""
    from scipy.optimize import linear_sum_assignment  # a quarter of a second that most commands can skip

    overlap = iou(wanted, found)
    overlap[overlap < min_iou] = 0
    rows, columns = linear_sum_assignment(overlap * weight, maximize=True)
    accepted = overlap[rows, columns] > 0
    matches = np.full(len(wanted), -1, np.int64)
    matches[rows[accepted]] = columns[accepted]
    return matches
