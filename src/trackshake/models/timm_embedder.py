"""Any timm model as an embedder: its pooled features."""

import re
from pathlib import Path
from typing import Any

import torch
from torch import nn

from trackshake.core.choices import import_extra
from trackshake.core.errors import InputError
from trackshake.core.files import sha256
from trackshake.core.settings import Settings
from trackshake.models.checkpoint import read_state
from trackshake.models.embedder import Embedder
from trackshake.models.hub import WEIGHTS_NAME, hub_file, quiet
from trackshake.models.pixels import Standardise
from trackshake.models.request import Request, Size
from trackshake.models.tuning import frozen, gradient_dtype, tuned


class TimmSettings(Settings):
    weights: Path | None = None
    size: Size = (256, 128)


def _describe(timm: Any, name: str) -> Any:
    try:
        if timm.is_model(name) and (described := timm.get_pretrained_cfg(name)):
            return described
    except RuntimeError:  # a known model with an unknown tag
        pass
    raise InputError(f"timm has no model {name!r}. timm.list_pretrained() gives the names")


def _whole_patches(name: str, size: Size) -> Size:
    patch = int(stated[1]) if (stated := re.search(r"patch(\d+)", name)) else 1
    return size[0] - size[0] % patch, size[1] - size[1] % patch


def _build(timm: Any, name: str, described: Any, path: Path, size: Size) -> nn.Module:
    classifiers = [described.classifier] if isinstance(described.classifier, str) else described.classifier
    dropped = tuple(f"{classifier}." for classifier in classifiers or ())
    state = {key: value for key, value in read_state(path).items() if not key.startswith(dropped)}
    # Told that the weights have no classifier, timm loads strictly. It also resamples position embeddings.
    overlay = {"state_dict": state, "num_classes": 0}
    sizes = {"img_size": size} if described.fixed_input_size else {}
    if not state:  # timm would take that for no wish, and download weights
        raise InputError(f"{path}: not weights for timm/{name}: it holds none")
    with quiet("timm"):
        return timm.create_model(
            name, pretrained=True, pretrained_cfg_overlay=overlay, num_classes=0, **sizes
        )


def load(request: Request) -> Embedder:
    settings, name = request.read(TimmSettings), request.name.removeprefix("timm/")
    timm = import_extra("timm", "timm")
    described, size = _describe(timm, name), _whole_patches(name, settings.size)
    if settings.weights is None and described.hf_hub_id:
        path = hub_file(described.hf_hub_id, WEIGHTS_NAME, request.folder)
    else:
        path = request.weights(settings.weights)
    try:
        body = frozen(_build(timm, name, described, path, size), request.device)
        body(torch.zeros(1, 3, *size, device=request.device))
    except (RuntimeError, AssertionError, TypeError, KeyError) as error:
        cause = " ".join(str(error).split())[:160]
        raise InputError(
            f"{path}: not weights for {request.name} at size={size[0]}x{size[1]}: {cause}"
        ) from error
    network = nn.Sequential(Standardise(described.mean, described.std), body)
    embedder = Embedder(request.name, network, sha256(path), request.device, size)
    if request.tune:
        embedder.rough_dtype = gradient_dtype(request.device)
        if isinstance(body, timm.models.ResNet):  # elsewhere a norm may hold an activation, or come first
            tuned(body)
    frozen(network, request.device)
    return embedder
