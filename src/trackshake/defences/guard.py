"""The guard: it stands in front of a tracker and edits nothing but features."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from pydantic import Field

from trackshake.core.arrays import Features, Floats, Image, Tracks
from trackshake.core.geometry import match_boxes
from trackshake.core.protocols import Tracker
from trackshake.core.settings import Settings


class GuardSettings(Settings):
    limit: float = Field(0.2, gt=0, le=2)

    def rescaled(self, distance_scale: float) -> Self:
        given = "limit" in self.model_fields_set
        return self if given else self.model_copy(update={"limit": self.limit * distance_scale})

    def wrap_tracker(self, tracker: Tracker) -> "Guard":
        return Guard(tracker, self)


@dataclass(frozen=True)
class Alarm:
    frame: int  # counted from 1, in calls of `update`
    xyxy: tuple[float, float, float, float]
    track: int | None  # the id that the tracker reported for the box
    strength: float


class Guard:
    def __init__(self, tracker: Tracker, settings: GuardSettings) -> None:
        self.tracker = tracker
        self.settings = settings
        self.alarms: list[Alarm] = []
        self.detections = self.unprotected = self._steps = 0
        self._boxes = np.empty((0, 4))
        self._looks: Any = None

    def update(
        self,
        xyxy: Floats,
        score: Floats,
        feature: Features | None = None,
        frame: Image | None = None,
        warp: Floats | None = None,
    ) -> Tracks:
        self._steps += 1
        if feature is not None:
            rows = match_boxes(xyxy, self._boxes, 0.5)
            self.detections += len(rows)
            self.unprotected += int((rows < 0).sum())
            feature, looks = feature.copy(), feature.copy()
            for row in np.flatnonzero(rows >= 0):
                look = self._looks[rows[row]]
                if (distance := 1 - float(look @ feature[row])) > self.settings.limit:
                    feature[row] = look
                    self.alarms.append(Alarm(self._steps, tuple(xyxy[row]), None, distance))
                looks[row] = 0.8 * look + 0.2 * feature[row]
            self._boxes, self._looks = xyxy, looks / np.linalg.norm(looks, axis=1, keepdims=True)
        return self.tracker.update(xyxy, score, feature, frame, warp)
