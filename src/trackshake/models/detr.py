"""DETR (Carion et al., 2020) and Deformable DETR (Zhu et al., 2021), through `transformers`."""

import copy
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from trackshake.core.choices import import_extra
from trackshake.core.errors import InputError
from trackshake.core.files import sha256
from trackshake.models.detector import Candidates, Detector, DetectorSettings, class_columns
from trackshake.models.hub import WEIGHTS_NAME, hub_file, quiet
from trackshake.models.pixels import Standardise
from trackshake.models.request import Request
from trackshake.models.resizing import fit
from trackshake.models.tuning import frozen, gradient_dtype, in_dtype, tuned

# Repository and revision.
PUBLISHED = {
    "detr": ("facebook/detr-resnet-50", "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b"),
    "deformable-detr": ("SenseTime/deformable-detr", None),
}
CONFIG_NAME = "config.json"


def _folder(request: Request, own: Path | None) -> Path:
    if own is None:
        repository, revision = PUBLISHED[request.name]
        hub_file(repository, CONFIG_NAME, request.folder, revision)
        return hub_file(repository, WEIGHTS_NAME, request.folder, revision).parent
    if not all((own.expanduser() / name).is_file() for name in (CONFIG_NAME, WEIGHTS_NAME)):
        raise InputError(f"{own}: not a folder with {CONFIG_NAME} and {WEIGHTS_NAME}")
    return own.expanduser()


def _read(name: str, folder: Path) -> Any:
    """Load strictly, and by the named class, so that the folder cannot ask for code of its own."""
    transformers = import_extra("transformers", "transformers")
    import_extra("timm", "transformers")
    kind = getattr(transformers, f"{name.title().replace('-', '')}ForObjectDetection")
    had_bars = transformers.logging.is_progress_bar_enabled()
    transformers.logging.disable_progress_bar()
    try:
        with quiet("transformers"):
            network, report = kind.from_pretrained(
                folder,
                use_safetensors=True,
                local_files_only=True,
                output_loading_info=True,
                dtype=torch.float32,
            )
    except Exception as error:  # a damaged folder can fail anywhere in the library
        raise InputError(f"{folder}: not weights for {name} ({type(error).__name__})") from error
    finally:
        if had_bars:
            transformers.logging.enable_progress_bar()
    if report["missing_keys"]:
        raise InputError(f"{folder}: not weights for {name}: it lacks {min(report['missing_keys'])}")
    return network


def _with_plain_norms(resnet: nn.Module) -> nn.Module:
    """The library's frozen batch norms as torch's own, which `tuned` can fold."""
    for name, module in list(resnet.named_modules()):
        if type(module).__name__.endswith("FrozenBatchNorm2d"):
            norm = nn.BatchNorm2d(len(module.get_buffer("weight")))
            norm.load_state_dict(module.state_dict())
            resnet.set_submodule(name, norm)
    return resnet


class _InLowPrecision(nn.Module):
    """A backbone that computes in `dtype` for a float32 transformer, whose boxes need all their digits."""

    def __init__(self, backbone: nn.Module, dtype: torch.dtype) -> None:
        super().__init__()
        self.backbone = in_dtype(backbone, dtype)
        self.dtype = dtype

    def forward(self, images: Tensor) -> list[Tensor]:
        return [maps.float() for maps in self.backbone(images.to(self.dtype))]


class DETRDetector(Detector):
    candidates_per_box = 1

    def __init__(self, request: Request) -> None:
        settings = request.read(DetectorSettings)
        folder = _folder(request, settings.weights)
        super().__init__(request.name, settings, sha256(folder / WEIGHTS_NAME), request.device)
        network = _read(self.name, folder)
        labels = network.config.id2label
        self._columns = class_columns(self.name, settings.classes, [labels[key] for key in sorted(labels)])
        self._backbone = network.model.backbone.model
        # Another backbone's norms need not follow their convolutions.
        is_resnet = any(type(part).__module__ == "timm.models.resnet" for part in self._backbone.modules())
        self._is_tuned = request.tune and is_resnet
        if self._is_tuned:
            tuned(_with_plain_norms(self._backbone))
        self._network = frozen(network, self.device)
        self._standardise = Standardise().to(self.device)

    @cached_property
    def _rough_network(self) -> nn.Module:
        if not self._is_tuned:
            return self._network
        stand_in = _InLowPrecision(self._backbone, gradient_dtype(self.device))
        return copy.deepcopy(self._network, {id(self._backbone): stand_in})

    def candidates(self, frame: Tensor, *, rough: bool = False) -> Candidates:
        network = self._rough_network if rough else self._network
        outputs = network(pixel_values=self._standardise(fit(frame, self.settings.size)))
        logits = outputs.logits[0]
        scores = logits.softmax(1) if self.name == "detr" else logits.sigmoid()
        sides = frame.new_tensor(frame.shape[:0:-1])
        centre, half = outputs.pred_boxes[0, :, :2] * sides, outputs.pred_boxes[0, :, 2:] * sides / 2
        boxes = torch.cat([centre - half, centre + half], 1)
        return Candidates(boxes, scores[:, self._columns].amax(1), centre.detach())
