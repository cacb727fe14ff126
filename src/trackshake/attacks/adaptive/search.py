"""Finding a harmful plan. People hardly affect each other, so a rehearsal tries a script on all at once."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from trackshake.attacks.adaptive.cast import Plan
from trackshake.attacks.adaptive.rehearsal import Rehearsal
from trackshake.attacks.adaptive.scripts import IDLE, NUDGES, Script, pair_scripts, single_scripts, varied
from trackshake.core.arrays import Floats
from trackshake.core.geometry import centre

FINALISTS = 6  # a person
DRAWS = 4
ACT_COST = 0.05  # in boxes whose id is wrong
VARIED_SHARE = 0.2  # of the trials


@dataclass(frozen=True)
class _Move:
    people: tuple[int, ...]
    script: Script
    gain: float  # a person


class Search:
    def __init__(self, rehearsal: Rehearsal, has_looks: bool, has_nudges: bool) -> None:
        self._rehearsal = rehearsal
        self._has_looks = has_looks
        self._nudges = NUDGES if has_nudges else ()
        cast = rehearsal.cast
        self._random = np.random.default_rng(cast.scene.seed)
        length, alone = len(cast.scene.window), [(person,) for person in range(len(cast))]
        self._plans: list[Plan] = [
            dict.fromkeys(alone, script) for script in single_scripts(length, has_looks, has_nudges)
        ]
        if has_looks:
            self._plans += [
                dict.fromkeys(pairs, script) for pairs in self._pairings() for script in pair_scripts(length)
            ]

    def improved(self, plan: Plan, trials: int) -> tuple[Plan, float]:
        """The best plan found for the frames that are left, and the harm expected of it."""
        unaided = self._mean_harm({})
        moves = [
            move
            for draw, tried in enumerate(self._trials(plan, trials), DRAWS)
            for move in self._moves(tried, self._rehearsal.harm(tried, draw) - unaided)
        ]
        finalists = [*self._finalists(moves), *(_Move(*entry, 0) for entry in plan.items())]
        moves = []
        while finalists:
            together, finalists = _disjoint(finalists)
            moves += self._moves(together, self._mean_harm(together) - unaided)
        found, _ = _disjoint(sorted(moves, key=lambda move: -move.gain))
        harms = [(option, float(self._mean_harm(option).sum())) for option in ({}, plan, found)]
        return max(harms, key=lambda entry: entry[1] - self._cost(entry[0].values()))

    def _trials(self, plan: Plan, trials: int) -> Iterator[Plan]:
        start, random = len(self._rehearsal.done), self._random
        # A script that should have begun earlier is of use only as a variation of the plan under way.
        timely = [
            tried
            for tried in self._plans
            if all(act == IDLE for role in next(iter(tried.values())) for act in role.acts[:start])
        ]
        scripted = random.permutation(len(timely))[: round(trials * (1 - VARIED_SHARE))]
        yield from (timely[index] for index in scripted)
        for trial in range(round(trials * VARIED_SHARE)):
            source = plan if plan and trial % 4 else self._plans[random.integers(len(self._plans))]
            yield {
                people: varied(script, start, self._nudges, self._has_looks, random)
                for people, script in source.items()
            }

    def _moves(self, plan: Plan, gains: Floats) -> Iterator[_Move]:
        for people, script in plan.items():
            gain = (sum(gains[person] for person in people) - self._cost([script])) / len(people)
            if gain > 0:
                yield _Move(people, script, gain)

    def _finalists(self, moves: list[_Move]) -> Iterator[_Move]:
        taken: Counter[int] = Counter()
        for move in sorted(moves, key=lambda move: -move.gain):
            if min(taken[person] for person in move.people) < FINALISTS:
                taken.update(move.people)
                yield move

    def _mean_harm(self, plan: Plan) -> Floats:
        return np.mean([self._rehearsal.harm(plan, draw) for draw in range(DRAWS if plan else 1)], axis=0)

    def _cost(self, scripts: Iterable[Script]) -> float:
        return ACT_COST * sum(role.cost(len(self._rehearsal.done)) for script in scripts for role in script)

    def _pairings(self) -> Iterator[list[tuple[int, ...]]]:
        """The nearest neighbours, then the next nearest, then those who look most alike."""
        cast = self._rehearsal.cast
        places = [centre(cast.box_before(person)) for person in range(len(cast))]
        looks = [cast.look_after(person) for person in range(len(cast))]
        untried = list(combinations(range(len(cast)), 2))
        for points in (places, places, looks):
            untried.sort(key=lambda pair: float(np.linalg.norm(points[pair[0]] - points[pair[1]])))
            pairs, rest = _disjoint([_Move(pair, (), 0) for pair in untried])
            untried = [(move.people[0], move.people[1]) for move in rest]
            if pairs:
                yield list(pairs)


def _disjoint(moves: Sequence[_Move]) -> tuple[Plan, list[_Move]]:
    """A plan of as many moves as fit together, the first ones first; and the moves left over."""
    plan: Plan = {}
    rest, busy = [], set[int]()
    for move in moves:
        if busy.isdisjoint(move.people):
            busy.update(move.people)
            plan[move.people] = move.script
        else:
            rest.append(move)
    return plan, rest
