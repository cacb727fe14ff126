"""A small rendered street, with models that can be fooled within 4 levels.

Each figure has a bright body, which `Spotter` finds, and a faint pattern, which is all that `Cloth` sees.
On the command line they are `scenes:Spotter` and `scenes:Cloth:size=32x32`.
"""

from pathlib import Path
from unittest import mock

import numpy as np
import torch
from torch import nn
from torch.nn import functional

import trackshake
from trackshake.attacks.base import Scene
from trackshake.models.loading import Loader
from trackshake.models.perception import Perception
from trackshake.sources.writing import encode_png, video_writer

CPU = torch.device("cpu")
HEIGHT, WIDTH = 96, 160
BOX = np.array([16, 32])  # width, height
PATTERN = (8, 4)
# Radians a frame. Real people's looks drift, and an exchange lasts only because of that: what is planted
# must be nearer to the next clean frame than the true features from before the window are.
DRIFT = 0.06
DETECTOR, EMBEDDER = "scenes:Spotter", "scenes:Cloth:size=32x32"
# Clips that are as short as BankTweak allows, as options of `audit`.
SHORT = {"clip_length": 16, "window": (6, 10)}


def boxes_at(number, people):
    """Two rows of three figures, which pace to and fro."""
    places = np.array([[8 + 48 * (person % 3), 8 + 48 * (person // 3)] for person in range(people)])
    corners = places.reshape(-1, 2) + np.array([2 * abs(number // 2 % 16 - 8), 0])
    return np.hstack([corners, corners + BOX])


def render(number, people=6):
    rows, columns = np.mgrid[:HEIGHT, :WIDTH]
    ground = 50 + 15 * np.sin(rows / 7) * np.cos(columns / 9)  # something for camera compensation to hold
    image = np.dstack([ground] * 3)
    for person, (left, top, right, bottom) in enumerate(boxes_at(number, people)):
        first, second = np.random.default_rng(person).choice([-2, 2], (2, *PATTERN, 3))
        pattern = np.cos(DRIFT * number) * first + np.sin(DRIFT * number) * second
        colour = np.roll([230, 200, 170], person) - 10 * (person // 3)
        image[top:bottom, left:right] = colour + pattern.repeat(4, 0).repeat(4, 1)
    return (image + np.random.default_rng(number).uniform(-0.5, 1.5, image.shape)).astype(np.uint8)


def write_sequence(folder, length=16, people=6, labelled=True):
    """A MOTChallenge sequence with exact detections in det/det.txt."""
    truth, detections = [], []
    for part in ("img1", "det", *["gt"] * labelled):
        (folder / part).mkdir(parents=True)
    for number in range(1, length + 1):
        (folder / f"img1/{number:06d}.png").write_bytes(encode_png(render(number, people)))
        for person, (left, top, *_) in enumerate(boxes_at(number, people), 1):
            box = f"{left},{top},{BOX[0]},{BOX[1]}"
            truth.append(f"{number},{person},{box},1,1,1\n")
            detections.append(f"{number},-1,{box},0.9\n")
    (folder / "det/det.txt").write_text("".join(detections))
    (folder / "seqinfo.ini").write_text(f"[Sequence]\nframeRate=10\nseqLength={length}\n")
    if labelled:
        (folder / "gt/gt.txt").write_text("".join(truth))
    return folder


def write_video(path, people_by_frame):
    with video_writer(path, (HEIGHT, WIDTH), 10) as write:
        for number, people in enumerate(people_by_frame, 1):
            write(render(number, people))
    return path


def contents(folder):
    """Every file and folder below, to show that nothing was made or changed."""
    return {path: path.is_file() and path.read_bytes() for path in Path(folder).rglob("*")}


def quick_audit(source, **options):
    """BankTweak against `deepsort-paper` on short clips, without the page, which is the slowest part."""
    models = {"embedder": EMBEDDER} | ({} if "detections" in options else {"detector": DETECTOR})
    usual = {"trackers": "deepsort-paper", "attacks": "banktweak", **models, **SHORT}
    with mock.patch.object(trackshake.AuditResult, "write_report"):
        return trackshake.audit(source, **usual | options)


def figures(result):
    """The rows, less what may differ between two equal runs."""
    return [row.model_dump(exclude={"attack_seconds"}) for row in result.rows]


def attack_scene(people=6, embedder=EMBEDDER, **settings):
    """Seven frames as an attack is given them, with the middle five as its window."""
    loader, numbers = Loader(CPU), range(1, 8)
    perception = Perception(loader.detector(DETECTOR), loader.embedder(embedder), CPU)
    images = [render(number, people) for number in numbers]
    clean = list(map(perception.observe, images, numbers, strict=True))
    return Scene(numbers, range(1, 6), images[1:6], clean, perception, **settings)


class Spotter(nn.Module):
    """Scores each place by how bright a figure's box would be there."""

    def forward(self, frames):
        coarse = functional.avg_pool2d(frames.mean(1), 2)
        brightness = functional.avg_pool2d(coarse, (16, 8), stride=(4, 1))[0]
        rows, columns = brightness.shape
        corners = torch.cartesian_prod(8 * torch.arange(rows), 2 * torch.arange(columns)).flip(1)
        boxes = torch.cat([corners, corners + torch.from_numpy(BOX)], 1)
        return boxes, torch.sigmoid(60 * (brightness - 0.71)).flatten()


class Cloth(nn.Module):
    """The pattern of a crop, less its mean colour."""

    def forward(self, crops):
        cells = functional.adaptive_avg_pool2d(crops, PATTERN)
        return (cells - cells.mean((2, 3), keepdim=True)).flatten(1)


class Detached(Cloth):
    def forward(self, crops):
        return super().forward(crops.detach())


class Faint(Cloth):
    """Sees what `Cloth` sees, but passes on only `slope` times its gradient."""

    def __init__(self, slope=0.0):
        super().__init__()
        self.register_buffer("slope", torch.tensor(slope))

    def forward(self, crops):
        return super().forward(crops.detach() + self.slope * (crops - crops.detach()))
