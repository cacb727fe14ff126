"""From a user's choice to a loaded detector or embedder."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import nn

from trackshake.core.choices import Choice, import_object, look_up
from trackshake.core.errors import InputError
from trackshake.models.catalog import DETECTORS, EMBEDDERS, Model
from trackshake.models.custom import CustomDetector, custom_embedder
from trackshake.models.detector import Detector
from trackshake.models.embedder import Embedder
from trackshake.models.request import Request


@dataclass(frozen=True)
class Loader:
    device: torch.device
    folder: Path | None = None
    tune: bool = True

    def detector(self, choice: str | nn.Module, classes: str | None = None) -> Detector:
        overrides = {} if classes is None else {"classes": classes}
        return self._load("detector", choice, overrides, DETECTORS, CustomDetector)

    def embedder(self, choice: str | nn.Module) -> Embedder:
        return self._load("embedder", choice, {}, EMBEDDERS, custom_embedder)

    def _load[Loaded: Detector | Embedder](
        self,
        kind: str,
        choice: str | nn.Module,
        overrides: dict[str, str],
        registry: Mapping[str, Model],
        wrap: Callable[[Request, nn.Module], Loaded],
    ) -> Loaded:
        if not isinstance(choice, str):
            name = getattr(choice, "__name__", type(choice).__name__)
            return wrap(Request(name, overrides, self.device), _as_module(kind, name, choice))
        parsed = Choice.parse(choice)
        settings = parsed.settings | overrides
        if parsed.is_import_path:
            module = _as_module(kind, parsed.name, import_object(parsed.name))
            return wrap(Request(parsed.name, settings, self.device), module)
        # A family such as timm/resnet18 has one entry, timm/NAME, and its names keep their letter case.
        family, slash, _ = parsed.name.partition("/")
        if slash and f"{family}/NAME" in registry:
            name, model = parsed.name, registry[f"{family}/NAME"]
        else:
            name, model = parsed.name.lower(), look_up(kind, parsed.name, registry)
        request = Request(name, settings, self.device, model.weights, self.folder, self.tune)
        return import_object(model.loader)(request)


def _as_module(kind: str, name: str, source: object) -> nn.Module:
    if callable(source) and not isinstance(source, nn.Module):
        try:
            source = source()
        except TypeError as error:
            raise InputError(f"{name}: cannot be called without arguments: {error}") from error
    if not isinstance(source, nn.Module):
        raise InputError(f"{name}: your own {kind} must be a torch.nn.Module, or a function that returns one")
    return source
