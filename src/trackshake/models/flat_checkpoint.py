"""Checkpoints as torch saved them before 1.6, such as the published OSNets, which torch cannot load safely.

A file is five pickles: three of header, the content, and the keys of its storages. Each storage follows as
a count and its bytes. The pickles only ever meet inert stand-ins; tensors are made afterwards.
"""

import pickle
from collections import OrderedDict
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

MAGIC = 0x1950A86A20F9469CFC6C
ELEMENTS = {
    "Float": "<f4",
    "Double": "<f8",
    "Half": "<f2",
    "Long": "<i8",
    "Int": "<i4",
    "Byte": "u1",
    "Bool": "?",
}
# What training runs store beside the weights: their best score, and a scheduler's milestones.
IGNORED = {
    "numpy.core.multiarray.scalar",
    "numpy._core.multiarray.scalar",
    "numpy.dtype",
    "_codecs.encode",
    "collections.Counter",
}


class _View(NamedTuple):
    key: str
    offset: int
    shape: tuple[int, ...]
    stride: tuple[int, ...]


class _Ignored:
    def __setstate__(self, state: object) -> None:
        pass


class _Unpickler(pickle.Unpickler):
    def __init__(self, file: BytesIO, elements: dict[str, str]) -> None:
        super().__init__(file, encoding="latin1")
        self._elements = elements

    def find_class(self, module: str, name: str) -> Any:
        """A pickle can set attributes of what it is given, so each function is a fresh one."""
        match f"{module}.{name}":
            case "collections.OrderedDict":
                return OrderedDict
            case "torch._utils._rebuild_tensor_v2":
                return lambda key, offset, shape, stride, *_: _View(key, offset, shape, stride)
            case "torch._utils._rebuild_parameter":
                return lambda view, *_: view
            case path if path in IGNORED:
                return lambda *_: _Ignored()
            case _ if module in ("torch", "torch.cuda") and name.removesuffix("Storage") in ELEMENTS:
                return name.removesuffix("Storage")
        raise pickle.UnpicklingError(f"{module}.{name}")

    def persistent_load(self, storage: Any) -> str:
        _, element, key, _device, _length, part_of_another = storage
        if part_of_another:
            raise ValueError("storages that overlap")
        self._elements[key] = ELEMENTS[element]
        return key


def read_flat(path: Path) -> Any:
    """The content, with the tensors of the outer dictionary and of those directly in it."""
    file, elements, storages = BytesIO(path.read_bytes()), dict[str, str](), {}
    if _Unpickler(file, elements).load() != MAGIC:
        raise ValueError("not a checkpoint")
    _version, _system, content, keys = (_Unpickler(file, elements).load() for _ in range(4))
    for key in keys:
        length, element = int.from_bytes(file.read(8), "little"), np.dtype(elements[key])
        stored = np.frombuffer(file.read(length * element.itemsize), element, length)
        storages[key] = torch.from_numpy(stored.copy())

    def built(part: Any, depth: int) -> Any:
        if isinstance(part, _View):  # torch refuses a view that leaves its storage
            return storages[part.key].as_strided(part.shape, part.stride, part.offset)
        if isinstance(part, dict) and depth:
            return {name: built(value, depth - 1) for name, value in part.items()}
        return part

    return built(content, 2)
