"""The models of an audit: those that feed the trackers, and those that attacks are made for."""

from dataclasses import dataclass, field, replace

import torch

from trackshake.core.arrays import BoxTable
from trackshake.core.code import package_hash
from trackshake.defences.registry import Defence
from trackshake.experiments.footage import Clip
from trackshake.experiments.results import ModelRecord
from trackshake.experiments.store import key_of
from trackshake.models.detector import Detector, confident_score
from trackshake.models.embedder import Embedder
from trackshake.models.perception import Perception

STORED = "stored detections"


@dataclass(frozen=True)
class Optics:
    detector: Detector | None  # None where each clip brings its stored detections
    embedder: Embedder
    device: torch.device
    defence: Defence = field(default_factory=Defence)
    seed: int | None = None  # of the defence's randomness

    def defended(self, defence: Defence, seed: int) -> Optics:
        if not defence.changes_perception:
            return self
        embedder = replace(self.embedder, around=defence.embed) if defence.embed else self.embedder
        return replace(self, embedder=embedder, defence=defence, seed=seed)

    @property
    def confident_score(self) -> float:
        return confident_score(self.detector)

    @property
    def finds_people_only(self) -> bool:
        classes = self.detector.settings.classes if self.detector else ()
        return all(name.lower() in ("person", "0") for name in classes)

    def perception(self, clip: Clip) -> Perception:
        boxes = self.detector or clip.detections
        assert boxes is not None
        return Perception(boxes, self.embedder, self.device, self.defence.filter_frame, self.seed)

    def key(self, clip: Clip) -> str:
        """Changes with anything that could change what is perceived in the clip."""
        detector = self.detector_record([clip]).model_dump()
        embedder = embedder_record(self.embedder).model_dump()
        models = package_hash("models"), detector, embedder, self.device.type
        return key_of(clip.fingerprint, clip.numbers.start, models, self.defence.identity, self.seed)

    def detector_record(self, clips: list[Clip]) -> ModelRecord:
        if self.detector is None:
            return ModelRecord(name=STORED, sha256=key_of([table_key(clip.detections) for clip in clips]))
        settings = self.detector.settings.model_dump(mode="json", exclude={"weights"})
        return ModelRecord(name=self.detector.name, sha256=self.detector.sha256, settings=settings)


def embedder_record(embedder: Embedder) -> ModelRecord:
    return ModelRecord(name=embedder.name, sha256=embedder.sha256, settings={"size": [*embedder.crop_size]})


def table_key(table: BoxTable | None) -> str | None:
    if table is None:
        return None
    columns = table.frame, table.id, table.xyxy, table.score, table.label
    return key_of([None if column is None else column.tolist() for column in columns])
