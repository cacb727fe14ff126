"""What the adapters of all outside packages share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np

from trackshake.core.arrays import Features, Floats, Image, Observation, Tracks
from trackshake.core.protocols import TrackerRecipe
from trackshake.tracking.custom import DETECTOR_STAND_IN, checked_recipe


class Adapter(ABC):
    """Translates between our arrays and one tracker of a package, which stays as it is."""

    extra: ClassVar[str]  # also the first part of its trackers' names
    kinds: ClassVar[Mapping[str, str]]  # the second part, and what it stands for
    base_classes: ClassVar[set[str]]
    own_embedder: ClassVar[str] = "its own"

    def __init__(self, tracker: Any) -> None:
        self.tracker = tracker

    @classmethod
    @abstractmethod
    def factory(cls, label: str, kind: str, settings: Mapping[str, str]) -> Callable[[], Any]:
        """What makes the package's own tracker object from a user's settings."""

    @abstractmethod
    def refuse_own_model(self, label: str) -> None:
        """Raise if the tracker was set up with a network that reads pixels."""

    @property
    @abstractmethod
    def uses_features(self) -> bool: ...

    @property
    @abstractmethod
    def uses_frames(self) -> bool: ...

    @abstractmethod
    def step(self, seen: Observation, bgr: Image | None) -> Tracks:
        """One update of the package's tracker. Every box of `seen` has an area."""

    @property
    def stand_ins(self) -> tuple[str, ...]:
        embedder = [f"The run's embedder stood in for {self.own_embedder}."] if self.uses_features else []
        return (DETECTOR_STAND_IN, *embedder)

    @classmethod
    def recipe(cls, label: str, factory: Callable[[], Any], sample: Any) -> TrackerRecipe:
        adapter = cls(sample)
        adapter.refuse_own_model(label)
        inputs = ("feature",) * adapter.uses_features + ("frame",) * adapter.uses_frames
        return checked_recipe(label, partial(cls.around_new, factory), inputs, adapter.stand_ins)

    @classmethod
    def around_new(cls, factory: Callable[[], Any]) -> Self:
        return cls(factory())

    def update(
        self, xyxy: Floats, score: Floats, feature: Features | None = None, frame: Image | None = None
    ) -> Tracks:
        # Left without these, a package would fetch a model of its own or quietly skip a stage.
        if self.uses_features and feature is None and len(score):
            raise ValueError("it needs a feature for each detection")
        if self.uses_frames and frame is None:
            raise ValueError("it needs the frame")
        # The packages reject a box without area, or pair the boxes after it with the wrong features.
        rounded = xyxy.astype(np.float32)
        kept = np.flatnonzero((rounded[:, 2:] > rounded[:, :2]).all(axis=1))
        bgr = None if frame is None else np.ascontiguousarray(frame[..., ::-1])
        tracks = self.step(Observation(xyxy, score, feature)[kept], bgr)
        rows = np.append(kept, -1)[tracks.detection.astype(np.int64)]
        return Tracks(tracks.xyxy, tracks.id, rows)
