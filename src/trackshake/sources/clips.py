"""Choosing frames, and cutting them into clips."""

from pathlib import Path

from trackshake.core.errors import InputError
from trackshake.sources.recording import Recording


def frame_range(length: int, frames: tuple[int, int] | None, split: str | None) -> tuple[int, int]:
    """The first and last frame, both included, that `frames` or `split` choose from `length` frames."""
    if frames is not None and split is not None:
        raise InputError("give either a range of frames or a split, not both")
    if frames is not None:
        first, last = frames
        if not 1 <= first <= last <= length:
            raise InputError(f"frames {first}-{last} are not a range within 1-{length}")
        return first, last
    if split is None:
        return 1, length
    last_for_training = length // 2 + 1
    if split == "train":
        return 1, last_for_training
    if split != "val":
        raise InputError(f"unknown split {split!r}. Choose from: train, val")
    if last_for_training >= length:
        raise InputError(f"a validation half needs at least 3 frames, not {length}")
    return last_for_training + 1, length


def frames_of(path: Path, length: int, frames: tuple[int, int] | None, split: str | None) -> tuple[int, int]:
    """As `frame_range`, with `path` named in a refusal."""
    try:
        return frame_range(length, frames, split)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def cut_clips(
    recording: Recording, first: int, last: int, clip_length: int
) -> tuple[list[range], list[range]]:
    """Cut clips from `first` on, dropping the remainder. Returns the whole ones and those with gaps."""
    if clip_length < 1:
        raise InputError(f"a clip needs at least 1 frame, not {clip_length}")
    whole: list[range] = []
    left_out: list[range] = []
    for start in range(first, last - clip_length + 2, clip_length):
        clip = range(start, start + clip_length)
        present = len(recording.numbers_between(clip[0], clip[-1]))
        (whole if present == clip_length else left_out).append(clip)
    return whole, left_out
