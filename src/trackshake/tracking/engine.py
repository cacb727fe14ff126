"""The tracker behind every preset."""

import copy
import math
import mmap
import warnings
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from trackshake.core.arrays import Features, Floats, Image, Ints, Mask, Tracks
from trackshake.core.errors import InputError
from trackshake.tracking import inputs
from trackshake.tracking.kernels.association import associate
from trackshake.tracking.kernels.candidates import gather
from trackshake.tracking.kernels.life import conclude
from trackshake.tracking.kernels.motion import predict
from trackshake.tracking.kernels.records import CANDIDATE, TRACK, pack
from trackshake.tracking.rules import Preset

if TYPE_CHECKING:
    from trackshake.tracking.camera import CameraMotion

_LARGE_BANKS = 2**27  # bytes
_NO_WARP = np.empty((0, 3))
_NO_FEATURES = np.empty((0, 0), np.float32)


@dataclass(frozen=True, slots=True)
class Trace:
    """The last step: a row for each live track that it matched or started, reported or not."""

    id: Ints
    detection: Ints  # the input row, or -1 for a stand-in
    stage: NDArray[np.str_]  # the name of the stage that made the match, or "birth"
    banked: Mask  # whether the detection's feature entered this track's bank


@dataclass(frozen=True, slots=True)
class LiveTracks:
    """Every track that the tracker holds, reported or not."""

    id: Ints
    confirmed: Mask
    age: Ints  # steps since its birth
    gap: Ints  # steps since its last match
    predicted: Floats  # its box in the next frame, if the camera keeps still
    velocity: Floats  # of its centre, in pixels a frame


