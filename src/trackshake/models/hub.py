"""Models that are published on the Hugging Face hub, fetched quietly."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from huggingface_hub import hf_hub_download
from huggingface_hub.utils import disable_progress_bars  # type: ignore[attr-defined]

from trackshake.core.errors import InputError, UnavailableError

WEIGHTS_NAME = "model.safetensors"


@contextmanager
def quiet(library: str) -> Iterator[None]:
    """Hold back a library's log lines, and leave its setting as it was."""
    logger = logging.getLogger(library)
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        yield
    finally:
        logger.setLevel(level)


def hub_file(repository: str, name: str, folder: Path | None, revision: str | None = None) -> Path:
    """A file of a repository's copy in the models `folder`, else from the hub's cache, else downloaded."""
    models = folder or os.environ.get("TRACKSHAKE_MODELS")
    if models and (copy := Path(models, repository)).is_dir():
        if not (copy / name).is_file():
            raise InputError(f"{copy}: there is no {name}")
        return copy / name
    try:
        with quiet("huggingface_hub"), disable_progress_bars():
            return Path(hf_hub_download(repository, name, revision=revision))
    except Exception as error:  # the hub's client lets its HTTP library's errors through
        raise UnavailableError(
            f"cannot download {name} of {repository} from the Hugging Face hub ({type(error).__name__}). "
            f"Fetch it yourself and save it as {Path(models or '$TRACKSHAKE_MODELS', repository, name)}"
        ) from error
