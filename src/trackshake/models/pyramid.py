"""What Faster R-CNN and FoveaBox share: a ResNet under a feature pyramid, and files that describe it."""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import ClassVar, Literal

import torch
import torchvision
from pydantic import Json
from safetensors import SafetensorError, safe_open
from torch import Tensor, nn
from torch.nn import functional

from trackshake.core.errors import InputError
from trackshake.core.files import sha256
from trackshake.core.settings import Settings
from trackshake.models.checkpoint import State, load_strictly, read_state
from trackshake.models.detector import Candidates, Detector, DetectorSettings, class_columns
from trackshake.models.pixels import Standardise
from trackshake.models.request import Request, Size
from trackshake.models.resizing import fit
from trackshake.models.tuning import frozen, gradient_dtype, in_dtype, tuned

type Backbone = Literal["resnet18", "resnet50"]

# The channels of a ResNet's four stages.
STAGE_WIDTHS = {"resnet18": (64, 128, 256, 512), "resnet50": (256, 512, 1024, 2048)}


class Layout(Settings):
    """The metadata that `train` writes beside the tensors."""

    detector: str
    backbone: Backbone
    classes: Json[tuple[str, ...]]
    size: Size


def read_metadata(path: Path) -> dict[str, str]:
    """The metadata of a safetensors file; empty for any other."""
    try:
        with safe_open(path, "pt") as file:
            return file.metadata() or {}
    except SafetensorError, OSError:
        return {}


def resnet(backbone: Backbone) -> nn.Module:
    return torchvision.models.get_model(backbone, weights=None, num_classes=1)


class PyramidNetwork(nn.Module, ABC):
    """`forward` maps standardised images to a list of maps, and may run in bfloat16. The rest is float32."""

    # Key patterns of the publisher's older files, with today's names.
    renamed: ClassVar[Mapping[str, str]]

    @abstractmethod
    def __init__(self, backbone: Backbone, columns: int) -> None:
        super().__init__()

    @staticmethod
    @abstractmethod
    def column_names(classes: Sequence[str]) -> list[str]:
        """The columns of a head that tells `classes` apart."""

    @staticmethod
    @abstractmethod
    def published_columns(state: State) -> list[str]:
        """The columns of a file without metadata."""

    @property
    @abstractmethod
    def trunk(self) -> nn.Module:
        """The ResNet, without its classifier."""

    @abstractmethod
    def candidates(self, maps: list[Tensor], size: Size, columns: list[int]) -> Candidates:
        """The candidates of a batch of one, in the pixels of an image of `size` before padding."""

    @abstractmethod
    def loss(self, maps: list[Tensor], size: Size, people: list[Tensor]) -> Tensor:
        """The training loss of a one-class head, given each image's boxes."""

    def take_published_habits(self) -> None:
        """Set what the publisher's files need and do not store."""


class PyramidDetector(Detector):
    network_type: ClassVar[type[PyramidNetwork]]

    def __init__(self, request: Request) -> None:
        settings = request.read(DetectorSettings)
        path = request.weights(settings.weights)
        super().__init__(request.name, settings, sha256(path), request.device)
        state = read_state(path)
        for old, new in self.network_type.renamed.items():
            state = {re.sub(old, new, key): value for key, value in state.items()}
        if layout := self._layout(path):
            names = self.network_type.column_names(layout.classes)
            network = self.network_type(layout.backbone, len(names))
        else:
            names = self.network_type.published_columns(state)
            network = self.network_type("resnet50", len(names))
            network.take_published_habits()
        load_strictly(network, state, path, self.name)
        self._columns = class_columns(self.name, settings.classes, names)
        self._bounds = settings.size or (layout.size if layout else None)
        self._network = network
        frozen(tuned(network) if request.tune else network, self.device)
        self._rough_dtype = gradient_dtype(self.device) if request.tune else torch.float32
        self._standardise = Standardise().to(self.device)

    def _layout(self, path: Path) -> Layout | None:
        metadata = read_metadata(path)
        if "detector" not in metadata:
            return None
        if metadata["detector"] != self.name:
            raise InputError(f"{path}: not weights for {self.name}: they are for {metadata['detector']!r}")
        return Layout.read(str(path), {key: metadata[key] for key in Layout.model_fields if key in metadata})

    @cached_property
    def _rough_network(self) -> nn.Module:
        return in_dtype(self._network, self._rough_dtype)

    def candidates(self, frame: Tensor, *, rough: bool = False) -> Candidates:
        images = self._standardise(fit(frame, self._bounds))
        height, width = images.shape[2:]
        images = functional.pad(images, (0, -width % 32, 0, -height % 32))
        maps = self._rough_network(images.to(self._rough_dtype)) if rough else self._network(images)
        found = self._network.candidates([level.float() for level in maps], (height, width), self._columns)
        back = frame.new_tensor([frame.shape[2] / width, frame.shape[1] / height])
        return Candidates(found.boxes * back.repeat(2), found.scores, found.points * back)
