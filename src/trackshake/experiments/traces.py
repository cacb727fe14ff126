"""Which track took which detection in each frame of a replay, and how. Reading a trace needs no tracker."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from trackshake.core.errors import InputError
from trackshake.experiments.store import DAMAGE, Store, read_arrays

# A tracker that is not built in tells only what it reports: its `stage` is empty and its `banked` false.
MATCH = np.dtype(
    [("frame", "i8"), ("id", "i8"), ("detection", "i4"), ("stage", "S16"), ("banked", "?"), ("reported", "?")]
)
type Matches = NDArray[np.void]


def store_trace(store: Store, steps: Sequence[Matches]) -> str:
    """Its entry. Trackers that did the same share one."""
    matches = np.concatenate(steps)
    entry = store.entry("traces", hashlib.sha256(matches.tobytes()).hexdigest()[:32])
    store.fetch(entry, lambda: {"matches": matches})
    return entry


def read_trace(path: Path) -> Matches:
    try:
        return read_arrays(path)["matches"].astype(MATCH, casting="no")
    except (*DAMAGE, KeyError, TypeError):
        raise InputError(f"{path} is missing or damaged: run the audit again to restore it") from None
