"""One person's look, drawn from the side in mid-stride. Lengths are in body heights."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Self

import numpy as np
from numpy.random import Generator

from trackshake.core.arrays import Floats, Image
from trackshake.experiments.demo.drawing import Pen

HALF_WIDTH = 0.21  # of the labelled box, which holds the longest stride
STRIDE = 0.66  # covered by two steps
SHADOW = (0.27, 0.045)  # its radii

SKINS = np.array([(240, 200, 172), (218, 168, 130), (172, 120, 86), (118, 80, 58)])
HAIRS = np.array([(42, 36, 36), (92, 62, 42), (190, 150, 86), (150, 78, 46), (176, 174, 172)])
TOPS = np.array([(186, 74, 66), (66, 106, 164), (72, 132, 102), (218, 168, 72), (126, 92, 146),
                 (222, 218, 208), (70, 76, 90), (210, 126, 84), (76, 148, 160), (204, 134, 150)])  # fmt: skip
TROUSERS = np.array([(58, 76, 114), (56, 58, 66), (140, 122, 94), (98, 124, 156), (92, 96, 78)])
SHOES = np.array([(44, 42, 44), (96, 64, 44), (232, 230, 224)])


class Part(IntEnum):
    NOTHING, SKIN, HAIR, TOP, SLEEVE, FAR_SLEEVE, LEG, FAR_LEG, SHOE, BAG = range(10)


@dataclass(frozen=True)
class Figure:
    colours: Floats  # a row per part
    weaves: Floats  # of the top and the trousers: two wave numbers, the strength of each, in grey levels
    girth: float
    hem: float
    has_long_hair: bool
    has_short_sleeves: bool
    has_bag: bool

    @classmethod
    def dressed(cls, top: Floats, random: Generator) -> Self:
        skin, hair, legs, shoe, bag = (
            random.choice(palette) + random.normal(0, 4, 3)
            for palette in (SKINS, HAIRS, TROUSERS, SHOES, 0.7 * TOPS)
        )
        top = top + random.normal(0, 4, 3)
        colours = np.array([0 * top, skin, hair, top, 0.88 * top, 0.72 * top, legs, 0.78 * legs, shoe, bag])
        waves = 2 * np.pi / random.uniform(0.03, 0.07, 2) * np.exp(1j * random.uniform(0, np.pi, 2))
        weaves = np.column_stack([waves.real, waves.imag, random.uniform(3, 7, 2), random.uniform(0, 5, 2)])
        traits = (random.random(3) < (0.45, 0.3, 0.35)).tolist()
        return cls(
            colours, weaves, random.uniform(0.075, 0.095), float(random.choice([0.5, 0.47, 0.36])), *traits
        )

    def draw(self, image: Image, feet: tuple[float, float], height: float, phase: float, facing: int) -> None:
        """Paint the figure and its shadow. `feet` and `height` are in the image's pixels."""
        corners = np.array([(-0.3, -1.03), (0.3, 0.06)]) * height + feet
        (left, top), (right, bottom) = corners.astype(int).clip(0, image.shape[1::-1])
        patch = image[top:bottom, left:right]
        if not patch.size:
            return
        x = ((np.arange(left, right) - feet[0]) * facing / height).astype(np.float32)
        y = ((feet[1] - np.arange(top, bottom)) / height).astype(np.float32)[:, None]
        parts = np.zeros(patch.shape[:2], np.uint8)
        origin = feet[0] - left if facing > 0 else right - 1 - feet[0]
        self._pose(Pen(parts, (origin, feet[1] - top), height), phase)
        parts = parts[:, ::facing]

        light = np.broadcast_to(-70 * facing * x, parts.shape).copy()  # the sun stands to the left
        for (first, last), (kx, ky, along, across) in zip(_GARMENTS, self.weaves.tolist(), strict=True):
            weave = along * np.sin(kx * x + ky * y) + across * np.sin(ky * x - kx * y)
            light += weave * ((first <= parts) & (parts <= last))
        ground = slice(np.count_nonzero(y > SHADOW[1]), None)
        shade = 1 - 0.5 * (1 - (x / SHADOW[0]) ** 2 - (y[ground] / SHADOW[1]) ** 2).clip(0, 0.5)
        patch[ground] = patch[ground] * shade[..., None]
        rows, columns = np.nonzero(parts)
        body = self.colours.take(parts[rows, columns], 0) + light[rows, columns, None]
        patch[rows, columns] = body.clip(0, 255)

    def _pose(self, pen: Pen, phase: float) -> None:
        hip = np.array((0, 0.495 + 0.008 * np.cos(2 * phase)))
        shoulder, head = hip + np.array((0.005, 0.275)), hip + np.array((0.016, 0.425))
        self._arm(pen, shoulder, phase, Part.FAR_SLEEVE)
        _leg(pen, hip, phase + np.pi, Part.FAR_LEG)
        _leg(pen, hip, phase, Part.LEG)
        if self.has_bag:
            pen.limb(shoulder - (0.095, 0.03), shoulder - (0.105, 0.14), (0.048, 0.055), Part.BAG)
        pen.limb(shoulder, head, (0.026, 0.024), Part.SKIN)
        pen.oval(shoulder - (0, 0.02), (self.girth, 0.075), Part.TOP)
        flare = self.girth - 0.008 + 0.25 * (0.5 - self.hem)
        side = np.array([(self.girth, shoulder[1] - 0.02), (self.girth - 0.01, 0.58), (flare, self.hem)])
        pen.polygon(np.vstack([side, side[::-1] * (-1, 1)]), Part.TOP)
        if self.has_long_hair:
            pen.limb(head - (0.018, 0), head - (0.04, 0.09), (0.05, 0.036), Part.HAIR)
        pen.oval(head + np.array((-0.006, 0.012)), (0.062, 0.062), Part.HAIR)
        pen.oval(head + np.array((0.016, -0.014)), (0.044, 0.054), Part.SKIN)
        pen.oval(head + np.array((0.012, 0.042)), (0.048, 0.024), Part.HAIR)
        pen.oval(head + np.array((0.037, -0.002)), 0.004, Part.HAIR)
        self._arm(pen, shoulder, phase + np.pi, Part.SLEEVE)

    def _arm(self, pen: Pen, shoulder: Floats, phase: float, sleeve: Part) -> None:
        swing = 0.38 * np.sin(phase)
        elbow = _hanging(shoulder, 0.16, swing - 0.05)
        wrist = _hanging(elbow, 0.135, 1.3 * swing + 0.3)
        pen.oval(wrist - (0, 0.014), 0.022, Part.SKIN)
        pen.limb(elbow, wrist, (0.025, 0.019), Part.SKIN if self.has_short_sleeves else sleeve)
        pen.limb(shoulder, elbow, (0.036, 0.028), sleeve)


_GARMENTS = ((Part.TOP, Part.FAR_SLEEVE), (Part.LEG, Part.FAR_LEG))


def _leg(pen: Pen, hip: Floats, phase: float, part: Part) -> None:
    swing = 0.33 * np.sin(phase) + 0.08
    shin = swing - 0.08 - 0.7 * max(0, np.cos(phase + 0.5)) ** 2  # the knee bends as the leg comes forward
    knee = _hanging(hip, 0.24, swing)
    ankle = _hanging(knee, 0.225, shin)
    pen.limb(
        ankle - (0, 0.012), _hanging(ankle - (0, 0.02), 0.055, 0.6 * shin + 1.55), (0.024, 0.016), Part.SHOE
    )
    pen.limb(hip, knee, (0.06, 0.04), part)
    pen.limb(knee, ankle + np.array((0, 0.016)), (0.04, 0.027), part)


def _hanging(joint: Floats, length: float, angle: float) -> Floats:
    return joint + length * np.array((np.sin(angle), -np.cos(angle)))
