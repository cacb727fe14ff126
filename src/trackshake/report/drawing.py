"""Coloured ids and trails on frames."""

import colorsys
from collections import deque

import cv2
import numpy as np

from trackshake.core.arrays import Image, Tracks

TRAIL_FRAMES = 30
GOLDEN_RATIO = 0.618033988749895
FARTHEST_PIXEL = 2**15  # OpenCV draws in 32-bit fixed point


def colour_of(track_id: int) -> tuple[int, int, int]:
    """A bright RGB colour, far from those of the neighbouring ids."""
    red, green, blue = colorsys.hsv_to_rgb(track_id * GOLDEN_RATIO % 1, 0.7, 1)
    return round(255 * red), round(255 * green), round(255 * blue)


class Painter:
    """Draws one recording's frames in order, and remembers the last few for trails."""

    def __init__(self) -> None:
        self._feet: deque[dict[int, tuple[int, int]]] = deque(maxlen=TRAIL_FRAMES)

    def paint(self, frame: Image, tracks: Tracks) -> Image:
        image, line = frame.copy(), max(1, round(max(frame.shape) / 640))
        corners = tracks.xyxy.clip(-FARTHEST_PIXEL, FARTHEST_PIXEL).round().astype(int).tolist()
        boxes = dict(zip(tracks.id.tolist(), corners, strict=True))
        self._feet.append({track: ((box[0] + box[2]) // 2, box[3]) for track, box in boxes.items()})
        for track, (left, top, right, bottom) in boxes.items():
            colour = colour_of(track)
            trail = np.array([feet[track] for feet in self._feet if track in feet], np.int32)
            cv2.polylines(image, [trail], False, colour, line, cv2.LINE_AA)
            cv2.rectangle(image, (left, top), (right, bottom), colour, line)
            _tag(image, str(track), max(left, 0), top, colour, line)
        return image


def _tag(image: Image, text: str, left: int, bottom: int, colour: tuple[int, int, int], line: int) -> None:
    font, scale = cv2.FONT_HERSHEY_SIMPLEX, 0.2 + 0.25 * line
    (width, height), _ = cv2.getTextSize(text, font, scale, line)
    bottom = max(bottom, height + 4 * line)
    cv2.rectangle(
        image, (left, bottom - height - 4 * line), (left + width + 2 * line, bottom), colour, cv2.FILLED
    )
    cv2.putText(image, text, (left + line, bottom - 2 * line), font, scale, (0, 0, 0), line, cv2.LINE_AA)
