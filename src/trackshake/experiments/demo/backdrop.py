"""The street without its people: sky, houses, a road, trees and a paved square."""

from itertools import pairwise, product

import numpy as np
from numpy.random import Generator

from trackshake.core.arrays import Floats, Image
from trackshake.experiments.demo.drawing import FINE, HEIGHT, HORIZON, WIDTH, Colour, Pen, fill, project

# Metres from the camera.
HOUSES, FAR_KERB, NEAR_KERB, TREES, NEAREST = 42.0, 32.0, 18.0, 16.8, 5.0
STOREY = 2.5

WALLS = np.array([(226, 190, 150), (204, 134, 112), (236, 220, 190), (160, 184, 180), (222, 168, 140),
                  (178, 188, 208), (232, 204, 130), (190, 196, 164)])  # fmt: skip
AWNINGS = np.array([(176, 70, 66), (58, 112, 104), (62, 88, 136), (206, 146, 62)])
GLASS, TRIM, IRON = (84, 108, 130), (244, 238, 226), (58, 64, 72)


def backdrop(random: Generator) -> Image:
    image = np.empty((FINE * HEIGHT, FINE * WIDTH, 3), np.uint8)
    _sky(image, random)
    _ground(image, random)
    left = random.uniform(-27, -22)
    for wall in random.permutation(np.tile(np.arange(len(WALLS)), 2)):
        left += _house(Pen.standing(image, left, HOUSES), WALLS[wall] + random.normal(0, 5, 3), random)
    for place, across in enumerate(np.arange(-11, 11, 3.4) + random.uniform(0, 3.4)):
        pen = Pen.standing(image, across, TREES)
        _tree(pen, random) if place % 2 else _lamp(pen)
    return image


def _sky(image: Image, random: Generator) -> None:
    share = np.linspace(0, HEIGHT / HORIZON, len(image)).clip(max=1)[:, None, None]
    image[:] = ((1 - share) * (138, 186, 230) + share * (226, 234, 238)).astype(np.uint8)
    for column, row in random.uniform((0, 8), (WIDTH, 40), (4, 2)):
        pen = Pen(image, (FINE * column, FINE * row), FINE)
        for x in range(-24, 25, 12):
            pen.oval((x, random.uniform(0, 5)), random.uniform((12, 4), (20, 8)), (242, 246, 250))


def _ground(image: Image, random: Generator) -> None:
    def patch(left: float, right: float, near: float, far: float, colour: Colour) -> None:
        corners = [(left, near), (right, near), (right, far), (left, far)]
        fill(image, FINE * np.array([project(*corner)[:2] for corner in corners]), colour)

    stone = np.array((206, 196, 180)) + random.normal(0, 8) + random.normal(0, 3, 3)
    patch(-30, 30, NEAREST, HOUSES, 0.9 * stone)
    patch(-30, 30, NEAR_KERB, FAR_KERB, (112, 116, 124))
    for left in np.arange(-15, 15, 3) + random.uniform(0, 3):
        patch(left, left + 1.5, 23, 23.3, (226, 224, 214))
    for left, (near, far) in product(np.arange(-10, 10, 0.9), pairwise(np.linspace(NEAREST, NEAR_KERB, 14))):
        patch(left + 0.015, left + 0.885, near + 0.03, far - 0.03, stone + random.normal(0, 3))
    patch(-30, 30, NEAR_KERB - 0.4, NEAR_KERB, 1.08 * stone)


def _house(pen: Pen, wall: Floats, random: Generator) -> float:
    """Draws a house with a shop, and returns its width."""
    bays, storeys = random.integers(3, 5), random.integers(2, 4)
    width, height = 1.5 * bays + 0.5, STOREY * storeys + 0.7
    roof = [(0, height), (width, height), (width - 0.7, height + 1.1), (0.7, height + 1.1)]
    pen.polygon(roof, 0.3 * wall + (62, 46, 44))
    pen.box(0, 0, width, height, wall)
    pen.box(0, 0, 0.1, height, 0.85 * wall)
    pen.box(0, height - 0.2, width, 0.2, TRIM)
    for bay, storey in product(range(bays), range(1, storeys)):
        left, sill = 0.6 + 1.5 * bay, STOREY * storey + 0.9
        pen.box(left - 0.1, sill - 0.12, 1, 1.5, TRIM)
        pen.box(left, sill, 0.8, 1.28, np.add(GLASS, random.uniform(0, 40)))
        pen.box(left, sill + 0.8, 0.8, 0.02, TRIM)
    awning = AWNINGS[random.integers(len(AWNINGS))]
    pen.box(0.5, 0.5, width - 2.3, 1.7, GLASS)
    pen.box(width - 1.4, 0, 0.9, 2.1, 0.7 * awning)
    for stripe, left in enumerate(np.arange(0.3, width - 1.8, 0.35)):
        pen.box(left, 2, 0.35, 0.65, TRIM if stripe % 2 else awning)
    return float(width)


def _tree(pen: Pen, random: Generator) -> None:
    pen.oval((0, 0), (0.55, 0.08), (128, 116, 98))
    pen.polygon([(-0.09, 0), (0.09, 0), (0.05, 2.8), (-0.05, 2.8)], (104, 80, 62))
    leaves = np.array((84, 132, 78)) + random.normal(0, 6, 3)
    for light, spread, radius in ((0.85, 0.65, 0.5), (1, 0.55, 0.38), (1.18, 0.45, 0.22)):
        for offset in random.uniform(-spread, spread, (10, 2)):
            pen.oval(offset + np.array((1 - light, 2.3 + light)), radius, light * leaves)


def _lamp(pen: Pen) -> None:
    pen.box(-0.06, 0, 0.12, 0.6, IRON)
    pen.box(-0.025, 0, 0.05, 3.1, IRON)
    pen.polygon([(-0.08, 3.1), (0.08, 3.1), (0.14, 3.45), (-0.14, 3.45)], (250, 238, 190))
    pen.polygon([(-0.2, 3.45), (0.2, 3.45), (0, 3.62)], IRON)
