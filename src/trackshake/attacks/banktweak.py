"""BankTweak: five frames that plant features in a tracker's banks, so that two people exchange ids.

For a pair a and b with clean features A and B:

    phase   a shows           b shows           the banks gain
    0       X, like nobody    Y, like nobody    a: X, b: Y           (matched by overlap)
    1       B                 Y                 a: a copy of B       (Y holds b to its track)
    2       X                 A                 b: a copy of A
    3       Y                 itself            a: the true B        (the ids are exchanged)
    4       itself            X                 b: the true A

Phases 0 to 2 are the paper's Step 1, the others its Step 2.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
import torch
from pydantic import Field
from torch import Tensor
from torch.nn.functional import normalize

from trackshake.attacks.appearance import AppearanceGoal, Shortcuts, Wish
from trackshake.attacks.base import Attack, Scene, SolverName
from trackshake.attacks.log import AttackLog, Pursuit
from trackshake.attacks.people import Pairing, find_again, pair_people
from trackshake.attacks.solver import Canvas, Schedule, solve
from trackshake.attacks.wishes import Flee, Imitate, StandApart
from trackshake.core.arrays import Image, Observation
from trackshake.models.embedder import crop_windows, stretch
from trackshake.models.pixels import as_frame, as_levels

PHASES = 5
STEP_ONE_PHASES = 3

# What the one who acts and the other one show in phases 1 to 4. Person a acts in the odd phases.
ROLES = {1: ("copy", "own key"), 2: ("copy", "own key"), 3: ("other key", "self"), 4: ("other key", "self")}
# The direct way has this one phase.
DIRECT = PHASES
ROLES[DIRECT] = ("copy", "copy")

# Distances that are near or far enough for the fast solver, in units of the matching threshold.
APART = 1.75
WITHIN = {"copy": 0.45, "own key": 0.25, "other key": 0.3, "self": 0.075}
# Distances are quadratic, so leaning this little towards a planted copy makes up for most of its error.
LEAN_TO_COPY = 0.4


@dataclass(frozen=True)
class Recipe:
    first_phase: Schedule
    later_phases: Schedule
    shortcuts: Shortcuts
    # Stop each person at a margin, start from earlier frames, and plant the look of the next clean frame.
    refined: bool


RECIPES = {
    "paper": Recipe(Schedule([1] * 10), Schedule([1] * 150), Shortcuts(), refined=False),
    "fast": Recipe(
        Schedule([2, 2, 1.5, 1, 1, 0.5], momentum=0.7, tuned_for=4),
        # The second descent is for those whose box moved when the steps were already small.
        Schedule([*np.linspace(3, 0.3, 14), *np.linspace(1, 0.15, 12)], momentum=0.7, tuned_for=4),
        Shortcuts(undetected_steps={0, 1, 3, 4, 6, 8}, even_gradients=True, tolerance=0.025),
        refined=True,
    ),
}


class BankTweak(Attack):
    shortest_window: ClassVar[int] = PHASES

    pairing: Pairing = "nearest"
    step2: bool = True
    direct: bool = False  # the paper's counter-example: each shows the other's look at once, in every frame
    steps: int | None = Field(None, ge=1, le=10_000)  # a frame, after the first phase

    def effort(self, solver: SolverName) -> float:
        return len(self._recipe(solver).later_phases.sizes) * (0.8 if self.step2 else 0.4)

    def perturb(self, scene: Scene, log: AttackLog) -> Iterator[Image]:
        people = pair_people(scene, self.pairing, log)
        if not log.pairs:
            yield from scene.images
            return
        exchange = _Exchange(scene, people, self._recipe(scene.solver), log)
        for index, image in enumerate(scene.images):
            phase = index * PHASES // len(scene.window)  # a longer window repeats each phase
            is_played = self.step2 or phase < STEP_ONE_PHASES
            yield exchange.play(index, DIRECT if self.direct else phase) if is_played else image

    def _recipe(self, solver: SolverName) -> Recipe:
        recipe = RECIPES[solver]
        if self.steps is None:
            return recipe
        return replace(recipe, later_phases=recipe.later_phases.stretched(self.steps))


class _Exchange:
    """All pairs of one clip, and what their finished frames have really shown so far."""

    def __init__(self, scene: Scene, people: list[Observation], recipe: Recipe, log: AttackLog) -> None:
        self._scene = scene
        self._people = people
        self._recipe = recipe
        self._log = log
        self._device = scene.perception.device
        self._random = torch.Generator().manual_seed(scene.seed)
        self._keys = self._features(people[0]).clone()  # X and Y
        self._copies = self._features(people[-1]).clone()  # of each person, as the partner showed it
        self._key_patterns: dict[int, Tensor] = {}

    def play(self, index: int, phase: int) -> Image:
        scene, recipe = self._scene, self._recipe
        number = scene.numbers[scene.window[index]]
        roles = self._roles(phase)
        boxes = self._people[index].xyxy[list(roles)]
        wish = self._first_wish(index) if phase == 0 else self._imitation(index, roles)
        goal = AppearanceGoal(scene.perception, number, boxes, wish, recipe.shortcuts)
        canvas = self._primed_canvas(index, roles)
        image = solve(canvas, goal, recipe.later_phases if phase else recipe.first_phase)

        shown = self._remember(index, image, number, roles)
        by_step = torch.stack(goal.distances, 1).double().round(decimals=4).tolist()
        for row, (person, role) in enumerate(roles.items()):
            reached = 1 - float(shown[person] @ wish.goals[row]) if person in shown else None
            pursuit = Pursuit(frame=number, goal=role, person=person, by_step=by_step[row], reached=reached)
            self._log.pursuits.append(pursuit)
        return image

    def _roles(self, phase: int) -> dict[int, str]:
        everyone = range(len(self._keys))
        if phase == 0:
            return dict.fromkeys(everyone, "new key")
        roles = {person: ROLES[phase][(person + phase + 1) % 2] for person in everyone}
        return {person: role for person, role in roles.items() if self._recipe.refined or role != "self"}

    def _first_wish(self, index: int) -> Wish:
        own = self._features(self._people[index])
        if not self._recipe.refined:
            return Flee(own)
        crowd = self._features(self._scene.clean[self._scene.window[index]])
        return StandApart(own, crowd, APART * self._scene.match_distance)

    def _imitation(self, index: int, roles: dict[int, str]) -> Wish:
        # Old true features stay in the banks. What is planted outbids them only if it is nearer to what
        # the tracker sees next, so the refined recipe plants the first clean frame after the window.
        true = self._features(self._people[-1 if self._recipe.refined else index])
        partner = [person ^ 1 for person in range(len(true))]
        options = {
            "copy": true[partner],
            "own key": self._keys,
            "other key": self._keys[partner],
            "self": normalize(true + LEAN_TO_COPY * self._copies),
        }
        goals = torch.stack([options[role][person] for person, role in roles.items()])
        unit = self._scene.match_distance if self._recipe.refined else 0
        return Imitate(goals, goals.new_tensor([WITHIN[role] * unit for role in roles.values()]))

    def _primed_canvas(self, index: int, roles: dict[int, str]) -> Canvas:
        image = self._scene.images[index]
        canvas = Canvas(image, self._scene.eps, self._device)
        windows = crop_windows(self._people[index].xyxy, image.shape[:2])
        for person, role in roles.items():
            size = image[windows[person]].shape[:2]
            if role == "new key":  # at the clean crop, the distance from itself has no gradient
                noise = (torch.rand(3, *size, generator=self._random) - 0.5) * canvas.eps
                canvas.paint(windows[person], noise.to(self._device))
            elif role == "own key" and self._recipe.refined and person in self._key_patterns:
                canvas.paint(windows[person], stretch(self._key_patterns[person], size)[0])
        return canvas

    def _remember(self, index: int, image: Image, number: int, roles: dict[int, str]) -> dict[int, Tensor]:
        """Perceive the finished frame, since later goals are what the tracker got, not what was meant."""
        perception = self._scene.perception
        assert perception.embedder is not None
        frame = as_frame(as_levels(image, self._device))
        found = perception.detect(frame, number)
        rows = find_again(self._people[index].xyxy[list(roles)], found)
        seen = [person for person, row in zip(roles, rows, strict=True) if row >= 0]
        boxes = found.xyxy[rows[rows >= 0]]
        features = torch.from_numpy(perception.embedder.embed(frame, boxes)).to(self._device)
        for person, feature, window in zip(seen, features, crop_windows(boxes, image.shape[:2]), strict=True):
            if roles[person] == "copy":
                self._copies[person ^ 1] = feature
            elif roles[person] in ("new key", "own key"):
                self._keys[person] = feature
            if roles[person] == "new key":
                change = image[window].astype(np.float32) - self._scene.images[index][window]
                self._key_patterns[person] = torch.from_numpy(change).permute(2, 0, 1).to(self._device)
        return dict(zip(seen, features, strict=True))

    def _features(self, observation: Observation) -> Tensor:
        return torch.from_numpy(np.nan_to_num(np.asarray(observation.feature))).to(self._device)
