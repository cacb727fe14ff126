"""The data sets below a folder, each cut into clips."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from trackshake.core.choices import look_up
from trackshake.core.errors import InputError
from trackshake.experiments.footage import Clip, Footage, cut_footage
from trackshake.experiments.settings import AuditSettings
from trackshake.experiments.studies.records import DataRecord
from trackshake.experiments.workers import describe
from trackshake.sources.clips import frames_of
from trackshake.sources.layout import SequenceFolder, find_sequences, without_copies

DANCETRACK = "DanceTrack"
GOLDEN_RATIO = (1 + 5**0.5) / 2

_PARTS = ("train", "val", "test", "train1", "train2", "test1", "test2")


@dataclass(frozen=True)
class Dataset:
    record: DataRecord
    footage: Footage | None  # of the chosen clips; None if there are none
    failed: list[str]


def find_datasets(
    root: Path, names: Sequence[str] | None, settings: AuditSettings, detections: Path | None
) -> list[Dataset]:
    if not root.is_dir():
        raise InputError(f"{root}: no such folder")
    groups: dict[str, list[SequenceFolder]] = {}
    for sequence in _each_once(find_sequences(root)):
        groups.setdefault(dataset_of(sequence.path), []).append(sequence)
    if not groups:
        raise InputError(f"{root} holds no sequence: a folder with img1/ and gt/gt.txt")
    known = {name.lower(): name for name in groups}
    chosen = dict.fromkeys(look_up(f"data set in {root}:", name, known) for name in names or groups)
    return [_cut(name, groups[name], settings, detections) for name in chosen]


def dataset_of(sequence: Path) -> str:
    """By the sequence's own name, or else by the folder that holds it."""
    path = sequence.absolute()
    if challenge := re.match(r"MOT\d\d(?=-)", path.name.upper()):
        return challenge[0]
    if path.name.lower().startswith("dancetrack"):
        return DANCETRACK
    folder = path.parent.parent if path.parent.name.lower() in _PARTS else path.parent
    return "MOT15" if re.search(r"MOT(20)?15", folder.name.upper()) else folder.name or "data"


def spread(clips: Sequence[Clip], count: int) -> list[Clip]:
    """About evenly spaced. A smaller sample is part of every larger one, whatever the models and seeds."""
    order = np.argsort(np.arange(1, len(clips) + 1) * GOLDEN_RATIO % 1)
    return [clips[index] for index in sorted(order[:count])]


def _each_once(sequences: list[SequenceFolder]) -> list[SequenceFolder]:
    """One of MOT17's three copies, and no second set of labels, such as an evaluation kit's."""
    found = {sequence.path: sequence for sequence in sequences}
    with_frames = {path for path, sequence in found.items() if sequence.frame_folder != path}
    kept = [found[path] for path in without_copies(found, with_frames.__contains__)]
    named = {each.name for each in kept if each.path in with_frames}
    bare = {each.name: each for each in reversed(kept) if each.name not in named}
    return [each for each in kept if each.path in with_frames or bare.get(each.name) is each]


def _cut(
    name: str, sequences: list[SequenceFolder], settings: AuditSettings, detections: Path | None
) -> Dataset:
    reasons: dict[str, list[str]] = {}
    if name == DANCETRACK and settings.split:  # it is split by sequence, not in halves
        split, settings = settings.split, settings.model_copy(update={"split": None})
        others = [each for each in sequences if _part_of(each) not in (split, None)]
        reasons[f"not in the {split} set"] = [sequence.name for sequence in others]
        sequences = [sequence for sequence in sequences if sequence not in others]
    segments, usable = 0, []
    for sequence in sequences:
        files = sequence.frame_files()
        cut = list(_segments(sequence, settings)) if sequence.ground_truth else []
        segments += len(cut)
        if any(all(number in files for number in numbers) for numbers in cut):
            usable.append(sequence.path)
        else:
            lack = "ground truth" if not sequence.ground_truth else "whole clip" if files else "frames"
            reasons.setdefault(f"no {lack}", []).append(sequence.name)
    record = DataRecord(
        name=name, segments=segments, passed_over={why: names for why, names in reasons.items() if names}
    )
    if not usable:
        return Dataset(record, None, [])
    footage = cut_footage(usable, settings, None, detections)
    record.whole = len(footage.clips)
    clips, failed = [], []
    for clip in spread(footage.clips, settings.clips if isinstance(settings.clips, int) else record.whole):
        try:
            _ = clip.fingerprint
            clips.append(clip)
        except InputError as fault:
            failed.append(describe(clip, fault))
    record.clips = [clip.record for clip in clips]
    return Dataset(record, Footage(footage.recordings, clips, []) if clips else None, failed)


def _part_of(sequence: SequenceFolder) -> str | None:
    folder = sequence.path.absolute().parent.name.lower()
    return folder.rstrip("12") if folder in _PARTS else None


def _segments(sequence: SequenceFolder, settings: AuditSettings) -> Iterator[range]:
    """By its length alone, whichever frames it has."""
    length, size = sequence.known_length() or 0, settings.clip_length
    if length >= max(size, settings.frames[1] if settings.frames else 0):
        first, last = frames_of(sequence.path, length, settings.frames, settings.split)
        yield from (range(start, start + size) for start in range(first, last - size + 2, size))
