"""A user's own `torch.nn.Module` as a detector or an embedder. It is copied, so theirs never changes."""

import copy
import hashlib
import re

import numpy as np
import torch
from torch import Tensor, nn

from trackshake.core.code import source_hash
from trackshake.core.errors import InputError
from trackshake.core.settings import Settings
from trackshake.models.detector import Candidates, Detector, DetectorSettings
from trackshake.models.embedder import Embedder
from trackshake.models.request import Request, Size
from trackshake.models.tuning import frozen


def module_hash(module: nn.Module) -> str:
    """Covers tensors, attributes, layout and the user's source files, so that an edit is a new model."""
    digest = hashlib.sha256(repr(module).encode())
    for tensor in (*module.parameters(), *module.buffers()):
        digest.update(_bytes_of(tensor))
    for part in module.modules():
        for name, value in vars(part).items():
            if isinstance(value, Tensor | np.ndarray):
                digest.update(_bytes_of(torch.as_tensor(value)))
            elif name != "training" and (not name.startswith("_") or isinstance(value, int | float | str)):
                digest.update(re.sub(r" at 0x\w+", "", f"{name}={value!r}").encode())
    digest.update(source_hash(*(type(part) for part in module.modules())).encode())
    return digest.hexdigest()


def _bytes_of(tensor: Tensor) -> bytes:
    return tensor.detach().cpu().reshape(-1).view(torch.uint8).numpy().tobytes()


class CustomDetector(Detector):
    """The module maps a 1 x 3 x H x W frame to `(boxes, scores)`, N x 4 and N, best taken before NMS."""

    def __init__(self, request: Request, module: nn.Module) -> None:
        settings = request.read(DetectorSettings)
        for name in sorted(settings.model_fields_set & {"weights", "size", "classes"}):
            raise InputError(f"{request.name}: your own detector chooses its {name} itself")
        super().__init__(request.name, settings, module_hash(module), request.device)
        self._module = frozen(copy.deepcopy(module), self.device)

    def candidates(self, frame: Tensor, *, rough: bool = False) -> Candidates:
        match self._module(frame[None]):
            case (Tensor() as boxes, Tensor() as scores) if boxes.shape == (*scores.shape, 4):
                boxes, scores = boxes.reshape(-1, 4).float(), scores.reshape(-1).float()
                return Candidates(boxes, scores, (boxes[:, :2] + boxes[:, 2:]).detach() / 2)
        raise InputError(f"{self.name}: a detector must return the tensors (boxes, scores), N x 4 and N")


class CustomEmbedderSettings(Settings):
    size: Size = (256, 128)


def custom_embedder(request: Request, module: nn.Module) -> Embedder:
    size = request.read(CustomEmbedderSettings).size
    network = frozen(copy.deepcopy(module), request.device)
    crops = torch.rand(2, 3, *size, generator=torch.Generator().manual_seed(0)).to(request.device)
    try:
        vectors = network(crops)
    except (RuntimeError, TypeError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"{request.name} fails on crops of shape {tuple(crops.shape)}: {cause}") from error
    if not isinstance(vectors, Tensor) or vectors.ndim < 2 or len(vectors) != len(crops):
        raise InputError(f"{request.name}: an embedder must return a tensor with one vector per crop")
    return Embedder(request.name, network, module_hash(module), request.device, size)
