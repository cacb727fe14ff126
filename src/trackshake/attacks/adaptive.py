from collections.abc import Iterator

from trackshake.attacks.base import Attack, Scene, SolverName
from trackshake.attacks.log import AttackLog
from trackshake.core.arrays import Image


class Adaptive(Attack):
    def effort(self, solver: SolverName) -> float:
        return 20

    def perturb(self, scene: Scene, log: AttackLog) -> Iterator[Image]:
        assert scene.victim is not None
        images, made = scene.victim.stock("banktweak")
        log.targets, log.pairs, log.pursuits = made.targets, made.pairs, made.pursuits
        yield from images
