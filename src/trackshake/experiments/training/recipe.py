"""Everything that decides a training's result, and the network that it starts from."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path

import torch
from pydantic import Field
from torch import nn

from trackshake.core.errors import InputError
from trackshake.core.files import sha256
from trackshake.core.settings import Settings
from trackshake.experiments.training.halves import Halves
from trackshake.models.checkpoint import load_strictly, read_state
from trackshake.models.faster_rcnn import FasterRCNN
from trackshake.models.foveabox import FoveaBox
from trackshake.models.hub import WEIGHTS_NAME, hub_file
from trackshake.models.pyramid import Backbone, PyramidNetwork
from trackshake.models.request import Size

NETWORKS: dict[str, type[PyramidNetwork]] = {"faster-rcnn": FasterRCNN, "foveabox": FoveaBox}
USUAL_SIZES = {"resnet18": (320, 576), "resnet50": (800, 1440)}
USUAL_RATES = {"resnet18": 1e-3, "resnet50": 2.5e-4}  # the wide heads have no norms, and overshoot at 1e-3


class NetworkSettings(Settings):
    backbone: Backbone = "resnet50"
    size: Size | None = None
    backbone_weights: Path | None = None

    def start(self, models: Path | None) -> Path:
        """The ImageNet weights of the backbone."""
        if self.backbone_weights is None:
            return hub_file(f"timm/{self.backbone}.a1_in1k", WEIGHTS_NAME, models)
        if not self.backbone_weights.expanduser().is_file():
            raise InputError(f"{self.backbone_weights}: no such weights file")
        return self.backbone_weights.expanduser()


class Schedule(Settings):
    steps: int | None = Field(ge=1)
    batch_size: int = Field(ge=1, le=256)
    learning_rate: float = Field(gt=0, le=1)
    seed: int = Field(ge=0, lt=2**63)


class Course(Schedule):
    """A schedule of known length. Its subclasses add what else decides the result."""

    steps: int

    def metadata(self) -> dict[str, str]:
        """What the finished file says of itself."""
        return {"recipe": self.model_dump_json()}


class Recipe(Course):
    detector: str
    backbone: Backbone
    size: Size
    backbone_sha256: str
    data_sha256: str

    def metadata(self) -> dict[str, str]:
        """With the file's `Layout`."""
        return super().metadata() | {
            "detector": self.detector,
            "backbone": self.backbone,
            "classes": json.dumps(["person"]),
            "size": "{}x{}".format(*self.size),
        }

    def network(self, start: Path) -> PyramidNetwork:
        torch.manual_seed(self.seed)
        kind = NETWORKS[self.detector]
        network = kind(self.backbone, len(kind.column_names(["person"])))
        state = {key: value for key, value in read_state(start).items() if not key.startswith("fc.")}
        load_strictly(network.trunk, state, start, self.backbone)
        network.trunk.eval()  # batches are too small for batch norm's statistics
        for name, module in network.trunk.named_modules():
            if name in ("conv1", "layer1") or isinstance(module, nn.BatchNorm2d):
                module.requires_grad_(False)
        return network


def data_hash(sequences: Sequence[Halves]) -> str:
    digest = hashlib.sha256()
    for halves in sequences:
        recording = halves.recording
        assert recording.ground_truth is not None
        digest.update(
            f"{halves.first} {recording.fingerprint(halves.first)} {sha256(recording.ground_truth)}".encode()
        )
    return digest.hexdigest()
