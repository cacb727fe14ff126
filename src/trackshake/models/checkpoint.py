"""Reading a checkpoint as tensors only, and loading it strictly."""

import pickle
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn

from trackshake.core.errors import InputError
from trackshake.models.flat_checkpoint import read_flat

State = dict[str, Tensor]

# Training runs of YOLOX and Torchreid store their best score as a NumPy scalar.
_SCALAR = np.float64(0).__reduce__()[0]
_HARMLESS: list[Any] = [
    _SCALAR,
    (_SCALAR, "numpy.core.multiarray.scalar"),
    np.dtype,
    np.dtypes.Float32DType,
    np.dtypes.Float64DType,
]


def read_state(path: Path) -> State:
    """The tensors of a torch or safetensors file. No code in the file is run."""
    try:
        if path.suffix == ".safetensors":
            content: Any = safetensors.torch.load_file(path)
        elif not zipfile.is_zipfile(path):
            content = read_flat(path)
        else:
            with torch.serialization.safe_globals(_HARMLESS):
                content = torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError:
        raise InputError(
            f"{path}: not a file of plain tensors. A checkpoint that holds code is never loaded: "
            "save its state_dict alone"
        ) from None
    except Exception as error:  # a damaged file can fail anywhere in its reader
        raise InputError(f"{path}: not a readable checkpoint ({type(error).__name__})") from error
    if isinstance(content, dict):
        content = content.get("model", content.get("state_dict", content))
    if not isinstance(content, dict) or not all(isinstance(value, Tensor) for value in content.values()):
        raise InputError(f"{path}: holds no state_dict")
    return {str(key).removeprefix("module."): value for key, value in content.items()}


def load_strictly(network: nn.Module, state: State, path: Path, model: str) -> None:
    """Fill `network` from `state`. A lenient load would hide a wrong layout."""
    wanted = network.state_dict()
    state = {key: value for key, value in wanted.items() if key.endswith("num_batches_tracked")} | state
    faults = [f"it lacks {key}" for key in wanted if key not in state]
    for key, value in state.items():
        if key not in wanted:
            faults.append(f"it has an unknown {key}")
        elif value.shape != wanted[key].shape:
            faults.append(f"{key} has shape {tuple(value.shape)}, not {tuple(wanted[key].shape)}")
        elif not value.isfinite().all():
            faults.append(f"{key} is not finite")
    if faults:
        raise InputError(f"{path}: not weights for {model}: {faults[0]}")
    network.load_state_dict(state)
