"""Turning one frame of a plan into pixels."""

from dataclasses import dataclass

import numpy as np
import torch

from trackshake.attacks.adaptive.cast import Cue
from trackshake.attacks.adaptive.goals import EXTRA_DRAW, Disguise, Nudging, ThroughDefence
from trackshake.attacks.adaptive.rehearsal import Rehearsal, dimmed_score
from trackshake.attacks.appearance import AppearanceGoal, Shortcuts
from trackshake.attacks.log import Pursuit
from trackshake.attacks.people import find_again
from trackshake.attacks.solver import Canvas, Schedule, solve
from trackshake.core.arrays import Floats, Image
from trackshake.models.embedder import crop_windows
from trackshake.models.perception import Perception

WITHIN = 0.2  # matching distances


@dataclass(frozen=True)
class Director:
    rehearsal: Rehearsal
    perception: Perception  # with a gradient, where one can be had
    schedule: Schedule
    draws: int

    def shoot(self, index: int, cues: list[Cue]) -> tuple[Image, list[tuple[Cue, Pursuit]]]:
        """The window's frame `index`. The rehearsal moves on by what is really perceived in it."""
        scene = self.rehearsal.cast.scene
        position = scene.window[index]
        if not cues:
            self.rehearsal.finish(scene.clean[position])
            return scene.images[index], []
        number, canvas = (
            scene.numbers[position],
            Canvas(scene.images[index], scene.eps, self.perception.device),
        )
        disguised, nudged = [cue for cue in cues if cue.act.look], [cue for cue in cues if cue.act.nudge]
        wish = self._wish(disguised, position, canvas) if disguised else None
        shortcuts = Shortcuts(
            {EXTRA_DRAW, 0, 1, 3, 4, 6, 8}, even_gradients=True, tolerance=0.02, trusts_met=self.draws == 1
        )
        looks = wish and AppearanceGoal(
            self.perception, number, self._boxes(disguised, position), wish, shortcuts
        )
        nudging = self._nudging(nudged, position) if nudged else None
        goals = [goal for goal in (looks, nudging) if goal]
        image = solve(canvas, ThroughDefence(goals, self.perception, self.draws), self.schedule)

        seen = scene.perception.observe(image, number)
        pursuits = []
        if wish and looks:
            by_step = torch.stack(looks.distances[:: self.draws], 1).double().round(decimals=4).tolist()
            rows = find_again(self._boxes(disguised, position), seen)
            for cue, row, goal, distances in zip(disguised, rows, wish.goals, by_step, strict=True):
                is_new_key = self.rehearsal.cast.wanted_look(cue, position, self.rehearsal.keys) is None
                pursuit = Pursuit(
                    frame=number, goal="new key" if is_new_key else str(cue.act.look), by_step=distances
                )
                if row >= 0:
                    feature = np.asarray(seen.feature)[row]
                    pursuit.reached = 1 - float(feature @ goal.cpu().numpy())
                    if cue.act.look == "own key" and (is_new_key or cue.act.share == 1):
                        self.rehearsal.keys[cue.person] = feature
                pursuits.append((cue, pursuit))
        if nudging:
            for cue, shortfalls in zip(
                nudged, zip(*nudging.shortfalls[:: self.draws], strict=True), strict=True
            ):
                pursuits.append(
                    (
                        cue,
                        Pursuit(
                            frame=number, goal="nudge", by_step=list(shortfalls), reached=min(shortfalls)
                        ),
                    )
                )
        self.rehearsal.finish(seen)
        return image, pursuits

    def _boxes(self, cues: list[Cue], position: int) -> Floats:
        clean = self.rehearsal.cast.scene.clean[position].xyxy
        return np.array(
            [cue.act.nudge.moved(clean[cue.row]) if cue.act.nudge else clean[cue.row] for cue in cues]
        )

    def _wish(self, cues: list[Cue], position: int, canvas: Canvas) -> Disguise:
        cast = self.rehearsal.cast
        clean, goals, reach = cast.scene.clean[position], [], []
        for cue in cues:
            wanted = cast.wanted_look(cue, position, self.rehearsal.keys)
            goals.append(cast.feature(position, cue.row) if wanted is None else wanted)
            reach.append(cast.key_distance(cue) if wanted is None else 0)
            if wanted is None:  # at the clean crop, the distance from itself has no gradient
                [window] = crop_windows(clean.xyxy[[cue.row]], canvas.frame.shape[1:])
                canvas.paint(window, (torch.rand_like(canvas.frame[:, *window]) - 0.5) * canvas.eps)
        looks, crowd = (
            canvas.frame.new_tensor(np.array(rows)).nan_to_num() for rows in (goals, clean.feature)
        )
        return Disguise(looks, canvas.frame.new_tensor(reach), crowd, WITHIN * cast.scene.match_distance)

    def _nudging(self, cues: list[Cue], position: int) -> Nudging:
        scene = self.rehearsal.cast.scene
        rows = [cue.row for cue in cues]
        scores = scene.clean[position].score[rows]
        dims = [bool(cue.act.nudge and cue.act.nudge.dims) for cue in cues]
        scores = np.where(dims, np.minimum(scores, dimmed_score(scene)), scores)
        return Nudging(scene, position, rows, self._boxes(cues, position), scores)
