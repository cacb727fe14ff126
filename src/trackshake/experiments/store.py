"""Arrays kept under a key of all that determines them, so that no work is done twice and none is stale."""

import hashlib
import json
import shutil
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trackshake.core.files import replacing

type Arrays = dict[str, NDArray[Any]]

STORE_FOLDER = "store"
DAMAGE = (OSError, EOFError, ValueError, zipfile.BadZipFile, zlib.error)


def key_of(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def read_arrays(path: Path) -> Arrays:
    with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
        return dict(archive)


@dataclass(frozen=True)
class Store:
    folder: Path  # the run folder

    @staticmethod
    def entry(kind: str, key: str) -> str:
        return f"{STORE_FOLDER}/{kind}/{key}.npz"

    def has(self, entry: str) -> bool:
        return (self.folder / entry).is_file()

    def lend(self, entry: str, folder: Path) -> None:
        """Let another run folder hold the entry too. Where there are hard links, that takes no space."""
        with replacing(folder / entry) as draft:
            draft.unlink()
            try:
                draft.hardlink_to(self.folder / entry)
            except OSError:
                shutil.copyfile(self.folder / entry, draft)

    def fetch(self, entry: str, make: Callable[[], Arrays]) -> Arrays:
        """The stored arrays. An entry that is missing or damaged is made first."""
        try:
            return read_arrays(self.folder / entry)
        except DAMAGE:
            pass
        arrays = make()
        # As `np.savez_compressed`, whose fixed level takes five times as long on a perturbation.
        with (
            replacing(self.folder / entry) as draft,
            zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        ):
            for name, array in arrays.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as file:
                    np.save(file, array, allow_pickle=False)
        return arrays
