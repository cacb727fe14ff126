"""What the attack wanted of each person in each frame, and what the tracker did with them."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from trackshake.attacks.log import Pursuit
from trackshake.core.arrays import Floats
from trackshake.core.geometry import iou, match_boxes
from trackshake.experiments.outcomes import SAME_BOX
from trackshake.experiments.results import Outcome
from trackshake.experiments.traces import Matches
from trackshake.report.reading import Comparison, Run

MOVED_BOX = 0.3  # the IoU of a person's boxes in the clean and in the attacked frame, at least
ALARMED_BOX = 0.9


class Nearest(NamedTuple):
    """Cosine distances from a person's feature to the nearest that two tracks' banks were given before."""

    own: float
    other: float


@dataclass(frozen=True)
class Step:
    """One person in one frame."""

    frame: int
    person: str  # A or B
    goals: list[Pursuit]
    is_detected: bool
    is_alarmed: bool = False
    track: int | None = None
    stage: str = ""  # unknown for a tracker that is not built in
    is_banked: bool = False
    nearest: Nearest | None = None


@dataclass(frozen=True)
class Timeline:
    outcome: Outcome
    ids: dict[str, int | None]  # by person, before the window
    frames: list[tuple[Step, ...]]  # from the window's first to the check frame
    window: range
    has_banks: bool | None  # None for a tracker that is not built in
    is_guarded: bool

    @property
    def steps(self) -> list[Step]:
        return [step for steps in self.frames for step in steps]

    def is_home(self, step: Step) -> bool:
        return step.track is not None and step.track == self.ids[step.person]

    def is_crossed(self, step: Step) -> bool:
        return step.track is not None and step.track == self.ids[other(step.person)]


def other(person: str) -> str:
    return "B" if person == "A" else "A"


def timelines(both: Comparison) -> list[Timeline]:
    clean, attacked = both.clean.trace, both.attacked.trace
    if clean is None or attacked is None:
        return []
    follower = _Follower(both, clean, attacked)
    pairs = zip(np.array(both.attacked.take.log.pairs), both.case.score.outcomes, strict=False)
    return [follower.timeline(index, xyxy, outcome) for index, (xyxy, outcome) in enumerate(pairs)]


def unpaired_goals(both: Comparison) -> list[Pursuit]:
    log = both.attacked.take.log
    return [goal for goal in log.pursuits if goal.person is None or goal.person >= 2 * len(log.pairs)]


@dataclass(frozen=True)
class _Follower:
    """As in the count of outcomes, the clean run says which detection is which person."""

    both: Comparison
    clean: Matches
    attacked: Matches

    @property
    def is_guarded(self) -> bool:
        return self.both.case.row.unprotected is not None

    def timeline(self, index: int, xyxy: Floats, outcome: Outcome) -> Timeline:
        both, before = self.both, self.both.window.start - 1
        rows = match_boxes(xyxy, both.clean.seen(before).xyxy, SAME_BOX).tolist()
        clean_ids, ids = (
            [_id_of(trace, before, row) for row in rows] for trace in (self.clean, self.attacked)
        )
        pair = 2 * index, 2 * index + 1
        pursuits, frames = [goal for goal in both.attacked.take.log.pursuits if goal.person in pair], []
        for number in range(both.window.start, both.check + 1):
            steps = []
            for side, row in enumerate(self._find(number, clean_ids, xyxy)):
                goals = [goal for goal in pursuits if goal.frame == number and goal.person == pair[side]]
                step = Step(number, "AB"[side], goals, is_detected=row >= 0)
                steps.append(self._matched(step, row, ids[side], ids[1 - side]) if row >= 0 else step)
            frames.append(tuple(steps))
        has_banks = bool(self.attacked["banked"].any()) if (self.attacked["stage"] != b"").any() else None
        return Timeline(
            outcome, dict(zip("AB", ids, strict=True)), frames, both.window, has_banks, self.is_guarded
        )

    def _find(self, number: int, clean_ids: list[int | None], xyxy: Floats) -> list[int]:
        """The two people's rows in the attacked run's frame. `xyxy` is moved along with them."""
        followed = _of_frame(self.clean, number)
        row_of = dict(zip(followed["id"].tolist(), followed["detection"].tolist(), strict=True))
        known = np.array([row_of.get(track, -1) for track in clean_ids])
        xyxy[known >= 0] = self.both.clean.seen(number).xyxy[known[known >= 0]]
        boxes = self.both.attacked.seen(number).xyxy
        # Of near twins, the one that the tracker took is the one to tell of.
        is_taken = np.isin(np.arange(len(boxes)), _of_frame(self.attacked, number)["detection"])
        found = match_boxes(xyxy, boxes, MOVED_BOX, np.where(is_taken, 2.0, 1.0))
        return np.where((known >= 0) & (number not in self.both.window), known, found).tolist()

    def _matched(self, step: Step, row: int, own: int | None, others: int | None) -> Step:
        run, case = self.both.attacked, self.both.case
        alarms = np.reshape([alarm.xyxy for alarm in case.score.alarms if alarm.frame == step.frame], (-1, 4))
        is_alarmed = bool((iou(run.seen(step.frame).xyxy[[row]], alarms) > ALARMED_BOX).any())
        distances = [self._distance(step.frame, row, track) for track in (own, others)]
        # The guard changes features on their way, so the stored ones are not those in the banks.
        nearest = Nearest(*distances) if not self.is_guarded and np.isfinite(distances).all() else None
        step = replace(step, is_alarmed=is_alarmed, nearest=nearest)
        matches = _of_frame(self.attacked, step.frame)
        for track, stage, banked in matches[matches["detection"] == row][["id", "stage", "banked"]].tolist():
            return replace(step, track=track, stage=stage.decode(errors="replace"), is_banked=banked)
        return step

    def _distance(self, number: int, row: int, track: int | None) -> float:
        run, trace = self.both.attacked, self.attacked
        given = trace[(trace["id"] == track) & trace["banked"] & (trace["frame"] < number)]
        bank = [_feature(run, *place) for place in given[["frame", "detection"]].tolist() if place[1] >= 0]
        return float(1 - (np.array(bank) @ _feature(run, number, row)).max()) if bank else np.inf


def _feature(run: Run, number: int, row: int) -> Floats:
    return np.asarray(run.seen(number).feature)[row]


def _of_frame(trace: Matches, number: int) -> Matches:
    return trace[slice(*np.searchsorted(trace["frame"], [number, number + 1]))]


def _id_of(trace: Matches, number: int, row: int) -> int | None:
    matches = _of_frame(trace, number)
    ids = matches["id"][matches["detection"] == row]
    return int(ids[0]) if row >= 0 and len(ids) else None
