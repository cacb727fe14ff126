"""The trackers behind Ultralytics' `model.track`."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, ClassVar

import numpy as np

from trackshake.core.arrays import Image, Observation, Tracks
from trackshake.core.choices import import_extra
from trackshake.core.ultralytics import import_ultralytics
from trackshake.tracking.custom import unattacked_model
from trackshake.tracking.outside.adapter import Adapter
from trackshake.tracking.outside.options import typed_options, with_config

# Only boxes in relative units, which no tracker reads, depend on the frame's size.
UNKNOWN_SIZE = (1, 1)


class Ultralytics(Adapter):
    extra = "ultralytics"
    kinds: ClassVar = {
        "botsort": "Ultralytics' BoT-SORT",
        "bytetrack": "Ultralytics' ByteTrack",
        "deepocsort": "Ultralytics' Deep OC-SORT",
        "fasttrack": "Ultralytics' FastTracker",
        "ocsort": "Ultralytics' OC-SORT",
        "tracktrack": "Ultralytics' TrackTrack",
    }
    base_classes: ClassVar = {
        "ultralytics.trackers.byte_tracker.BYTETracker",
        "ultralytics.trackers.track_tracker.TRACKTRACK",
    }
    own_embedder = "the features of the YOLO detector (model: auto)"

    @classmethod
    def factory(cls, label: str, kind: str, settings: Mapping[str, str]) -> Callable[[], Any]:
        given = with_config(label, settings, "tracker_type", kind)
        utils = _import("utils")
        defaults = utils.YAML.load(utils.ROOT / "cfg" / "trackers" / f"{kind}.yaml")
        del defaults["tracker_type"]
        options = defaults | typed_options(label, given, defaults)
        _refuse_reid_model(label, options)  # before the tracker is made, which would load the model
        return partial(_create, kind, options)

    def refuse_own_model(self, label: str) -> None:
        _refuse_reid_model(label, vars(self.tracker.args))

    @property
    def uses_features(self) -> bool:
        return getattr(self.tracker, "encoder", None) is not None

    @property
    def uses_frames(self) -> bool:
        return hasattr(self.tracker, "gmc") and self.tracker.gmc.method is not None

    @property
    def stand_ins(self) -> tuple[str, ...]:
        if not hasattr(self.tracker, "compute_frame_extras"):
            return super().stand_ins
        return (*super().stand_ins, "It was not given the boxes that it would recover from YOLO's NMS.")

    def step(self, seen: Observation, bgr: Image | None) -> Tracks:
        from ultralytics.engine.results import Boxes

        rows = np.column_stack([seen.xyxy, seen.score, np.zeros(len(seen))]).astype(np.float32)
        answer = self.tracker.update(Boxes(rows, UNKNOWN_SIZE), bgr, feats=seen.feature).reshape(-1, 8)
        return Tracks(answer[:, :4], answer[:, 4], answer[:, 7])


def _refuse_reid_model(label: str, options: Mapping[str, Any]) -> None:
    if options.get("with_reid") and options.get("model", "auto") != "auto":
        raise unattacked_model(label, options["model"], "Set model=auto")


def _import(part: str) -> Any:
    import_extra("lap", Ultralytics.extra)  # which Ultralytics would try to install
    return import_ultralytics(part)


def _create(kind: str, options: dict[str, Any]) -> Any:
    arguments = _import("utils").IterableSimpleNamespace(tracker_type=kind, **options)
    return _import("trackers.track").TRACKER_MAP[kind](arguments)
