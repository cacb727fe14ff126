"""Finding a named model's weights: in the user's folder, in the cache, or at their publisher."""

import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from trackshake.core.errors import InputError, UnavailableError
from trackshake.core.files import sha256

DOWNLOAD_TIMEOUT_SECONDS = 30


@dataclass(frozen=True)
class WeightsFile:
    """A file that a model's name accepts. `sha256` is as much of the hash as its publisher gives."""

    name: str
    sha256: str = ""
    url: str | None = None


def find_weights(model: str, accepted: Sequence[WeightsFile], folder: Path | None = None) -> Path:
    """The first accepted file in `folder` (or TRACKSHAKE_MODELS) or the cache, else the last's download."""
    import pooch  # slow to import, and `list` needs only the dataclass

    if folder is None and os.environ.get("TRACKSHAKE_MODELS"):
        folder = Path(os.environ["TRACKSHAKE_MODELS"])
    if folder is not None and not folder.is_dir():
        raise InputError(f"{folder}: the models folder does not exist")
    cache = pooch.os_cache("trackshake")
    for place in filter(None, [folder, cache]):
        for file in accepted:
            path = place / file.name
            if path.is_file():
                if not sha256(path).startswith(file.sha256):
                    raise InputError(
                        f"{path}: not the published weights of {model} (the SHA-256 should start with "
                        f"{file.sha256[:12]}). Replace the file, or use it as {model}:weights={path}"
                    )
                return path

    file = accepted[-1] if accepted else WeightsFile("")
    if file.url is None:
        raise InputError(f"{model} has no published weights: pass a file as {model}:weights=FILE")
    pooch.get_logger().setLevel(logging.WARNING)
    try:
        download = pooch.HTTPDownloader(timeout=DOWNLOAD_TIMEOUT_SECONDS)
        path = Path(pooch.retrieve(file.url, None, file.name, cache, downloader=download))
        cause = "the download has another SHA-256 than the published file"
        if sha256(path).startswith(file.sha256):
            return path
        path.unlink()
    except OSError as error:  # the errors of `requests` are OSErrors too
        cause = type(error).__name__
    raise UnavailableError(
        f"cannot download the weights of {model} ({cause}). Fetch {file.url} yourself and save it as "
        f"{(folder or cache) / file.name}"
    )
