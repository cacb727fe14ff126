"""A tracker that is not ours: it is fed copies of what it asks for, and its answers are checked."""

import inspect
import sys
import traceback
from annotationlib import Format
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from trackshake.core.arrays import Features, Floats, Image, Ints, Tracks
from trackshake.core.errors import InputError
from trackshake.core.geometry import match_boxes
from trackshake.core.protocols import CameraMethod, TrackerRecipe

OPTIONAL_INPUTS = ("feature", "frame", "warp")
CAMERA: CameraMethod = "flow"
# How far a track must overlap a detection to count as its result, where the tracker does not say.
MIN_IOU_WITH_DETECTION = 0.5

DETECTOR_STAND_IN = "The run's detections stood in for those of the detector it is deployed with."
STAND_INS = {
    "feature": "The run's embedder stood in for the one it is deployed with.",
    "warp": "Its camera motion was estimated by sparse optical flow.",
}


def custom_recipe(label: str, factory: Callable[[], Any], sample: Any) -> TrackerRecipe:
    """The recipe of a user's tracker. `sample` is one that `factory` made."""
    inputs = _inputs_of(label, sample)
    if "frame" in inputs and (network := _network_of(sample)):
        raise unattacked_model(label, f"its network `{network}`", "Take `feature` in `update`")
    stand_ins = [STAND_INS[name] for name in inputs if name in STAND_INS]
    return checked_recipe(label, factory, inputs, (DETECTOR_STAND_IN, *stand_ins))


def checked_recipe(
    label: str, factory: Callable[[], Any], inputs: tuple[str, ...], stand_ins: tuple[str, ...]
) -> TrackerRecipe:
    return TrackerRecipe(
        label,
        partial(CheckedTracker, label, factory, inputs, stand_ins),
        needs_features="feature" in inputs,
        needs_frames="frame" in inputs,
        camera=CAMERA if "warp" in inputs else None,
        stand_ins=stand_ins,
    )


def unattacked_model(label: str, model: str, remedy: str) -> InputError:
    """The refusal of a tracker that would look safe only because the attack aimed at another model."""
    return InputError(
        f"{label} would embed pixels with {model}, which the attack never sees. {remedy}, and pass that "
        "model as --embedder NAME:weights=FILE or --embedder module:name"
    )


@contextmanager
def blaming(what: str) -> Iterator[None]:
    """Turn a failure of someone else's code into one line that says where it happened."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        cause = " ".join(f"{type(error).__name__}: {error}".split())
        raise InputError(f"{what}: {cause} ({Path(place.filename).name}, line {place.lineno})") from error


class CheckedTracker:
    """Gives any tracker the interface of the built-in ones."""

    def __init__(
        self, label: str, factory: Callable[[], Any], inputs: tuple[str, ...], stand_ins: tuple[str, ...]
    ) -> None:
        self.label = label
        self.stand_ins = stand_ins
        self.inputs = inputs
        self.steps = 0
        self.tracker = factory()
        if "warp" in inputs:
            from trackshake.tracking.camera import CameraMotion  # OpenCV is slow to import

            self.camera = CameraMotion(CAMERA)

    def update(
        self,
        xyxy: Floats,
        score: Floats,
        feature: Features | None = None,
        frame: Image | None = None,
        warp: Floats | None = None,
    ) -> Tracks:
        self.steps += 1
        where = f"tracker {self.label}, update {self.steps}"
        if "warp" in self.inputs and warp is None and frame is not None:
            warp = self.camera.warp(frame)
        offered = {"feature": feature, "frame": frame, "warp": warp}
        copies = {name: None if offered[name] is None else np.array(offered[name]) for name in self.inputs}
        with blaming(where):
            boxes = np.asarray(xyxy, np.float64).reshape(len(score), 4)
            answer = self.tracker.update(boxes.copy(), np.array(score, np.float64), **copies)
        try:
            return _as_tracks(answer, boxes)
        except (TypeError, ValueError) as error:
            raise InputError(f"{where}: {error}") from None


def _inputs_of(label: str, tracker: Any) -> tuple[str, ...]:
    """The optional inputs that a tracker's `update` names."""
    if not callable(getattr(tracker, "update", None)):
        raise InputError(f"tracker {label}: {type(tracker).__name__} has no `update` method")
    # Annotations may name types that are imported only for type checkers.
    signature = inspect.signature(tracker.update, annotation_format=Format.FORWARDREF)
    inputs = tuple(name for name in OPTIONAL_INPUTS if name in signature.parameters)
    try:
        signature.bind("xyxy", "score", **dict.fromkeys(inputs))
    except TypeError:
        raise InputError(
            f"tracker {label}: update{signature} must take xyxy and score, "
            f"then any of {', '.join(OPTIONAL_INPUTS)}"
        ) from None
    return inputs


def _network_of(tracker: Any) -> str | None:
    """The name of an attribute that holds a torch network, if there is one."""
    if "torch" not in sys.modules:
        return None
    module = sys.modules["torch"].nn.Module
    members = inspect.getmembers_static(tracker, lambda value: isinstance(value, module))
    if isinstance(tracker, module):
        members += tracker.named_children()
    return members[0][0] if members else None


def _as_tracks(answer: Any, detections: Floats) -> Tracks:
    """A checked copy of what a tracker returned."""
    if hasattr(answer, "tracker_id"):  # supervision.Detections, where -1 marks a box without a track
        ids = _whole_numbers("tracker_id", [] if answer.tracker_id is None else answer.tracker_id)
        xyxy = _boxes(answer.xyxy, len(ids))[ids != -1]
        ids = ids[ids != -1]
    elif hasattr(answer, "xyxy") and hasattr(answer, "id"):
        ids = _whole_numbers("id", answer.id)
        xyxy = _boxes(answer.xyxy, len(ids))
    else:
        raise ValueError(
            f"it returned {type(answer).__name__}, not an object with xyxy and id, or supervision.Detections"
        )
    distinct, counts = np.unique(ids, return_counts=True)
    if (counts > 1).any():
        raise ValueError(f"it returned id {distinct[counts > 1][0]} twice")
    if (ids < 0).any():
        raise ValueError(f"it returned the negative id {ids.min()}")
    if getattr(answer, "detection", None) is None:
        return Tracks(xyxy, ids, match_boxes(xyxy, detections, MIN_IOU_WITH_DETECTION))
    rows = _whole_numbers("detection", answer.detection)
    if len(rows) != len(ids) or (rows < -1).any() or (rows >= len(detections)).any():
        raise ValueError(f"`detection` must give each track -1 or one of the {len(detections)} input rows")
    return Tracks(xyxy, ids, rows)


def _boxes(values: Any, count: int) -> Floats:
    xyxy = np.asarray(values, np.float64).copy()
    if xyxy.shape != (count, 4) and (count or xyxy.size):
        raise ValueError(f"it returned {count} ids and boxes of shape {xyxy.shape}, not ({count}, 4)")
    if not np.isfinite(xyxy).all():
        raise ValueError("it returned a box that is not finite")
    return xyxy.reshape(count, 4)


def _whole_numbers(name: str, values: Any) -> Ints:
    numbers = np.asarray(values)
    if numbers.ndim == 1 and numbers.dtype.kind in "iuf" and np.isfinite(numbers).all():
        whole = numbers.astype(np.int64)
        if (whole == numbers).all():
            return whole
    raise ValueError(f"`{name}` must be one whole number per track")
