"""A caller's detections become arrays of the engine's own, so the caller's are never written to."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from trackshake.core.arrays import Features, Floats
from trackshake.core.errors import InputError

MOST_DETECTIONS = 10_000


def unpack(detections: Any, score: Any, feature: Any) -> tuple[Any, Any, Any]:
    """Boxes, scores and features of a `supervision.Detections`. Those passed beside it come first."""
    return (
        detections.xyxy,
        detections.confidence if score is None else score,
        detections.data.get("feature") if feature is None else feature,
    )


def read_boxes(xyxy: Any) -> Floats:
    boxes = _copy("xyxy", xyxy, np.float64)
    if boxes.shape == (0,):
        return boxes.reshape(0, 4)
    if boxes.ndim != 2 or boxes.shape[1] != 4:
        raise InputError(f"xyxy must have the shape (n, 4), not {boxes.shape}")
    if len(boxes) > MOST_DETECTIONS:
        raise InputError(f"{len(boxes)} detections in one frame; the limit is {MOST_DETECTIONS}")
    return boxes


def read_scores(score: Any, count: int) -> Floats:
    if score is None:
        return np.ones(count)
    scores = _copy("score", score, np.float64)
    if scores.shape != (count,):
        raise InputError(f"score must have the shape ({count},), one per box, not {scores.shape}")
    return scores


def read_features(feature: Any, count: int, length: int) -> Features:
    """`length` is that of the features so far, or 0 before the first."""
    if feature is None:
        raise InputError("this tracker matches by appearance and needs a feature for each box")
    features = _copy("feature", feature, np.float32)
    if features.ndim != 2 or len(features) != count or not features.size:
        raise InputError(f"feature must have the shape ({count}, d), a row per box, not {features.shape}")
    if length and features.shape[1] != length:
        raise InputError(f"features have {features.shape[1]} numbers, but earlier ones had {length}")
    return features


def read_warp(warp: Any) -> Floats:
    matrix = _copy("warp", warp, np.float64)
    if matrix.shape != (2, 3):
        raise InputError(f"warp must have the shape (2, 3), not {matrix.shape}")
    if not np.isfinite(matrix).all():
        raise InputError("warp holds a number that is not finite")
    return matrix


def _copy(name: str, values: Any, dtype: type[np.floating[Any]]) -> NDArray[Any]:
    try:
        return np.asarray(values).astype(dtype, order="C")
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} is not an array of numbers: {error}") from None
