"""The models that a user chose, each loaded once and only when it is first used."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from trackshake.core.errors import InputError
from trackshake.models.catalog import DEFAULT_DETECTOR, DEFAULT_EMBEDDER

if TYPE_CHECKING:
    from torch import nn

    from trackshake.models.detector import Detector
    from trackshake.models.embedder import Embedder
    from trackshake.models.loading import Loader

ModelChoice: TypeAlias = "str | nn.Module"


@dataclass(frozen=True)
class ModelChoices:
    detector: "ModelChoice | None"
    detections: Path | None
    embedder: "ModelChoice | None"
    classes: tuple[str | int, ...]
    device: str
    folder: Path | None

    def __post_init__(self) -> None:
        if self.detections is not None and self.detector is not None:
            raise InputError("give either a detector or stored detections, not both")
        if self.detections is not None and self.classes:
            raise InputError("classes are chosen by a detector; stored detections are used as they are")

    @cached_property
    def loader(self) -> "Loader":
        from trackshake.models.loading import Loader
        from trackshake.models.tuning import choose_device

        return Loader(choose_device(self.device), self.folder)

    @cached_property
    def loaded_detector(self) -> "Detector | None":
        if self.detections is not None:
            return None
        choice = DEFAULT_DETECTOR if self.detector is None else self.detector
        return self.loader.detector(choice, "+".join(map(str, self.classes)) or None)

    @cached_property
    def loaded_embedder(self) -> "Embedder":
        return self.loader.embedder(DEFAULT_EMBEDDER if self.embedder is None else self.embedder)
