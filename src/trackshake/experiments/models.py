"""The models that a user chose, each loaded once and only when it is first used."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from trackshake.core.errors import InputError
from trackshake.models.catalog import DEFAULT_DETECTOR, DEFAULT_EMBEDDER

if TYPE_CHECKING:
    from torch import nn

    from trackshake.models.detector import Detector
    from trackshake.models.embedder import Embedder
    from trackshake.models.loading import Loader

type ModelChoice = str | nn.Module


@dataclass(frozen=True)
class ModelChoices:
    detector: ModelChoice | None
    detections: Path | None
    embedder: ModelChoice | None
    classes: tuple[str | int, ...]
    device: str
    folder: Path | None
    surrogates: tuple[ModelChoice, ...] = ()
    # Choices that are made from this one by `replace` share what is loaded.
    loaded: dict[object, Any] = field(default_factory=dict, compare=False, repr=False)

    def __post_init__(self) -> None:
        if self.detections is not None and self.detector is not None:
            raise InputError("give either a detector or stored detections, not both")
        if self.detections is not None and self.classes:
            raise InputError("classes are chosen by a detector; stored detections are used as they are")

    @cached_property
    def loader(self) -> Loader:
        from trackshake.models.loading import Loader
        from trackshake.models.tuning import choose_device

        return Loader(choose_device(self.device), self.folder)

    @cached_property
    def loaded_detector(self) -> Detector | None:
        if self.detections is not None:
            return None
        choice = DEFAULT_DETECTOR if self.detector is None else self.detector
        return self._once(self.loader.detector, choice, "+".join(map(str, self.classes)) or None)

    @cached_property
    def loaded_embedder(self) -> Embedder:
        return self._once(self.loader.embedder, DEFAULT_EMBEDDER if self.embedder is None else self.embedder)

    @cached_property
    def loaded_surrogates(self) -> list[Embedder]:
        return [self._once(self.loader.embedder, surrogate) for surrogate in self.surrogates]

    def _once(self, load: Callable[..., Any], choice: ModelChoice, *settings: str | None) -> Any:
        # The choice is kept beside its model, so that no other object can take over its id.
        key = load.__name__, choice if isinstance(choice, str) else id(choice), settings
        if key not in self.loaded:
            self.loaded[key] = choice, load(choice, *settings)
        return self.loaded[key][1]
