"""OSNet (Zhou et al., ICCV 2019), with its IBN and AIN forms. Attribute names follow the official files."""

from pathlib import Path
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional

from trackshake.core.files import sha256
from trackshake.core.settings import Settings
from trackshake.models.checkpoint import load_strictly, read_state
from trackshake.models.embedder import Embedder
from trackshake.models.layers import named
from trackshake.models.pixels import Standardise
from trackshake.models.request import Request
from trackshake.models.tuning import drop_vanished_weights, frozen, gradient_dtype, tuned

Form = Literal["plain", "ibn", "ain"]

LAYOUTS: dict[str, tuple[tuple[int, int, int, int], Form]] = {
    "osnet-x0.25": ((16, 64, 96, 128), "plain"),
    "osnet-x0.5": ((32, 128, 192, 256), "plain"),
    "osnet-x0.75": ((48, 192, 288, 384), "plain"),
    "osnet-x1.0": ((64, 256, 384, 512), "plain"),
    "osnet-ibn-x1.0": ((64, 256, 384, 512), "ibn"),
    "osnet-ain-x1.0": ((64, 256, 384, 512), "ain"),
}
FEATURE_LENGTH = 512


def linear_unit(inputs: int, outputs: int) -> nn.Sequential:
    return named(conv=nn.Conv2d(inputs, outputs, 1, bias=False), bn=nn.BatchNorm2d(outputs))


def unit(inputs: int, outputs: int) -> nn.Sequential:
    return linear_unit(inputs, outputs).append(nn.ReLU(inplace=True))


def light(width: int) -> nn.Sequential:
    return named(
        conv1=nn.Conv2d(width, width, 1, bias=False),
        conv2=nn.Conv2d(width, width, 3, padding=1, groups=width, bias=False),
        bn=nn.BatchNorm2d(width),
        relu=nn.ReLU(inplace=True),
    )


def stream(width: int, depth: int) -> nn.Sequential:
    return nn.Sequential(*(light(width) for _ in range(depth)))


class Gate(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.fc1 = nn.Conv2d(width, width // 16, 1)
        self.fc2 = nn.Conv2d(width // 16, width, 1)

    def forward(self, streams: list[Tensor]) -> Tensor:
        """The sum of the streams, each weighted by channel. One small product serves all four."""
        pixels = [maps.permute(0, 2, 3, 1).flatten(1, 2) for maps in streams]
        means = torch.stack([values.sum(1, keepdim=True) for values in pixels]) / pixels[0].shape[1]
        hidden = functional.linear(means, self.fc1.weight.flatten(1), self.fc1.bias).relu()
        weights = functional.linear(hidden, self.fc2.weight.flatten(1), self.fc2.bias).sigmoid().unbind()
        mixed = pixels[0] * weights[0]
        for values, weight in zip(pixels[1:], weights[1:], strict=True):
            mixed = mixed.addcmul(values, weight)
        return mixed.unflatten(1, streams[0].shape[2:]).permute(0, 3, 1, 2)


class Block(nn.Module):
    """Four streams of growing depth, mixed by one gate. `normalised` adds the form's instance norm."""

    def __init__(self, inputs: int, outputs: int, form: Form, normalised: bool) -> None:
        super().__init__()
        width = outputs // 4
        self.form = form
        self.conv1 = unit(inputs, width)
        if form == "ain":
            self.conv2 = nn.ModuleList(named(layers=stream(width, depth)) for depth in (1, 2, 3, 4))
        else:
            self.conv2a = light(width)
            self.conv2b, self.conv2c, self.conv2d = (stream(width, depth) for depth in (2, 3, 4))
        self.gate = Gate(width)
        self.conv3 = linear_unit(width, outputs)
        if form == "ain" and normalised:
            del self.conv3.bn
        self.downsample = linear_unit(inputs, outputs) if inputs != outputs else nn.Identity()
        self.IN = nn.InstanceNorm2d(outputs, affine=True) if normalised else nn.Identity()

    def forward(self, maps: Tensor) -> Tensor:
        narrow = self.conv1(maps)
        streams = self.conv2 if self.form == "ain" else (self.conv2a, self.conv2b, self.conv2c, self.conv2d)
        mixed = self.conv3(self.gate([layers(narrow) for layers in streams]))
        if self.form == "ain":
            return (self.IN(mixed) + self.downsample(maps)).relu_()
        return self.IN(mixed + self.downsample(maps)).relu_()


def build(name: str) -> nn.Sequential:
    widths, form = LAYOUTS[name]
    normalised_blocks = {"plain": (), "ibn": (0, 1), "ain": (0, 1, 3, 4)}[form]
    network = named(
        standardise=Standardise(),
        conv1=named(
            conv=nn.Conv2d(3, widths[0], 7, stride=2, padding=3, bias=False),
            bn=nn.BatchNorm2d(widths[0]) if form == "plain" else nn.InstanceNorm2d(widths[0], affine=True),
            # Pooling before the ReLU gives the same values for a quarter of its work.
            pool=nn.MaxPool2d(3, stride=2, padding=1),
            relu=nn.ReLU(),
        ),
    )
    for index in range(3):
        inputs, outputs = widths[index : index + 2]
        stage = nn.Sequential(
            Block(inputs, outputs, form, 2 * index in normalised_blocks),
            Block(outputs, outputs, form, 2 * index + 1 in normalised_blocks),
        )
        network.add_module(f"conv{index + 2}", stage)
        if index < 2:
            halve = nn.Sequential(unit(outputs, outputs), nn.AvgPool2d(2))
            if form == "ain":
                network.add_module(f"pool{index + 2}", halve)
            else:
                stage.append(halve)
    network.add_module("conv5", unit(widths[3], widths[3]))
    network.add_module("average", nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten()))
    head = nn.Sequential(nn.Linear(widths[3], FEATURE_LENGTH), nn.BatchNorm1d(FEATURE_LENGTH), nn.ReLU())
    network.add_module("fc", head)
    return network


class OSNetSettings(Settings):
    weights: Path | None = None


def load(request: Request) -> Embedder:
    path = request.weights(request.read(OSNetSettings).weights)
    state = {key: value for key, value in read_state(path).items() if not key.startswith("classifier.")}
    network = build(request.name)
    load_strictly(network, state, path, request.name)
    embedder = Embedder(request.name, network, sha256(path), request.device)
    if request.tune:
        tuned(network)
        embedder.rough_dtype = gradient_dtype(request.device)
    drop_vanished_weights(network)
    frozen(network, request.device)
    return embedder
