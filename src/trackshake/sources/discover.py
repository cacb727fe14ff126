"""From the paths that a user names to recordings."""

import re
from collections.abc import Sequence
from pathlib import Path

from trackshake.core.errors import InputError
from trackshake.sources.images import open_images
from trackshake.sources.layout import IMAGE_SUFFIXES, SequenceFolder, find_sequences, without_copies
from trackshake.sources.recording import Recording

_NOT_ON_WINDOWS = re.compile(r'[<>:"/\\|?*\x00-\x1f\ud800-\udfff]')
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d) *(\..*)?", re.IGNORECASE)
_MAX_NAME_BYTES = 120


def open_recordings(paths: Sequence[Path]) -> list[Recording]:
    """Open videos, folders of frames, sequences and folders of sequences, each once and uniquely named."""
    opened = {recording.path: recording for path in paths for recording in _open(path)}
    recordings = [opened[path] for path in without_copies(opened)]
    taken: set[str] = set()
    for recording in recordings:
        name = stem = _file_name(recording.name)
        copies = 1
        while name.casefold() in taken:
            copies += 1
            name = f"{stem}-{copies}"
        taken.add(name.casefold())
        recording.name = name
    return recordings


def _open(path: Path) -> list[Recording]:
    if path.is_file():
        from trackshake.sources.video import open_video  # folders need no FFmpeg

        return [open_video(path)]
    if not path.is_dir():
        raise InputError(f"{path}: no such file or folder")
    folders = find_sequences(path) or [SequenceFolder.read(path)]
    recordings: list[Recording] = [
        open_images(folder, files) for folder in folders if (files := folder.frame_files())
    ]
    if not recordings:
        raise InputError(
            f"{path} holds no frames ({' '.join(IMAGE_SUFFIXES)}) and no sequence that has any; "
            "name video files one by one"
        )
    return recordings


def _file_name(name: str) -> str:
    name = _NOT_ON_WINDOWS.sub("_", name).encode()[:_MAX_NAME_BYTES].decode(errors="ignore").strip(". ")
    return f"_{name}" if not name or _WINDOWS_DEVICE.fullmatch(name) else name
