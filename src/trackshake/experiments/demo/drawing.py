"""The camera, and drawing in metres."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import ArrayLike

from trackshake.core.arrays import Floats, Image

HEIGHT, WIDTH = 360, 640
FINE = 2  # everything is drawn at this multiple of the frame's size, which smooths its edges
HORIZON, FOCAL_LENGTH = 112, 620  # pixels
CAMERA_HEIGHT = 2.5  # metres

type Colour = Floats | tuple[float, ...] | int


def project(across: float, depth: float) -> tuple[float, float, float]:
    """The column and row of a point on the ground, and the pixels that a metre takes there."""
    scale = FOCAL_LENGTH / depth
    return WIDTH / 2 + across * scale, HORIZON + CAMERA_HEIGHT * scale, scale


@dataclass(frozen=True)
class Pen:
    """Draws on an upright plane. `x` runs rightwards and `y` upwards from the pixel `origin`."""

    image: Image
    origin: tuple[float, float]
    scale: float  # pixels a unit

    @classmethod
    def standing(cls, image: Image, across: float, depth: float) -> Pen:
        column, row, scale = project(across, depth)
        return cls(image, (FINE * column, FINE * row), FINE * scale)

    def polygon(self, points: ArrayLike, colour: Colour) -> None:
        fill(self.image, np.asarray(points) * (self.scale, -self.scale) + self.origin, colour)

    def box(self, left: float, bottom: float, width: float, height: float, colour: Colour) -> None:
        right, top = left + width, bottom + height
        self.polygon([(left, bottom), (right, bottom), (right, top), (left, top)], colour)

    def oval(self, centre: ArrayLike, radii: ArrayLike, colour: Colour) -> None:
        self.polygon(_CIRCLE * np.asarray(radii) + np.asarray(centre), colour)

    def limb(self, start: Floats, end: Floats, radii: tuple[float, float], colour: Colour) -> None:
        """A tapering stroke with round ends."""
        ends = np.vstack([_CIRCLE * radii[0] + start, _CIRCLE * radii[1] + end])
        self.polygon(cv2.convexHull(ends.astype(np.float32))[:, 0], colour)


def fill(image: Image, corners: Floats, colour: Colour) -> None:
    sixteenths = np.round(16 * corners).astype(np.int32)
    cv2.fillPoly(image, [sixteenths], np.atleast_1d(colour).tolist(), shift=4)


_CIRCLE = np.exp(2j * np.pi * np.arange(20) / 20).view(np.float64).reshape(-1, 2)
