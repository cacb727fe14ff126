"""What the packages ask of each other."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, Protocol

from trackshake.core.arrays import Features, Floats, Image, Tracks

type CameraMethod = Literal["ecc", "flow"]

# The cosine distance up to which trackers take two re-identification features for one person.
USUAL_MATCH_DISTANCE = 0.2


class Tracker(Protocol):
    def update(
        self,
        xyxy: Floats,
        score: Floats,
        feature: Features | None = None,
        frame: Image | None = None,
        warp: Floats | None = None,
    ) -> Tracks:
        """Step one frame. `frame` is RGB; `warp` is the 2x3 map from the previous frame to this one."""
        ...


@dataclass(frozen=True)
class TrackerRecipe:
    """A tracker as a user chose it: how to make a fresh one, and what it must be fed."""

    label: str
    make: Callable[[], Tracker]
    needs_features: bool = False
    needs_frames: bool = False
    camera: CameraMethod | None = None
    is_paper_setting: bool = False
    # Sentences naming each part that is fed to the tracker in place of one of its own.
    stand_ins: tuple[str, ...] = ()


class Progress(Protocol):
    def __call__(self, stage: str, done: float, total: float) -> None:
        """Hear that `done` of the `total` units of a stage's work are finished."""
        ...


def no_progress(stage: str, done: float, total: float) -> None:
    """The default listener: library code prints nothing."""
