"""BoxMOT's trackers, in Python and in C++."""

import logging
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, ClassVar

import numpy as np

from trackshake.core.arrays import Image, Observation, Tracks
from trackshake.core.choices import import_extra
from trackshake.tracking.custom import unattacked_model
from trackshake.tracking.outside.adapter import Adapter
from trackshake.tracking.outside.options import plain_defaults_of, typed_options, with_config

MODEL_OPTIONS = ("model", "reid_model", "reid_model_path", "reid_weights", "weights")
# BoxMOT's factory overwrites these arguments, so a setting would have no effect.
FIXED_ARGUMENTS = ("is_obb", "per_class")


class BoxMot(Adapter):
    extra = "boxmot"
    kinds: ClassVar = {
        "boosttrack": "BoxMOT's BoostTrack",
        "botsort": "BoxMOT's BoT-SORT",
        "bytetrack": "BoxMOT's ByteTrack",
        "deepocsort": "BoxMOT's Deep OC-SORT",
        "hybridsort": "BoxMOT's Hybrid-SORT",
        "occluboost": "BoxMOT's OccluBoost",
        "ocsort": "BoxMOT's OC-SORT",
        "sfsort": "BoxMOT's SF-SORT",
        "strongsort": "BoxMOT's StrongSORT",
    }
    base_classes: ClassVar = {
        "boxmot.trackers.base.BaseTracker",
        "boxmot.trackers.common.native.NativeTrackerAdapter",
    }
    own_embedder = "BoxMOT's ReID model"

    @classmethod
    def factory(cls, label: str, kind: str, settings: Mapping[str, str]) -> Callable[[], Any]:
        given = with_config(label, settings, "tracker", kind)
        for name in MODEL_OPTIONS:
            if name in given:
                raise unattacked_model(label, given[name], f"Leave `{name}` out")
        options = typed_options(label, given, {"backend": "python"} | _defaults(kind))
        return partial(_create, kind, options.pop("backend", "python"), options)

    def refuse_own_model(self, label: str) -> None:
        tracker = self.tracker
        if self.uses_features and (tracker._raw_reid_configured or tracker._reid_encoder_spec):
            raise unattacked_model(label, "its own ReID model", "Make it without one")

    @property
    def uses_features(self) -> bool:
        return self.tracker.requirements.embeddings

    @property
    def uses_frames(self) -> bool:
        return self.tracker.requirements.frame

    def step(self, seen: Observation, bgr: Image | None) -> Tracks:
        import torch
        from boxmot.structures import Boxes, Detections

        detections = Detections(
            geometry=Boxes(torch.from_numpy(seen.xyxy).float()),
            scores=torch.from_numpy(seen.score).float(),
            class_ids=torch.zeros(len(seen), dtype=torch.int64),
            sample_id="frame",
            embeddings=None if seen.feature is None or not seen else torch.from_numpy(seen.feature).float(),
        )
        tracks = self.tracker.update(detections, bgr)
        xyxy = tracks.geometry.values.numpy().astype(np.float64)
        return Tracks(xyxy, tracks.track_ids.numpy(), tracks.detection_indices.numpy())


def _import(module: str) -> Any:
    # It logs every new tracker, and there is one per clip.
    import_extra("boxmot.utils", BoxMot.extra).logger.setLevel(logging.WARNING)
    return import_extra(module, BoxMot.extra)


def _defaults(kind: str) -> dict[str, Any]:
    """All that can be set: the tuned values of BoxMOT's own file, and the constructors' other arguments."""
    defaults: dict[str, Any] = {}
    for base in _import("boxmot.trackers.registry").get_tracker_class(kind).__mro__:
        defaults = plain_defaults_of(base.__init__) | defaults
    defaults |= _import("boxmot.trackers.config").load_tracker_defaults(kind)
    # The factory also refuses a name with capitals, such as Hybrid-SORT's EG_weight_high_score.
    names = sorted(name for name in defaults if name.islower() and name not in FIXED_ARGUMENTS)
    return {name: defaults[name] for name in names}


def _create(kind: str, backend: str, options: dict[str, Any]) -> Any:
    spec = _import("boxmot.trackers.specs").TrackerSpec(kind, backend, options=tuple(sorted(options.items())))
    return _import("boxmot").create_tracker(spec)
