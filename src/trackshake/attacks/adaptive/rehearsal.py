"""Trying a plan on the victim without pixels. The victim is a black box: only its tracks are read."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from trackshake.attacks.adaptive.cast import Cast, Cue, Keys, Plan, unit
from trackshake.attacks.base import Scene, Victim
from trackshake.core.arrays import Features, Floats, Ints, Observation, Tracks
from trackshake.core.protocols import Tracker

# Frames after the window at which a rehearsal starts and stops reading ids.
SETTLED, HORIZON = 2, 5
# A tracker that cannot be copied starts each rehearsal afresh, this many frames before the window.
LEAD_IN = 6
# How the solver falls short: it covers this share of the way, and strays by this many matching distances.
COVERED, STRAY = (0.8, 1.0), 0.2
DIMMED_MARGIN = 0.08  # above the confident score
DIRECTIONS = 64


class Rehearsal:
    def __init__(self, scene: Scene, victim: Victim) -> None:
        self._scene = scene
        self._victim = victim
        self._frames = list(victim.frames()) if victim.recipe.needs_frames else None
        self._clean_run = self._run(victim.recipe.make(), 0, scene.clean)
        self.cast = Cast(scene, self._clean_run)
        self.keys: Keys = {}
        self.done: list[Observation] = []  # the window's finished frames, as they were really perceived
        length = np.asarray(scene.clean[0].feature).shape[1]
        directions = np.random.default_rng(scene.seed).standard_normal((DIRECTIONS, length), np.float32)
        self._directions = directions / np.linalg.norm(directions, axis=1, keepdims=True)
        tracker: Any = victim.recipe.make()
        self._before = self._run(tracker, 0, scene.clean[: scene.window.start])
        try:
            self._tracker = tracker.copy()
        except AttributeError:
            self._tracker = None

    @property
    def is_quick(self) -> bool:
        return self._tracker is not None

    def finish(self, seen: Observation) -> None:
        if self.is_quick:
            self._run(self._tracker, self._scene.window[len(self.done)], [seen])
        self.done.append(seen)

    def harm(self, plan: Plan, draw: int) -> Floats:
        """What each person's id is expected to lose. `draw` seeds the solver's shortfalls."""
        scene, window = self._scene, self._scene.window
        random, keys = np.random.default_rng(draw), dict(self.keys)
        rest = [self._imagine(plan, index, keys, random) for index in range(len(self.done), len(window))]
        rest += scene.clean[window.stop : window.stop + HORIZON]
        if self.is_quick:
            before, after = self._before, self._run(self._tracker.copy(), window[len(self.done)], rest)
        else:
            start = max(0, window.start - LEAD_IN)
            lead = scene.clean[start : window.start]
            after = self._run(self._victim.recipe.make(), start, [*lead, *self.done, *rest])
            before = after[: len(lead)]
        count = len(scene.clean[window.stop : window.stop + HORIZON])
        return self._changed(before, after[-count:], min(SETTLED, count - 1))

    def real_harm(self, seen: Sequence[Observation]) -> float:
        """Of a finished window, to the end of the clip."""
        clean, window = self._scene.clean, self._scene.window
        run = self._run(self._victim.recipe.make(), 0, [*clean[: window.start], *seen, *clean[window.stop :]])
        return float(self._changed(run[: window.start], run[window.stop :], 0).sum())

    def _changed(self, before: Sequence[Tracks], after: Sequence[Tracks], skipped: int) -> Floats:
        cast, window = self.cast, self._scene.window
        had = np.full(len(cast), -1)
        for position, tracks in enumerate(before[-LEAD_IN:], window.start - len(before[-LEAD_IN:])):
            had = np.where((ids := self._ids(tracks, position)) >= 0, ids, had)
        positions = range(window.stop + skipped, window.stop + len(after))
        has = np.column_stack(list(map(self._ids, after[skipped:], positions, strict=True)))
        counts = (cast.rows[:, positions] >= 0) & (had >= 0)[:, None]
        return cast.stakes * (counts & (has != had[:, None])).sum(1) / np.maximum(1, counts.sum(1))

    def _ids(self, tracks: Tracks, position: int) -> Ints:
        by_row = np.full(len(self._scene.clean[position]) + 1, -1)
        by_row[tracks.detection] = tracks.id
        by_row[-1] = -1
        return by_row[self.cast.rows[:, position]]

    def _run(self, tracker: Tracker, start: int, frames: Sequence[Observation]) -> list[Tracks]:
        warps, images = self._victim.warps, self._frames
        return [
            tracker.update(
                seen.xyxy,
                seen.score,
                seen.feature,
                None if images is None else images[position],
                None if warps is None else warps[position],
            )
            for position, seen in enumerate(frames, start)
        ]

    def _imagine(self, plan: Plan, index: int, keys: Keys, random: np.random.Generator) -> Observation:
        position = self._scene.window[index]
        clean, cues = self._scene.clean[position], self.cast.cues(plan, index)
        if not cues:
            return clean
        xyxy, score, feature = clean.xyxy.copy(), clean.score.copy(), np.array(clean.feature)
        known = dict(keys)  # a key can be imitated from the next frame on
        for cue, luck in zip(cues, random.random((len(cues), 3)).tolist(), strict=True):
            covered = COVERED[0] + luck[0] * (COVERED[1] - COVERED[0])
            if nudge := cue.act.nudge:
                xyxy[cue.row] = nudge.moved(xyxy[cue.row], covered)
                if nudge.dims:
                    score[cue.row] = min(score[cue.row], dimmed_score(self._scene))
            if cue.act.look:
                feature[cue.row] = self._imagined_look(cue, position, known, covered, luck[1])
                if cue.act.look == "own key" and (cue.act.share == 1 or cue.person not in known):
                    keys[cue.person] = feature[cue.row]
            # Any perturbation, and any other crop, moves a feature a little.
            feature[cue.row] = self._astray(feature[cue.row], STRAY * self._scene.match_distance, luck[2])
        return Observation(xyxy, score, feature)

    def _imagined_look(self, cue: Cue, position: int, keys: Keys, covered: float, luck: float) -> Features:
        own, wanted = self.cast.feature(position, cue.row), self.cast.wanted_look(cue, position, keys)
        if wanted is None:
            return self._astray(own, covered * self.cast.key_distance(cue), luck)
        return unit(covered * wanted + (1 - covered) * own)

    def _astray(self, feature: Features, distance: float, luck: float) -> Features:
        direction = self._directions[int(luck * DIRECTIONS)]
        return unit((1 - distance) * feature + math.sqrt(1 - (1 - distance) ** 2) * direction)


def dimmed_score(scene: Scene) -> float:
    return scene.perception.confident_score + DIMMED_MARGIN
