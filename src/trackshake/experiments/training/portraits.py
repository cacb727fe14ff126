"""Training examples for an embedder: two views of each of several people, in random light."""

from collections import defaultdict
from collections.abc import Sequence

import cv2
import numpy as np

from trackshake.core.arrays import Image
from trackshake.core.geometry import grown
from trackshake.experiments.training.crops import hidden_share, recolour
from trackshake.experiments.training.halves import Halves
from trackshake.models.embedder import crop_windows

MOST_HIDDEN = 0.5
SLACK = 0.04  # the share of a box by which each of its sides may be off, as a detector's are


class Portraits:
    def __init__(self, sequences: Sequence[Halves], size: tuple[int, int]) -> None:
        self._size = size
        self._people: list[list[Image]] = []  # those of one sequence are neighbours
        for halves in sequences:
            views = defaultdict(list)
            for number, image in zip(halves.first, halves.recording.frames(halves.first), strict=True):
                rows = halves.truth.between(number, number)
                rows = rows[hidden_share(rows.xyxy) <= MOST_HIDDEN]
                windows = crop_windows(grown(rows.xyxy, SLACK), image.shape[:2])
                for person, window in zip(rows.id, windows, strict=True):
                    views[person].append(image[window].copy())
            self._people += [patches for patches in views.values() if len(patches) > 1]

    def draw(self, random: np.random.Generator, people: int) -> list[Image]:
        """Views 0 and 1 show one person, 2 and 3 the next. Many share a street, so that it is no clue."""
        chosen = (random.integers(len(self._people)) + np.arange(people)) % len(self._people)
        return [
            self._varied(self._people[person][view], random)
            for person in chosen
            for view in random.permutation(len(self._people[person]))[:2]
        ]

    def _varied(self, patch: Image, random: np.random.Generator) -> Image:
        (top, left), (bottom, right) = (random.uniform(0, 2 * SLACK, (2, 2)) * patch.shape[:2]).astype(int)
        patch = patch[top : len(patch) - bottom, left : patch.shape[1] - right][:, :: random.choice([1, -1])]
        return recolour(np.asarray(cv2.resize(patch, self._size[::-1]), np.uint8), random)
