"""YOLOX as a detector: its two pixel conventions, and decoding."""

from functools import cached_property, lru_cache
from typing import Literal

import torch
from torch import Tensor, nn

from trackshake.core.files import sha256
from trackshake.models.checkpoint import load_strictly, read_state
from trackshake.models.detector import (
    Candidates,
    Detector,
    DetectorSettings,
    class_columns,
    letterbox,
    size_for,
)
from trackshake.models.labels import COCO, class_names
from trackshake.models.pixels import Standardise
from trackshake.models.request import Request, Size
from trackshake.models.tuning import frozen, gradient_dtype, in_dtype, tuned
from trackshake.models.yolox_network import STRIDES, YOLOX, Focus

PADDING = 114 / 255
LARGEST_LOG_SIZE = 10  # keeps exp() finite, whatever a perturbation does


class YOLOXSettings(DetectorSettings):
    # Files do not say what they were trained on. ByteTrack's have one class and take "imagenet".
    pixels: Literal["auto", "bgr", "imagenet"] = "auto"


@lru_cache(maxsize=8)
def _cells(size: Size, device: torch.device) -> tuple[Tensor, Tensor]:
    """Each cell's column and row, and its stride."""
    grids = [torch.cartesian_prod(*(torch.arange(side // stride) for side in size)) for stride in STRIDES]
    strides = [torch.full((len(grid), 1), stride) for grid, stride in zip(grids, STRIDES, strict=True)]
    return torch.cat(grids).flip(1).float().to(device), torch.cat(strides).float().to(device)


def _usual_pixels(name: str, classes: int) -> int:
    if classes == 1:  # ByteTrack's published inputs
        return 608 * 1088 if name in ("yolox-nano", "yolox-tiny", "yolox-s") else 800 * 1440
    return 480 * 864 if name in ("yolox-nano", "yolox-tiny") else 640 * 1152


class YOLOXDetector(Detector):
    def __init__(self, request: Request) -> None:
        settings = request.read(YOLOXSettings)
        path = request.weights(settings.weights)
        super().__init__(request.name, settings, sha256(path), request.device)
        state = read_state(path)
        classes = len(state.get("head.cls_preds.0.weight", COCO))
        columns = class_columns(self.name, settings.classes, class_names(classes))
        network = YOLOX(self.name, classes)
        load_strictly(network, state, path, self.name)
        for predictor in network.head.cls_preds:
            for parameter in predictor.parameters():
                parameter.data = parameter.data[columns]
        darknet = network.backbone.backbone
        if request.tune and isinstance(darknet.stem, Focus):
            darknet.stem = darknet.stem.as_strided()
            tuned(network)
        self._network = frozen(network, self.device)
        self._rough_dtype = gradient_dtype(self.device) if request.tune else torch.float32
        self._pixels = _usual_pixels(self.name, classes)
        takes_bgr = settings.pixels == "bgr" or (settings.pixels == "auto" and classes > 1)
        self._standardise = None if takes_bgr else Standardise().to(self.device)

    @cached_property
    def _rough_network(self) -> nn.Module:
        return in_dtype(self._network, self._rough_dtype)

    def candidates(self, frame: Tensor, *, rough: bool = False) -> Candidates:
        height, width = self.settings.size or size_for(frame.shape[1:], self._pixels)
        size = height + -height % 32, width + -width % 32
        images, scale = letterbox(frame, size, PADDING)
        images = self._standardise(images) if self._standardise else images.flip(1) * 255
        outputs = self._rough_network(images.to(self._rough_dtype)) if rough else self._network(images)
        outputs = outputs[0].float()
        grid, stride = _cells(size, self.device)
        step = stride / scale
        centre = (outputs[:, :2] + grid) * step
        half = outputs[:, 2:4].clamp(max=LARGEST_LOG_SIZE).exp() * step / 2
        scores = outputs[:, 4].sigmoid() * outputs[:, 5:].amax(1).sigmoid()
        return Candidates(torch.cat([centre - half, centre + half], 1), scores, (grid + 0.5) * step)
