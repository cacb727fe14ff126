"""Ultralytics YOLO. The network is built from the package's own layout; a file gives only its numbers."""

import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from trackshake.core.errors import InputError
from trackshake.core.files import sha256
from trackshake.core.ultralytics import import_ultralytics
from trackshake.models.checkpoint import State, load_strictly
from trackshake.models.detector import Candidates, Detector, DetectorSettings, class_columns
from trackshake.models.request import Request
from trackshake.models.resizing import fit
from trackshake.models.tuning import frozen, gradient_dtype, in_dtype
from trackshake.models.yolox import PADDING

USUAL_SIZE = (640, 640)


class _Inert:
    """Stands in for each class and function that a checkpoint names. It only keeps attributes."""

    def __init__(self, *arguments: object) -> None:
        pass

    def __setstate__(self, state: object) -> None:
        vars(self).update(state if isinstance(state, dict) else {})


def _tensors(module: Any, prefix: str = "") -> Iterator[tuple[str, Tensor]]:
    for name, tensor in (module._parameters | module._buffers).items():
        if tensor is not None:
            yield prefix + name, tensor.detach()
    for name, child in module._modules.items():
        if child is not None:
            yield from _tensors(child, f"{prefix}{name}.")


def read_checkpoint(path: Path) -> tuple[State, list[str]]:
    """The tensors and class names of a `.pt` file, which pickles a whole model. None of its code is run."""
    try:
        foreign = torch.serialization.get_unsafe_globals_in_checkpoint(path)
        with torch.serialization.safe_globals([(_Inert, name) for name in foreign]):
            content = torch.load(path, map_location="cpu", weights_only=True)
        model = content.get("ema") or content["model"]
        return dict(_tensors(model)), [str(model.names[column]) for column in range(len(model.names))]
    except Exception as error:  # a damaged file can fail anywhere in the reader
        raise InputError(f"{path}: not a checkpoint of Ultralytics YOLO ({type(error).__name__})") from error


def _build(name: str, classes: int) -> Any:
    tasks, utils = import_ultralytics("nn.tasks"), import_ultralytics("utils")
    layouts = {path.stem: path for path in (utils.ROOT / "cfg" / "models").glob("*/yolo*.yaml")}
    if re.fullmatch(r"yolov?\d+[a-z]", name) and (path := layouts.get(name, layouts.get(name[:-1]))):
        layout = utils.YAML.load(path)
        if name in layouts or name[-1] in layout.get("scales", ()):
            return tasks.DetectionModel(layout | {"scale": name[-1], "nc": classes}, verbose=False)
    raise InputError(
        f"Ultralytics has no detector {name!r}. Write a version and a size, as in ultralytics/yolo11n"
    )


class UltralyticsDetector(Detector):
    def __init__(self, request: Request) -> None:
        settings = request.read(DetectorSettings)
        if settings.weights is None:
            raise InputError(
                f"{request.name} downloads nothing: pass a file as {request.name}:weights=FILE.pt"
            )
        path = request.weights(settings.weights)
        super().__init__(request.name, settings, sha256(path), request.device)
        state, names = read_checkpoint(path)
        network = _build(self.name.removeprefix("ultralytics/"), len(names))
        load_strictly(network, state, path, self.name)
        self._columns = [4 + column for column in class_columns(self.name, settings.classes, names)]
        self._head = network.model[-1]
        if self._head.end2end:  # the dense output, not the best 300 rows
            self._head.end2end = False
        if request.tune:
            network.eval().fuse(verbose=False).to(memory_format=torch.channels_last)
        self._network = frozen(network, self.device)
        self._rough_dtype = gradient_dtype(self.device) if request.tune else torch.float32

    @cached_property
    def _rough_network(self) -> nn.Module:
        """Its head stays float32, because it decodes the boxes."""
        network: Any = in_dtype(self._network, self._rough_dtype)
        network.model[-1] = self._head
        self._head.register_forward_pre_hook(lambda _, inputs: ([maps.float() for maps in inputs[0]],))
        return network

    def candidates(self, frame: Tensor, *, rough: bool = False) -> Candidates:
        images = fit(frame, self.settings.size or USUAL_SIZE)
        height, width = images.shape[2:]
        left, top = -width % 32 // 2, -height % 32 // 2
        images = functional.pad(images, (left, -width % 32 - left, top, -height % 32 - top), value=PADDING)
        outputs = self._rough_network(images.to(self._rough_dtype)) if rough else self._network(images)
        cells = outputs[0][0].T
        corner = frame.new_tensor([left, top])
        back = frame.new_tensor([frame.shape[2] / width, frame.shape[1] / height])
        centre, half = (cells[:, :2] - corner) * back, cells[:, 2:4] * back / 2
        points = ((self._head.anchors * self._head.strides).T - corner) * back
        return Candidates(
            torch.cat([centre - half, centre + half], 1), cells[:, self._columns].amax(1), points
        )
