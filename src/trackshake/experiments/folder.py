"""The run folder: whose it is, what its parts are called, and keeping what an earlier run left."""

import logging
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from trackshake.core.errors import InputError
from trackshake.core.files import replacing
from trackshake.experiments.results import RESULTS_FILE, Results
from trackshake.experiments.store import STORE_FOLDER, key_of

REPORT_FILE = "report.html"
ROWS_FILE = "rows.csv"
EARLIER_FOLDER = "earlier"
STUDIES_FOLDER = "studies"
HARDEN_FILE, PLOT_FILE = "harden.json", "harden.svg"
_OUTPUTS = (RESULTS_FILE, REPORT_FILE, ROWS_FILE, "tracks", "frames", STUDIES_FOLDER, HARDEN_FILE, PLOT_FILE)
# Names the experiment whose outputs the folder holds, and marks the folder as a run's.
_EXPERIMENT_FILE = f"{STORE_FOLDER}/trackshake-experiment"
_LOCK_FILE = f"{STORE_FOLDER}/lock"
_LITTER = {".DS_Store", "Thumbs.db", "desktop.ini"}

logger = logging.getLogger(__name__)


def name_for(label: str) -> str:
    """A folder name for a tracker or attack that is valid on Windows and no other label's."""
    plain = re.sub(r"[^a-z0-9_]+", "-", label.lower()).strip("-")[:60]
    is_device = re.fullmatch(r"con|prn|aux|nul|com\d|lpt\d", plain)
    return plain if plain == label and not is_device else f"{plain}-{key_of(label)[:8]}"


def is_empty(folder: Path) -> bool:
    return not folder.exists() or (folder.is_dir() and {path.name for path in folder.iterdir()} <= _LITTER)


def nearest_existing(folder: Path) -> Path:
    return next(path for path in (folder, *folder.absolute().parents) if path.exists())


def check_usable(folder: Path, sources: Sequence[Path]) -> None:
    nearest = nearest_existing(folder)
    if not nearest.is_dir():
        raise InputError(f"cannot use {folder} as the output folder: {nearest} is a file")
    if not os.access(nearest, os.W_OK):
        raise InputError(f"cannot use {folder} as the output folder: {nearest} is read-only")
    for source in sources:
        if source.resolve().is_relative_to(folder.resolve()):
            raise InputError(f"{source} lies in the output folder {folder}: choose another for this run")
    if not is_empty(folder) and not (folder / _EXPERIMENT_FILE).is_file():
        raise InputError(
            f"{folder} holds something other than a trackshake run: choose a new or empty folder"
        )


@contextmanager
def claimed(folder: Path, experiment: str) -> Iterator[Results | None]:
    """Hold the folder for one audit, and yield the results that the same experiment has there already."""
    with held(folder, experiment):
        yield Results.read(folder) if (folder / RESULTS_FILE).exists() else None


@contextmanager
def held(folder: Path, experiment: str) -> Iterator[None]:
    """Keep other runs out of the folder.

    Another experiment's outputs move to `earlier/`. The store stays, as its keys cannot mislead.
    """
    marker = folder / _EXPERIMENT_FILE
    try:
        marker.parent.mkdir(parents=True, exist_ok=True)
        marker.touch()
        lock = FileLock(folder / _LOCK_FILE).acquire(timeout=0)
    except Timeout:
        raise InputError(f"{folder} is in use by another run") from None
    except OSError as error:
        raise InputError(f"cannot write {folder}: {error.strerror}") from None
    with lock:
        if marker.read_bytes() != experiment.encode():
            set_aside(folder, _OUTPUTS)
            with replacing(marker) as draft:
                draft.write_text(experiment)
        for leftover in list(marker.parent.rglob(".*.draft*")):  # of a run that was killed
            leftover.unlink(missing_ok=True)
        yield


def set_aside(
    folder: Path, outputs: Sequence[str], why: str = "The footage, models or settings have changed"
) -> Path:
    shelves = (folder / EARLIER_FOLDER / str(number) for number in count(1))
    shelf = next(path for path in shelves if not path.exists())
    for name in outputs:
        if (folder / name).exists():
            (shelf / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).rename(shelf / name)
    if shelf.exists():
        logger.info("%s. Earlier outputs are now in %s.", why, shelf)
    return shelf
