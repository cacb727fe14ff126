"""The demo's small detector and embedder. `scripts/train_demo_models.py` makes their weights."""

from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from trackshake.core.files import sha256
from trackshake.models.checkpoint import load_strictly, read_state
from trackshake.models.detector import Candidates, Detector, DetectorSettings, class_columns
from trackshake.models.embedder import Embedder
from trackshake.models.osnet import OSNetSettings
from trackshake.models.pixels import Standardise
from trackshake.models.request import Request, Size
from trackshake.models.resizing import fit
from trackshake.models.tuning import frozen, tuned
from trackshake.models.yolox import LARGEST_LOG_SIZE

WEIGHTS_FOLDER = Path(__file__).with_name("demo_weights")
INPUT_SIZE, CROP_SIZE = (180, 320), (128, 64)
STRIDE = 8
CORE = 0.2  # cells within this share of a box's width and height from its centre answer for it


def _conv(inputs: int, outputs: int, stride: int = 1, dilation: int = 1) -> nn.Sequential:
    conv = nn.Conv2d(inputs, outputs, 3, stride, dilation, dilation, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class Residual(nn.Sequential):
    def forward(self, maps: Tensor) -> Tensor:
        return maps + super().forward(maps)


class SmallDetector(nn.Module):
    """One map of cells, each with the log distances to a box's four sides and a score."""

    def __init__(self) -> None:
        super().__init__()
        context = (Residual(_conv(48, 48, dilation=dilation)) for dilation in (1, 2, 3, 1))
        self.body = nn.Sequential(_conv(3, 16, 2), _conv(16, 32, 2), _conv(32, 48, 2), *context)
        self.head = nn.Conv2d(48, 5, 1)

    def forward(self, images: Tensor) -> list[Tensor]:
        return [self.head(self.body(images))]

    def decode(self, maps: list[Tensor]) -> tuple[Tensor, Tensor, Tensor]:
        """Boxes and logits, batch x cells, and the cells' points."""
        outputs = maps[0].flatten(2).mT
        points = (torch.cartesian_prod(*map(torch.arange, maps[0].shape[2:])).flip(1) * STRIDE).to(outputs)
        reach = outputs[..., :4].clamp(max=LARGEST_LOG_SIZE).exp() * 2 * STRIDE
        return torch.cat([points - reach[..., :2], points + reach[..., 2:]], 2), outputs[..., 4], points

    def loss(self, maps: list[Tensor], size: Size, people: list[Tensor]) -> Tensor:
        boxes, logits, points = self.decode(maps)
        wanted, shape = torch.zeros_like(logits), logits.new_zeros(())
        for index, truth in enumerate(people):
            if len(truth):
                centres, sides = (truth[:, :2] + truth[:, 2:]) / 2, truth[:, 2:] - truth[:, :2]
                core = (CORE * sides).clamp(min=STRIDE / 2)
                distance, nearest = ((points[:, None] - centres).abs() / core).amax(2).min(1)
                cells = distance <= 1
                errors = (boxes[index, cells] - truth[nearest[cells]]).abs() / sides[nearest[cells]].repeat(
                    1, 2
                )
                shape = shape + errors.sum()
                # A cell's score is taught to fall with its error, so that suppression keeps the best box.
                wanted[index, cells] = (1 - errors.detach().sum(1) / 2).clamp(min=0.1)
        presence = functional.binary_cross_entropy_with_logits(logits, wanted, reduction="sum")
        return (presence + 3 * shape) / wanted.count_nonzero().clamp(min=1)


def small_embedder() -> nn.Sequential:
    """A plain residual network. Like OSNet's, its features are averaged over the crop and never negative."""
    return nn.Sequential(
        Standardise(),
        _conv(3, 16, 2),
        _conv(16, 32, 2),
        Residual(_conv(32, 32)),
        _conv(32, 64, 2),
        Residual(_conv(64, 64)),
        _conv(64, 96, 2),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        nn.Linear(96, 128),
        nn.BatchNorm1d(128),
        nn.ReLU(),
    )


def _fill(network: nn.Module, request: Request, own: Path | None) -> str:
    """Load the user's weights or the built-in ones, and return their hash."""
    path = request.weights(own or WEIGHTS_FOLDER / f"{request.name}.safetensors")
    load_strictly(network, read_state(path), path, request.name)
    frozen(tuned(network) if request.tune else network, request.device)
    return sha256(path)


class DemoDetector(Detector):
    def __init__(self, request: Request) -> None:
        settings = request.read(DetectorSettings)
        class_columns(request.name, settings.classes, ["person"])
        self._network = SmallDetector()
        self._standardise = Standardise().to(request.device)
        super().__init__(
            request.name, settings, _fill(self._network, request, settings.weights), request.device
        )

    def candidates(self, frame: Tensor, *, rough: bool = False) -> Candidates:
        images = self._standardise(fit(frame, self.settings.size or INPUT_SIZE))
        (boxes,), (logits,), points = self._network.decode(self._network(images))
        back = frame.new_tensor([frame.shape[2] / images.shape[3], frame.shape[1] / images.shape[2]])
        return Candidates(boxes * back.repeat(2), logits.sigmoid(), points * back)


def load_embedder(request: Request) -> Embedder:
    network = small_embedder()
    digest = _fill(network, request, request.read(OSNetSettings).weights)
    return Embedder(request.name, network, digest, request.device, CROP_SIZE)
