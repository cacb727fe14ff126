"""Where a MOTChallenge sequence keeps its parts, and which number each frame file has."""

import configparser
import os
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from trackshake.core.errors import InputError
from trackshake.sources.limits import MAX_FRAMES
from trackshake.sources.text import read_text

IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".webp", ".tif", ".tiff", ".ppm", ".pgm")

_INFO, _FRAMES, _GROUND_TRUTH = "seqinfo.ini", "img1", "gt/gt.txt"
_NUMBERED = re.compile(r"(.*?)(\d+)(\D*)")
_MOT17_COPY = re.compile(r"(MOT17-\d+)-(?:DPM|FRCNN|SDP)")


@dataclass(frozen=True)
class SequenceFolder:
    """A sequence, or a plain folder of frames, before any image is opened."""

    path: Path
    frame_folder: Path
    ground_truth: Path | None
    stated_length: int | None
    stated_fps: float | None

    @classmethod
    def read(cls, path: Path) -> Self:
        info = _read_info(path / _INFO) if (path / _INFO).exists() else {}
        length = _positive(path / _INFO, info, "seqLength")
        if length is not None and not length.is_integer():
            raise InputError(f"{path / _INFO}: seqLength={length} is not a whole number")
        frame_folder = path / (info.get("imdir") or _FRAMES)
        return cls(
            path,
            frame_folder if os.path.isdir(frame_folder) else path,  # noqa: PTH112 (never raises)
            path / _GROUND_TRUTH if (path / _GROUND_TRUTH).is_file() else None,
            None if length is None else int(length),
            _positive(path / _INFO, info, "frameRate"),
        )

    @property
    def name(self) -> str:
        return _full(self.path).name

    def known_length(self) -> int | None:
        """The length by seqinfo.ini, or else by the sequence's own folder of frames."""
        if self.stated_length or self.frame_folder == self.path:
            return self.stated_length
        return max(self.frame_files(), default=None)

    def frame_files(self) -> dict[int, Path]:
        """The frame files by number, in order."""
        files = _numbered(_image_files(self.frame_folder))
        last = max(files, default=0)
        if self.stated_length is not None and last > self.stated_length:
            raise InputError(f"{files[last]} is frame {last}, but {_INFO} has seqLength={self.stated_length}")
        return files


def find_sequences(root: Path) -> list[SequenceFolder]:
    """The sequence at `root`, or all those below it, in order of their paths."""
    found: list[SequenceFolder] = []
    visited: set[Path] = set()  # data sets are often linked in, and links can form a loop
    for folder, subfolders, _ in os.walk(root, followlinks=True):
        path = Path(folder)
        subfolders[:] = sorted(name for name in subfolders if not _is_hidden(name))
        if path.resolve() in visited:
            subfolders.clear()
        elif any(os.path.exists(path / part) for part in (_INFO, _FRAMES, _GROUND_TRUTH)):  # noqa: PTH110
            found.append(SequenceFolder.read(path))
            subfolders.clear()
        visited.add(path.resolve())
    return found


def sequence_around(ground_truth: Path) -> SequenceFolder | None:
    """The sequence that this file labels, if it is a `gt/gt*.txt`."""
    folder = _full(ground_truth).parent
    return SequenceFolder.read(folder.parent) if (folder / ground_truth.name).match("gt/gt*.txt") else None


def without_copies(paths: Iterable[Path], prefer: Callable[[Path], bool] = lambda _: True) -> list[Path]:
    """Each path once, and one of MOT17's three copies of a sequence: a preferred one, then -FRCNN."""
    copies: dict[Path, list[Path]] = {}
    for path in paths:
        full = _full(path)
        copy = _MOT17_COPY.fullmatch(full.name)
        copies.setdefault(full.with_name(copy[1]) if copy else full, []).append(path)
    return [
        max(same, key=lambda path: (prefer(path), path.name.endswith("-FRCNN"))) for same in copies.values()
    ]


def _full(path: Path) -> Path:
    """The path without `.` and `..`. Unlike `resolve`, this leaves a link its own name."""
    return Path(os.path.normpath(path.absolute()))


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or name == "__MACOSX"


def _read_info(path: Path) -> dict[str, str]:
    parser = configparser.ConfigParser(interpolation=None, inline_comment_prefixes=("#", ";"))
    try:
        # An indented line would continue the value above it.
        parser.read_file(line.strip() for line in read_text(path).split("\n"))
    except configparser.Error as error:
        raise InputError(f"cannot read {path}: {' '.join(error.message.split())[:200]}") from None
    for section in parser.sections():
        if section.strip().lower() == "sequence":
            return {key: value.strip("\"'") for key, value in parser[section].items()}
    raise InputError(f"{path} has no [Sequence] section")


def _positive(path: Path, info: dict[str, str], key: str) -> float | None:
    text = info.get(key.lower())
    if text is None:
        return None
    if not re.fullmatch(r"\d+(\.\d*)?", text) or not 0 < float(text) <= MAX_FRAMES:
        raise InputError(f"{path}: {key}={text[:40]} is not a number above 0 and up to {MAX_FRAMES:,}")
    return float(text)


def _image_files(folder: Path) -> list[Path]:
    try:
        return [
            path
            for path in folder.iterdir()
            if path.suffix.lower() in IMAGE_SUFFIXES and not _is_hidden(path.name)
        ]
    except OSError as error:
        raise InputError(f"cannot read {folder}: {error.strerror}") from None


def _numbered(paths: list[Path]) -> dict[int, Path]:
    """Number files by the last digits of their names, which must otherwise be alike."""
    files: dict[int, Path] = {}
    patterns: dict[tuple[str, str], Path] = {}
    for path in sorted(paths, key=str):
        parts = _NUMBERED.fullmatch(path.stem)
        if parts is None:
            raise InputError(f"{path} has no frame number in its name; rename it or move it away")
        patterns.setdefault((parts[1], parts[3]), path)
        if len(patterns) > 1:
            first = next(iter(patterns.values()))
            raise InputError(
                f"{path} and {first.name} differ in more than a frame number; rename or move one"
            )
        if (other := files.setdefault(int(parts[2]), path)) != path:
            raise InputError(f"{path} and {other.name} are both frame {int(parts[2])}")
    numbers = sorted(files)
    if numbers and numbers[0] > MAX_FRAMES:  # time stamps
        return {position: files[stamp] for position, stamp in enumerate(numbers, 1)}
    if numbers and numbers[-1] > MAX_FRAMES:
        raise InputError(f"{files[numbers[-1]]} is over the limit of {MAX_FRAMES:,} frames")
    shift = 1 if 0 in files else 0
    return {number + shift: files[number] for number in numbers}
