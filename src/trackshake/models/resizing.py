"""Fitting a frame within bounds, as the detectors that take any input size do."""

from collections.abc import Sequence

from torch import Tensor

from trackshake.models.embedder import stretch


def fitting_scale(frame_size: Sequence[int], bounds: Sequence[int] | None) -> float:
    """The scale that fits a frame within `bounds`; without them, within COCO's 800 by 1333, either way up."""
    if bounds is None:
        return min(800 / min(frame_size), 1333 / max(frame_size))
    return min(bounds[0] / frame_size[0], bounds[1] / frame_size[1])


def fit(frame: Tensor, bounds: Sequence[int] | None) -> Tensor:
    """A channels-last batch of one: the frame at its fitting scale."""
    scale = fitting_scale(frame.shape[1:], bounds)
    return stretch(frame, [max(1, round(side * scale)) for side in frame.shape[1:]])
