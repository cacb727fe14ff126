"""The control: what a perturbation of the same size does when it has no aim."""

from collections.abc import Iterator
from typing import Literal

import numpy as np

from trackshake.attacks.base import Attack, Scene, SolverName
from trackshake.attacks.log import AttackLog
from trackshake.attacks.people import pair_people
from trackshake.core.arrays import Image
from trackshake.models.embedder import crop_windows


class Noise(Attack):
    # "people" is the region that BankTweak perturbs, "frame" that of the attacks on the detector.
    region: Literal["people", "frame"] = "people"

    def effort(self, solver: SolverName) -> float:
        return 1

    def perturb(self, scene: Scene, log: AttackLog) -> Iterator[Image]:
        random = np.random.default_rng(scene.seed)
        paired = pair_people(scene, "nearest", log)
        if self.region == "frame":
            log.targets = len(scene.clean[scene.window.start])
        for image, people in zip(scene.images, paired, strict=False):
            noisy = image.copy()
            whole = [(slice(None), slice(None))]
            for window in whole if self.region == "frame" else crop_windows(people.xyxy, image.shape[:2]):
                signs = 2 * random.integers(2, size=image[window].shape, dtype=np.int16) - 1
                noisy[window] = (image[window] + signs * scene.eps).clip(0, 255)
            yield noisy
