"""The worst case for one known tracker and defence.

Plans are rehearsed on the victim without pixels. The best is carried out a frame at a time, and planned
anew on what each frame has really achieved. BankTweak's own frames are kept wherever they do more harm.
"""

from collections.abc import Iterator
from typing import ClassVar

import numpy as np
from pydantic import Field

from trackshake.attacks.adaptive.acting import Director
from trackshake.attacks.adaptive.bypass import differentiable
from trackshake.attacks.adaptive.cast import Plan
from trackshake.attacks.adaptive.rehearsal import Rehearsal
from trackshake.attacks.adaptive.scripts import PHASES
from trackshake.attacks.adaptive.search import Search
from trackshake.attacks.base import Attack, Scene, SolverName, Victim
from trackshake.attacks.log import AttackLog, as_pairs
from trackshake.attacks.solver import Schedule
from trackshake.core.arrays import Image
from trackshake.models.detector import Detector

SCHEDULES = {
    "fast": Schedule([*np.linspace(3, 0.3, 12), *np.linspace(0.6, 0.15, 4)], momentum=0.7, tuned_for=4),
    "paper": Schedule([1] * 150),
}
QUICK_TRIALS, SLOW_TRIALS = 600, 150
REPLANNING_SHARE = 0.15
# Pixels are worth solving only for a plan that promises this many more boxes with a wrong id.
LEAST_GAIN = 2


class Adaptive(Attack):
    shortest_window: ClassVar[int] = PHASES

    steps: int | None = Field(None, ge=1, le=10_000)  # a frame, at most
    trials: int | None = Field(None, ge=10, le=100_000)  # rehearsals before the first frame
    draws: int = Field(8, ge=1, le=256)  # of a random defence, in each step
    nudge: bool = True
    # Off, it relies on the defence's own gradient alone. That is how masked gradients are found.
    bypass: bool = True

    def effort(self, solver: SolverName) -> float:
        return self.steps or len(SCHEDULES[solver].sizes)

    def perturb(self, scene: Scene, log: AttackLog) -> Iterator[Image]:
        assert scene.victim is not None
        rehearsal = Rehearsal(scene, scene.victim)
        options = []
        if self.bypass and scene.victim.recipe.needs_features:
            images, stock_log = scene.victim.stock("banktweak")
            numbers = scene.numbers[scene.window.start : scene.window.stop]
            seen = list(map(scene.perception.observe, images, numbers, strict=True))
            options.append((rehearsal.real_harm(seen), images, stock_log))
        own_log = AttackLog(targets=len(rehearsal.cast))
        to_beat = options[0][0] if options else 0
        images = list(self._carry_out(scene, scene.victim, rehearsal, to_beat, own_log))
        options.append((rehearsal.real_harm(rehearsal.done), images, own_log))
        _, images, best = max(options, key=lambda option: (option[0], option[2].had_effect))
        log.targets, log.pairs, log.pursuits = best.targets, best.pairs, best.pursuits
        yield from images

    def _carry_out(
        self, scene: Scene, victim: Victim, rehearsal: Rehearsal, to_beat: float, log: AttackLog
    ) -> Iterator[Image]:
        cast, schedule = rehearsal.cast, SCHEDULES[scene.solver]
        has_looks = victim.recipe.needs_features
        has_nudges = self.nudge and isinstance(scene.perception.boxes, Detector)
        plan: Plan = {}
        trials = self.trials or (QUICK_TRIALS if rehearsal.is_quick else SLOW_TRIALS)
        if not (has_looks or has_nudges):
            log.targets = 0
        elif len(cast) and scene.eps:
            search = Search(rehearsal, has_looks, has_nudges)
            plan, expected = search.improved(plan, trials)
            plan = plan if expected >= to_beat + LEAST_GAIN else {}
        is_random = plan and scene.perception.is_random(scene.images[0], scene.numbers[scene.window.start])
        director = Director(
            rehearsal,
            differentiable(scene.perception, self.bypass),
            schedule.stretched(self.steps) if self.steps else schedule,
            self.draws if is_random else 1,
        )
        paired: list[int] = []
        for index in range(len(scene.window)):
            if index and plan:
                plan, _ = search.improved(plan, round(REPLANNING_SHARE * trials))
            image, pursuits = director.shoot(index, cast.cues(plan, index))
            for cue, pursuit in pursuits:
                if cue.partner != cue.person and not {cue.person, cue.partner} & set(paired):
                    paired += [cue.person, cue.partner]
                pursuit.person = paired.index(cue.person) if cue.person in paired else None
                log.pursuits.append(pursuit)
            yield image
        log.pairs = as_pairs(np.array([cast.box_before(person) for person in paired]).reshape(-1, 4))
