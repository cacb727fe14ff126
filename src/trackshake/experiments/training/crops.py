"""Training examples: random square crops of first-half frames, at random scales and colours."""

from collections.abc import Sequence
from functools import lru_cache

import cv2
import numpy as np

from trackshake.core.arrays import Floats, Image
from trackshake.core.errors import InputError
from trackshake.core.geometry import area
from trackshake.experiments.training.halves import Halves
from trackshake.models.pixels import IMAGENET_MEAN
from trackshake.models.resizing import fitting_scale

CACHE_BYTES = 1 << 30
ZOOM = (0.65, 1.6)
STORED_ZOOM = 2  # frames are kept at up to this multiple of the network's scale
MOST_HIDDEN = 0.8  # a person hidden beyond this share cannot be seen, and would teach the network to guess
LEAST_INSIDE = 0.35
LONGEST_GAP = 5  # frames further apart than this no longer look alike
# Below this, a strided convolution meets a map one cell wide, where torch's bfloat16 gradients are garbage.
LEAST_SIDE = 96
_PADDING = tuple(255 * mean for mean in IMAGENET_MEAN)


def _share_within(boxes: Floats, covers: Floats) -> Floats:
    """The share of each box (rows) that lies in each cover (columns)."""
    sides = np.minimum(boxes[:, None, 2:], covers[:, 2:]) - np.maximum(boxes[:, None, :2], covers[:, :2])
    return sides.clip(min=0).prod(2) / area(boxes)[:, None]


def hidden_share(boxes: Floats) -> Floats:
    """How much of each lies behind another person. As in MOTChallenge, whose feet are lower stands nearer."""
    is_nearer = boxes[:, 3] > boxes[:, None, 3]
    return (_share_within(boxes, boxes) * is_nearer).max(1, initial=0)


def visible(boxes: Floats) -> Floats:
    return boxes[hidden_share(boxes) <= MOST_HIDDEN]


def recolour(image: Image, random: np.random.Generator) -> Image:
    """Saturation, contrast, tint and brightness as one affine map of the colours."""
    saturation, contrast = np.exp(random.uniform(-0.4, 0.4, 2))
    mix = (saturation * np.eye(3) + (1 - saturation) / 3) * contrast * random.uniform(0.9, 1.1, (3, 1))
    if random.random() < 0.25:  # clothes come in any colour
        mix = mix[random.permutation(3)]
    lift = np.full((3, 1), 100 * (1 - contrast) + random.uniform(-25, 25))
    return np.asarray(cv2.transform(image, np.hstack([mix, lift])), np.uint8)


class Crops:
    def __init__(self, sequences: Sequence[Halves], bounds: tuple[int, int]) -> None:
        self._frames = [(halves, number) for halves in sequences for number in halves.first]
        if not any(len(halves.people(number)[0]) for halves, number in self._frames):
            names = ", ".join(str(halves.recording.path) for halves in sequences)
            raise InputError(f"{names}: no frame of a first half has a labelled pedestrian")
        # Neighbouring frames are near copies, so a frame counts for the missing ones before it too.
        gaps = np.concatenate([np.diff([0, *halves.first]) for halves in sequences]).clip(max=LONGEST_GAP)
        self._chances = gaps / gaps.sum()
        self._bounds = bounds
        self.side = max(LEAST_SIDE, min(bounds) + -min(bounds) % 32)
        most_bytes = 3 * STORED_ZOOM**2 * bounds[0] * bounds[1]
        self._stored = lru_cache(CACHE_BYTES // most_bytes)(self._read)

    def __len__(self) -> int:
        return len(self._frames)

    def _read(self, index: int) -> tuple[Image, Floats]:
        halves, number = self._frames[index]
        (image,) = halves.recording.frames([number])
        scale = min(1, STORED_ZOOM * fitting_scale(image.shape[:2], self._bounds))
        boxes = visible(np.vstack(halves.people(number)))
        return np.asarray(cv2.resize(image, None, fx=scale, fy=scale), np.uint8), boxes * scale

    def draw(self, random: np.random.Generator) -> tuple[Image, Floats]:
        """A crop and its people. Like the labels, their boxes may reach past its edge."""
        image, boxes = self._stored(int(random.choice(len(self), p=self._chances)))
        zoom = np.exp(random.uniform(*np.log(ZOOM)) + random.uniform(-0.08, 0.08, 2))
        scale = zoom * fitting_scale(image.shape[:2], self._bounds)
        shift = random.random(2) * (self.side - scale * image.shape[1::-1])
        if random.random() < 0.5:
            scale[0], shift[0] = -scale[0], self.side - shift[0]
        # OpenCV maps pixel centres, and boxes count from pixel corners.
        warp = np.column_stack([np.diag(scale), shift + (scale - 1) / 2])
        crop = cv2.warpAffine(image, warp, (self.side, self.side), borderValue=_PADDING)
        boxes = np.sort(boxes.reshape(-1, 2, 2) * scale + shift, axis=1).reshape(-1, 4)
        inside = _share_within(boxes, np.array([[0.0, 0, self.side, self.side]]))[:, 0]
        return recolour(np.asarray(crop, np.uint8), random), boxes[inside >= LEAST_INSIDE]
