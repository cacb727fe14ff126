"""The tracker that an attack on motion plans with, in place of the audited ones, which it does not know."""

import numpy as np
from pydantic import field_validator
from torch import Tensor

from trackshake.attacks.base import Scene
from trackshake.attacks.box_attack import BoxAttack
from trackshake.attacks.box_goal import confident
from trackshake.core.arrays import Floats, Image, Observation
from trackshake.core.choices import look_up
from trackshake.core.errors import InputError
from trackshake.models.pixels import as_frame, as_levels
from trackshake.tracking.engine import Engine
from trackshake.tracking.presets import PRESETS


class MotionAttack(BoxAttack):
    tracker: str = "bytetrack"  # the stand-in

    @field_validator("tracker")
    @classmethod
    def _is_built_in(cls, name: str) -> str:
        look_up("stand-in tracker", name, PRESETS)
        return name.lower()


class StandIn:
    """A person is known by the id that the stand-in gives them on clean frames."""

    def __init__(self, name: str, scene: Scene) -> None:
        self._scene = scene
        self.tracker = Engine(PRESETS[name], name)  # has seen the clip as attacked, up to the frame at hand
        self._needs_features = self.tracker.preset.bank.budget > 0
        if self._needs_features and scene.perception.embedder is None:
            raise InputError(f"the stand-in tracker {name} needs an embedder")
        # For each position up to the first after the window: each person's row among the clean detections.
        self.rows = [advance(self.tracker, seen) for seen in scene.clean[: scene.window.start]]
        unharmed = self.tracker.copy()
        self.rows += [
            advance(unharmed, seen) for seen in scene.clean[scene.window.start : scene.window.stop + 1]
        ]

    def see(self, image: Image, found: Observation) -> None:
        """Move on by a finished frame, in which the detector finds `found`."""
        frame = as_frame(as_levels(image, self._scene.perception.device))
        advance(self.tracker, self.observe(frame, found))

    def observe(self, frame: Tensor, found: Observation) -> Observation:
        """`found`, with features if the stand-in reads them."""
        embedder = self._scene.perception.embedder
        if embedder is None or not self._needs_features:
            return found
        return Observation(found.xyxy, found.score, embedder.embed(frame, found.xyxy))

    def holding(self, tracker: Engine, position: int) -> set[int]:
        """The people whom `tracker` would give their own ids if it saw the clean frame at `position` next."""
        trial = advance(tracker.copy(), self._scene.clean[position])
        return {person for person, row in self.rows[position].items() if trial.get(person) == row}

    def boxes(self, people: list[int], position: int) -> Floats:
        """Their clean boxes; an empty box for someone who is not detected."""
        padded = np.concatenate([self._scene.clean[position].xyxy, np.zeros((1, 4))])
        return padded[[self.rows[position].get(person, -1) for person in people]]

    def others(self, people: list[int], position: int) -> Observation:
        """The confident clean detections of everyone else."""
        clean = self._scene.clean[position]
        taken = [self.rows[position].get(person, -1) for person in people]
        return confident(self._scene, clean[~np.isin(np.arange(len(clean)), taken)])


def advance(tracker: Engine, seen: Observation) -> dict[int, int]:
    """Update `tracker`, and return the detection row that each id took."""
    tracker.update(seen.xyxy, seen.score, seen.feature)
    trace = tracker.trace()
    return {
        id_: row for id_, row in zip(trace.id.tolist(), trace.detection.tolist(), strict=True) if row >= 0
    }


def predictions(tracker: Engine, ids: list[int]) -> Floats:
    """Where `tracker` expects these tracks in its next frame; an empty box for one that has ended."""
    live = tracker.live()
    expected = dict(zip(live.id.tolist(), live.predicted, strict=True))
    return np.array([expected.get(id_, np.zeros(4)) for id_ in ids]).reshape(-1, 4)
