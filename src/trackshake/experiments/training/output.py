"""The file that a training leaves. Only a missing file is ever written."""

import json
from pathlib import Path

import safetensors.torch

from trackshake.core.choices import Choice
from trackshake.core.errors import InputError
from trackshake.core.files import replacing
from trackshake.experiments.training.fitting import Fitting
from trackshake.experiments.training.recipe import Course
from trackshake.models.pyramid import read_metadata


def detector_choice(name: str, out: Path) -> str:
    """How a user will name the trained detector."""
    if out.suffix != ".safetensors":
        raise InputError(f"{out}: the output file's name must end in .safetensors")
    choice = f"{name}:weights={out}"
    if Choice.parse(choice).settings != {"weights": str(out)}:
        raise InputError(f"{out}: this path reads as settings, so it could not be named as weights=FILE")
    return choice


def is_finished(out: Path, recipe: Course) -> bool:
    if out.exists() and read_metadata(out).get("recipe") != recipe.model_dump_json():
        raise InputError(f"{out} exists, and is not from a training with these frames and settings")
    return out.exists()


def write_weights(out: Path, fitting: Fitting) -> None:
    state = {key: value.cpu().contiguous() for key, value in fitting.network.state_dict().items()}
    metadata = fitting.recipe.metadata() | {"losses": json.dumps([round(loss, 4) for loss in fitting.losses])}
    if not is_finished(out, fitting.recipe):  # a file may have appeared in the meantime
        with replacing(out) as draft:
            draft.write_bytes(safetensors.torch.save(state, metadata))


def read_losses(out: Path) -> tuple[float, ...]:
    return tuple(json.loads(read_metadata(out)["losses"]))
