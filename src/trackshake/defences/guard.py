"""The guard: it stands in front of any tracker, and edits nothing but features."""

import copy
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from trackshake.core.arrays import Features, Floats, Image, Tracks
from trackshake.core.errors import InputError
from trackshake.core.protocols import Tracker
from trackshake.defences.chains import Chains
from trackshake.defences.screen import Screening, ScreenSettings, screen
from trackshake.tracking import inputs


class GuardSettings(ScreenSettings):
    def rescaled(self, distance_scale: float) -> Self:
        is_given = "limit" in self.model_fields_set
        return self if is_given else self.model_copy(update={"limit": self.limit * distance_scale})

    def wrap_tracker(self, tracker: Tracker) -> Guard:
        return Guard(tracker, self)


@dataclass(frozen=True)
class Alarm:
    frame: int  # counted from 1, in calls of `update`
    xyxy: tuple[float, float, float, float]
    track: int | None  # the id that the tracker reported for the box
    strength: float  # how far its look has been jumping while the box kept steady, summed, in limits


class Guard:
    """Has the interface of the tracker inside. `alarms` grows as they are raised; clear it once read."""

    def __init__(self, tracker: Tracker, settings: GuardSettings) -> None:
        self.tracker = tracker
        self.settings = settings
        self.alarms: list[Alarm] = []
        self.detections = 0  # with a score that is checked
        self.unprotected = 0  # of those, the ones that continued no established chain
        self._steps = 0
        self._chains: Chains | None = None

    @property
    def unprotected_share(self) -> float:
        """Of the checked detections. It is 1 while none has been, as when all scores are too low."""
        return self.unprotected / self.detections if self.detections else 1.0

    def copy(self) -> Self:
        """An independent guard in the same state, if its tracker has a `copy` too."""
        twin = copy.copy(self)
        twin.tracker, twin.alarms = self.tracker.copy(), list(self.alarms)  # type: ignore[attr-defined]
        return twin

    def update(
        self,
        xyxy: Any,
        score: Floats | None = None,
        feature: Features | None = None,
        frame: Image | None = None,
        warp: Floats | None = None,
    ) -> Tracks:
        if hasattr(xyxy, "confidence"):
            xyxy, score, feature = inputs.unpack(xyxy, score, feature)
        length = self._chains.average.shape[1] if self._chains else 0
        try:
            boxes = inputs.read_boxes(xyxy)
            scores = inputs.read_scores(score, len(boxes))
            features = np.empty((0, length), np.float32)
            if len(boxes):
                features = inputs.read_features(feature, len(boxes), length)
        except InputError as error:
            raise InputError(f"guard, step {self._steps + 1}: {error}") from None
        if not features.shape[1]:  # nobody has been seen yet
            self._steps += 1
            return self.tracker.update(boxes, scores, feature, frame, warp)
        found = screen(self._chains or Chains.none(features.shape[1]), boxes, scores, features, self.settings)
        tracks = self.tracker.update(boxes, scores, features, frame, warp)
        self._note(found, boxes, tracks)
        return tracks

    def _note(self, found: Screening, boxes: Floats, tracks: Tracks) -> None:
        self._steps += 1
        self._chains = found.chains
        self.detections += found.checked
        self.unprotected += found.checked - found.protected
        for row, strength in zip(found.row.tolist(), found.strength.tolist(), strict=True):
            if strength >= self.settings.alarm:
                track = next(iter(tracks.id[tracks.detection == row].tolist()), None)
                self.alarms.append(Alarm(self._steps, tuple(boxes[row].tolist()), track, strength))
