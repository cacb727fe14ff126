"""The trackers of Roboflow's `trackers` package."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, ClassVar

import numpy as np

from trackshake.core.arrays import Image, Observation, Tracks
from trackshake.core.choices import import_extra
from trackshake.core.errors import InputError
from trackshake.tracking.outside.adapter import Adapter
from trackshake.tracking.outside.options import plain_defaults_of, typed_options, with_config

CLASS_NAMES = {
    "botsort": "BoTSORTTracker",
    "bytetrack": "ByteTrackTracker",
    "cbiou": "CBIoUTracker",
    "ocsort": "OCSORTTracker",
    "sort": "SORTTracker",
}


class Roboflow(Adapter):
    extra = "trackers"
    kinds: ClassVar = {kind: f"Roboflow's {name}" for kind, name in CLASS_NAMES.items()}
    base_classes: ClassVar = {"trackers.core.base.BaseTracker"}

    @classmethod
    def factory(cls, label: str, kind: str, settings: Mapping[str, str]) -> Callable[[], Any]:
        tracker_class = getattr(import_extra(f"trackers.core.{kind}.tracker", cls.extra), CLASS_NAMES[kind])
        options = typed_options(label, with_config(label, settings), plain_defaults_of(tracker_class))
        return partial(tracker_class, **options)

    def refuse_own_model(self, label: str) -> None:
        if getattr(self.tracker, "mask_manager", None) is not None:
            raise InputError(
                f"{label} would read pixels with mask models, which the attack never sees. "
                "Make it without a mask manager"
            )

    @property
    def uses_features(self) -> bool:
        return False

    @property
    def uses_frames(self) -> bool:
        return getattr(self.tracker, "enable_cmc", False)

    def step(self, seen: Observation, bgr: Image | None) -> Tracks:
        from supervision import Detections

        rows = np.arange(len(seen))
        detections = Detections(seen.xyxy, confidence=seen.score, class_id=rows * 0, data={"row": rows})
        answer = self.tracker.update(detections, bgr)
        tracked = answer.tracker_id != -1
        # An answer without boxes comes without `data` too.
        rows = answer.data.get("row", rows[:0])
        return Tracks(answer.xyxy[tracked], answer.tracker_id[tracked], rows[tracked])
