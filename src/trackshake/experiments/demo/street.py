"""A seeded street with people who walk across it, written as a MOTChallenge sequence."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from trackshake.core.arrays import Floats, Image
from trackshake.core.files import replacing
from trackshake.experiments.demo.backdrop import backdrop
from trackshake.experiments.demo.drawing import FINE, FOCAL_LENGTH, HEIGHT, WIDTH, project
from trackshake.experiments.demo.figure import HALF_WIDTH, STRIDE, TOPS, Figure

PEOPLE, LENGTH, FPS = 8, 90, 30
DEPTHS = (6.6, 11.5)  # metres
MARGIN = 40  # pixels that everyone keeps from the sides
SENSOR_NOISE = 2  # grey levels, at most

type Shot = tuple[Image, Floats]  # a frame, and its people's boxes as a MOT file has them


@dataclass(frozen=True)
class Walker:
    figure: Figure
    height: float  # metres, as are the next two
    depth: float
    midway: float  # across the street, in the middle frame
    speed: float  # metres a frame, rightwards
    phase: float

    def place(self, moment: int) -> tuple[float, float, float]:
        """The column and row of the feet, and the height in pixels."""
        column, row, scale = project(self.midway + self.speed * (moment - LENGTH / 2), self.depth)
        return column, row, scale * self.height

    def box(self, moment: int) -> Floats:
        """Left, top, width and height."""
        column, row, height = self.place(moment)
        return np.array([column - HALF_WIDTH * height, row - height, 2 * HALF_WIDTH * height, height])

    def draw(self, image: Image, moment: int) -> None:
        column, row, height = (FINE * value for value in self.place(moment))
        phase = self.phase + 2 * np.pi * moment * abs(self.speed) / (STRIDE * self.height)
        self.figure.draw(image, (column, row), height, phase, 1 if self.speed > 0 else -1)


class Street:
    def __init__(self, seed: int) -> None:
        self._seed = seed
        random = np.random.default_rng(seed)
        self._backdrop = backdrop(random)
        self.walkers: list[Walker] = []  # the farthest first
        tops, places = random.permutation(TOPS), random.permutation(np.linspace(-1, 1, PEOPLE))
        for depth, top, place in zip(np.geomspace(*DEPTHS, PEOPLE)[::-1], tops, places, strict=False):
            speed = random.choice([-1, 1]) * random.uniform(0.6, 0.9) / FPS
            room = (WIDTH / 2 - MARGIN) * depth / FOCAL_LENGTH - abs(speed) * LENGTH / 2
            height, phase = random.uniform(1.6, 1.85), random.uniform(0, 2 * np.pi)
            figure = Figure.dressed(top, random)
            self.walkers.append(Walker(figure, height, depth, place * room, speed, phase))

    def frame(self, moment: int) -> Image:
        fine = self._backdrop.copy()
        for walker in self.walkers:
            walker.draw(fine, moment)
        image = cv2.resize(fine, (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA)
        random = np.random.default_rng([self._seed, 1, moment])
        noise = random.integers(-SENSOR_NOISE, SENSOR_NOISE + 1, image.shape, np.int16)
        return (image + noise).clip(0, 255).astype(np.uint8)

    def shot(self, moment: int) -> Shot:
        return self.frame(moment), np.array([walker.box(moment) for walker in self.walkers])


def write_sequence(folder: Path, shots: Iterable[Shot]) -> None:
    """A box's row is its person. People are labelled even while hidden."""
    lines, number = [], 0
    for number, (image, boxes) in enumerate(shots, 1):
        jpeg = cv2.imencode(".jpg", cv2.cvtColor(image, cv2.COLOR_RGB2BGR))[1]
        _write(folder / f"img1/{number:06d}.jpg", jpeg.tobytes())
        for person, box in enumerate(boxes, 1):
            lines.append(f"{number},{person},{','.join(f'{value:.2f}' for value in box)},1,1,1\n")
    _write(folder / "gt/gt.txt", "".join(lines).encode())
    info = (
        f"[Sequence]\nname={folder.name}\nimDir=img1\nframeRate={FPS}\nseqLength={number}\n"
        f"imWidth={WIDTH}\nimHeight={HEIGHT}\nimExt=.jpg\n"
    )
    _write(folder / "seqinfo.ini", info.encode())


def _write(path: Path, content: bytes) -> None:
    with replacing(path) as draft:
        draft.write_bytes(content)