class Engine:
    """Runs one preset. Call `update` once per frame, also on frames without detections."""

    def __init__(self, preset: Preset, label: str) -> None:
        self.preset = preset
        self.label = label
        self._rules, self._stages = pack(preset)
        self._step = 0
        self._next_id = 1
        # The first `_count` rows are the live tracks, in id order. The rest hold the banks' free slots.
        self._count = 0
        self._tracks = np.zeros(0, TRACK)
        self._candidates = np.zeros(0, CANDIDATE)
        self._banks = np.empty((0, preset.bank.budget, 0), np.float32)
        self._camera: CameraMotion | None = None
        self._has_warned = False

    def update(
        self,
        xyxy: Any,
        score: Floats | None = None,
        feature: Features | None = None,
        frame: Image | None = None,
        warp: Floats | None = None,
    ) -> Tracks:
        """Step one frame. `xyxy` is an (n, 4) array or a `supervision.Detections`; scores default to 1.

        With camera compensation on, `warp` is the 2x3 map from the previous frame to this one.
        Without a warp, it is estimated from the RGB `frame`; with neither, the camera is taken as still.
        """
        if hasattr(xyxy, "confidence"):
            xyxy, score, feature = inputs.unpack(xyxy, score, feature)
        try:
            boxes = inputs.read_boxes(xyxy)
            scores = inputs.read_scores(score, len(boxes))
            features = _NO_FEATURES
            if self.preset.bank.budget and len(boxes):
                features = inputs.read_features(feature, len(boxes), self._banks.shape[2])
            warp = self._camera_warp(frame, warp) if self.preset.camera else _NO_WARP
        except InputError as error:
            raise InputError(f"{self.label}, step {self._step + 1}: {error}") from None
        self._make_room(len(boxes), features.shape[1])
        return self._advance(boxes, scores, features, warp)

    def copy(self) -> Self:
        """An independent tracker in the same state."""
        twin = copy.copy(self)
        twin._camera = copy.copy(self._camera)
        twin._reallocate(len(self._tracks), self._banks.shape[2])
        return twin

    def trace(self) -> Trace:
        """Which stage made each match of the last step, and what entered the banks."""
        live = self._tracks[: self._count]
        rows = np.flatnonzero(live["last_match"] == self._step)
        names = np.array([*(stage.name for stage in self.preset.stages), "birth"])
        return Trace(
            live["id"][rows], live["detection"][rows], names[live["stage"][rows]], live["banked"][rows]
        )

    def live(self) -> LiveTracks:
        """The tracks as the next step will meet them."""
        ahead = _copy_of(self._tracks[: self._count])
        predict(ahead, self._rules, self._step + 1, _NO_WARP)
        return LiveTracks(
            ahead["id"].copy(),
            ahead["confirmed"].copy(),
            self._step - ahead["born"],
            self._step - ahead["last_match"],
            ahead["box"].copy().view(np.float64).reshape(-1, 4),
            ahead["filter"]["mean"][:, 4:6].copy(),
        )

    def bank(self, track_id: int) -> Features:
        """The unit vectors in a live track's bank, oldest first."""
        rows = np.flatnonzero(self._tracks["id"][: self._count] == track_id)
        if not len(rows):
            raise InputError(f"{self.label} has no live track with the id {track_id}")
        slot, stored = self._tracks[rows[0]][["slot", "stored"]]
        return np.roll(self._banks[slot, :stored], -stored, axis=0)

    def _advance(self, boxes: Floats, scores: Floats, features: Features, warp: Floats) -> Tracks:
        self._step = step = self._step + 1
        live, rules, banks = self._tracks[: self._count], self._rules, self._banks
        predict(live, rules, step, warp)
        count, unusable = gather(self._candidates, boxes, scores, features, live, rules, step)
        candidates = self._candidates[:count]
        leftovers = associate(live, candidates, features, banks, rules, self._stages, step)
        self._count, self._next_id, xyxy, ids, detections = conclude(
            self._tracks, self._count, self._next_id, candidates, leftovers, features, banks, rules, step
        )
        if unusable and not self._has_warned:
            self._has_warned = True
            message = "boxes without area, or with a number that is not finite, are dropped from here on"
            warnings.warn(f"{self.label}, step {step}: {message}", stacklevel=3)
        return Tracks(xyxy, ids, detections)

    def _camera_warp(self, frame: Image | None, warp: Floats | None) -> Floats:
        if warp is not None or frame is None:
            given = _NO_WARP if warp is None else inputs.read_warp(warp)
            self._camera = None  # its last frame would no longer be the previous one
            return given
        if self._camera is None:
            from trackshake.tracking.camera import CameraMotion  # OpenCV is loaded only for pixels

            assert self.preset.camera
            self._camera = CameraMotion(self.preset.camera)
        return self._camera.warp(frame)

    def _make_room(self, detections: int, feature_length: int) -> None:
        """Each detection may start a track, and each track may offer a stand-in."""
        needed = self._count + detections
        if needed > len(self._tracks) or feature_length > self._banks.shape[2]:
            self._reallocate(needed + needed // 2, max(feature_length, self._banks.shape[2]))

    def _reallocate(self, capacity: int, feature_length: int) -> None:
        """Move to new arrays, touching only the memory that live tracks fill."""
        live = self._tracks[: self._count]
        banks = _blank_banks(capacity, self.preset.bank.budget, feature_length)
        for row in np.flatnonzero(live["stored"]):
            stored = live["stored"][row]
            banks[row, :stored] = self._banks[live["slot"][row], :stored]
        self._banks = banks
        self._candidates = np.zeros(capacity, CANDIDATE)
        self._tracks = np.zeros(capacity, TRACK)
        self._tracks[: self._count].view(np.uint8)[:] = live.view(np.uint8)
        self._tracks["slot"] = np.arange(capacity)


def _blank_banks(*shape: int) -> Features:
    size = math.prod(shape) * np.float32().nbytes
    if size < _LARGE_BANKS:
        return np.empty(shape, np.float32)
    # NumPy asks for huge pages, with which each of thousands of false alarms would cost a full gallery.
    return np.ndarray(shape, np.float32, mmap.mmap(-1, size, access=mmap.ACCESS_COPY))


def _copy_of(records: NDArray[np.void]) -> NDArray[np.void]:
    """As bytes, since NumPy copies records field by field."""
    return records.view(np.uint8).copy().view(records.dtype)
