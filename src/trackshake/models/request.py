"""What a model's loader is given."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import torch
from pydantic import BeforeValidator, Field

from trackshake.core.errors import InputError
from trackshake.core.settings import Settings
from trackshake.models.weights import WeightsFile, find_weights


def _split_size(value: Any) -> Any:
    if isinstance(value, str) and value.lower().count("x") != 1:
        raise ValueError("write a size as HEIGHTxWIDTH, such as 480x864")
    return value.lower().split("x") if isinstance(value, str) else value


Side = Annotated[int, Field(ge=32, le=4096)]
Size = Annotated[tuple[Side, Side], BeforeValidator(_split_size)]


@dataclass(frozen=True)
class Request:
    name: str
    settings: dict[str, str]
    device: torch.device
    accepted: tuple[WeightsFile, ...] = ()
    folder: Path | None = None
    # False gives plain float32 PyTorch, the baseline of the benchmarks.
    tune: bool = True

    def read[SettingsType: Settings](self, settings_type: type[SettingsType]) -> SettingsType:
        return settings_type.read(self.name, self.settings)

    def weights(self, own: Path | None) -> Path:
        """The user's `own` file if there is one, else the name's published weights."""
        if own is None:
            return find_weights(self.name, self.accepted, self.folder)
        if not own.expanduser().is_file():
            raise InputError(f"{own}: no such weights file")
        return own.expanduser()
