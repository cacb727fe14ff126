"""Single boxes."""

from trackshake.tracking.kernels.compiling import kernel
from trackshake.tracking.kernels.records import Box


@kernel
def set_box(box: Box, left: float, top: float, right: float, bottom: float) -> None:
    box.left, box.top, box.right, box.bottom = left, top, right, bottom


@kernel
def copy_box(target: Box, source: Box) -> None:
    target.left, target.top, target.right, target.bottom = (
        source.left,
        source.top,
        source.right,
        source.bottom,
    )


@kernel
def centre(box: Box) -> tuple[float, float]:
    return (box.left + box.right) / 2, (box.top + box.bottom) / 2


@kernel
def iou(first: Box, second: Box, padding: float) -> float:
    """With `padding` added to every width and height, those of the intersection included."""
    width = min(first.right, second.right) - max(first.left, second.left) + padding
    height = min(first.bottom, second.bottom) - max(first.top, second.top) + padding
    if width <= 0 or height <= 0:
        return 0.0
    first_area = (first.right - first.left + padding) * (first.bottom - first.top + padding)
    second_area = (second.right - second.left + padding) * (second.bottom - second.top + padding)
    return width * height / (first_area + second_area - width * height)
