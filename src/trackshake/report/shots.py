"""A frame's boxes as seen through a crop, in the units of the SVG that shows them."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from trackshake.core.arrays import BoxTable, Floats, Mask, Observation
from trackshake.core.geometry import centre
from trackshake.report.drawing import colour_of

# Tags and lines have one size in these units, so that they stay legible however tight the crop.
CROP_WIDTH = 160
WHOLE_WIDTH = 320
MARGIN = np.array([1.15, 1.3])  # across and down; ids stand above the boxes
NARROWEST, WIDEST = 0.9, 1.6  # width over height
SMALLEST_SHARE = 0.25  # of the frame's height: a preview bears no closer look


class Rect(NamedTuple):
    x: float
    y: float
    width: float
    height: float


@dataclass(frozen=True)
class View:
    """The part of a frame that a strip shows."""

    crop: Floats  # left, top, right, bottom in frame pixels
    size: tuple[int, int]  # of the frame: height, width
    width: int

    @classmethod
    def whole(cls, size: tuple[int, int]) -> Self:
        return cls(np.array([0.0, 0.0, size[1], size[0]]), size, WHOLE_WIDTH)

    @classmethod
    def around(cls, xyxy: Floats, size: tuple[int, int]) -> Self:
        """Holds all that the frame shows of these boxes, and nothing beyond the frame."""
        frame = np.array(size[::-1])
        low, high = xyxy[:, :2].min(0).clip(0, frame), xyxy[:, 2:].max(0).clip(0, frame)
        width, height = (high - low) * MARGIN
        height = max(height, width / WIDEST, SMALLEST_SHARE * size[0])
        extent = np.minimum([max(width, height * NARROWEST), height], frame)
        corner = ((low + high - extent) / 2).clip(0, frame - extent)
        return cls(np.concatenate([corner, corner + extent]), size, CROP_WIDTH)

    @property
    def scale(self) -> float:
        return self.width / float(self.crop[2] - self.crop[0])

    @property
    def height(self) -> float:
        return self.place(self.crop).height

    @property
    def frame(self) -> Rect:
        return self.place(self.whole(self.size).crop)

    def place(self, box: Floats) -> Rect:
        corner, extent = box[:2] - self.crop[:2], np.maximum(box[2:] - box[:2], 0)
        return Rect(*(np.concatenate([corner, extent]) * self.scale).round(1).tolist())

    def shows(self, xyxy: Floats) -> Mask:
        return np.all((xyxy[:, :2] < self.crop[2:]) & (xyxy[:, 2:] > self.crop[:2]), axis=1)


@dataclass(frozen=True)
class TrackMark:
    id: int
    box: Rect
    is_paired: bool
    is_tagged: bool

    @property
    def colour(self) -> str:
        return css_colour(self.id)


@dataclass(frozen=True)
class Shot:
    """One frame of one run."""

    number: int
    jpeg: bytes | None  # None where footage is left out
    detections: list[tuple[Rect, float]]  # with their scores
    tracks: list[TrackMark]


def css_colour(track_id: int) -> str:
    return f"#{bytes(colour_of(track_id)).hex()}"


def mark_detections(view: View, seen: Observation) -> list[tuple[Rect, float]]:
    shown = seen[view.shows(seen.xyxy)]
    return list(zip(map(view.place, shown.xyxy), shown.score.round(2).tolist(), strict=True))


def mark_tracks(view: View, tracks: BoxTable, paired: Collection[int]) -> list[TrackMark]:
    """The pair comes last, to be drawn on top. A tag at the edge would seem to name a neighbour."""
    shown = tracks[view.shows(tracks.xyxy)]
    is_central = view.shows(np.tile(centre(shown.xyxy), 2)).tolist()
    marks = [
        TrackMark(track, view.place(box), track in paired, central or track in paired)
        for track, box, central in zip(shown.id.tolist(), shown.xyxy, is_central, strict=True)
    ]
    return sorted(marks, key=lambda mark: mark.is_paired)
