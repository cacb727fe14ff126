"""Trackers of other packages. A package is imported only when one of its trackers is chosen."""

from dataclasses import dataclass

from trackshake.tracking.outside.adapter import Adapter
from trackshake.tracking.outside.boxmot import BoxMot
from trackshake.tracking.outside.deep_sort_realtime import DeepSortRealtime
from trackshake.tracking.outside.roboflow import Roboflow
from trackshake.tracking.outside.ultralytics import Ultralytics

ADAPTERS: tuple[type[Adapter], ...] = (BoxMot, Roboflow, DeepSortRealtime, Ultralytics)


@dataclass(frozen=True)
class OutsideTracker:
    adapter: type[Adapter]
    kind: str

    @property
    def summary(self) -> str:
        return f"{self.adapter.kinds[self.kind]}, unchanged. Needs the extra [{self.adapter.extra}]."


OUTSIDE_TRACKERS = {
    f"{adapter.extra}/{kind}" if kind else adapter.extra: OutsideTracker(adapter, kind)
    for adapter in ADAPTERS
    for kind in adapter.kinds
}


def adapter_of(tracker: object) -> type[Adapter] | None:
    """The adapter of the package that a tracker's class, or one of its bases, comes from."""
    lineage = {f"{base.__module__}.{base.__name__}" for base in type(tracker).__mro__}
    return next((adapter for adapter in ADAPTERS if lineage & adapter.base_classes), None)
