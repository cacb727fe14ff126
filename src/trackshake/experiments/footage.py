"""From the paths that a user names to clips, with their labels and stored detections."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from weakref import WeakKeyDictionary

from trackshake.core.arrays import BoxTable, Image
from trackshake.core.errors import InputError
from trackshake.experiments.detections import StoredDetections
from trackshake.experiments.results import ClipRecord
from trackshake.experiments.settings import AuditSettings
from trackshake.sources.boxes import read_ground_truth
from trackshake.sources.clips import cut_clips, frames_of
from trackshake.sources.discover import open_recordings
from trackshake.sources.recording import Recording


@dataclass(frozen=True, eq=False)
class Clip:
    recording: Recording
    numbers: range
    truth: BoxTable | None
    detections: BoxTable | None

    @property
    def record(self) -> ClipRecord:
        return _record(self.recording, self.numbers)

    @cached_property
    def fingerprint(self) -> str:
        return self.recording.fingerprint(self.numbers)

    def frames(self, positions: range, keep: range) -> Iterator[Image]:
        """Stream fresh frames. Those at the positions `keep` stay decoded until another clip is read."""
        if self not in _kept:
            _kept.clear()
        kept = _kept.setdefault(self, {})
        if all(position in kept for position in positions):
            yield from (kept[position].copy() for position in positions)
            return
        images = self.recording.frames(self.numbers[position] for position in positions)
        for position, image in zip(positions, images, strict=True):
            if position in keep:
                kept[position] = image.copy()
            yield image


# Of one clip at a time. Each visit to a video costs all the frames since its last key frame.
_kept: WeakKeyDictionary[Clip, dict[int, Image]] = WeakKeyDictionary()


@dataclass(frozen=True)
class Footage:
    recordings: list[Recording]
    clips: list[Clip]
    left_out: list[ClipRecord]

    @property
    def is_labelled(self) -> bool:
        return self.clips[0].truth is not None

    def unlabelled(self) -> Footage:
        return replace(self, clips=[replace(clip, truth=None) for clip in self.clips])


def cut_footage(
    sources: Sequence[Path],
    settings: AuditSettings,
    gt: Path | None,
    detections: Path | None,
) -> Footage:
    if not sources:
        raise InputError("name at least one video, folder of frames or sequence")
    recordings = open_recordings(sources)
    if gt is not None and len(recordings) > 1:
        raise InputError(f"{gt} can label one recording, not {len(recordings)}: put a gt/gt.txt in each")
    clips: list[Clip] = []
    left_out: list[ClipRecord] = []
    for recording in recordings:
        first, last = frames_of(recording.path, recording.length, settings.frames, settings.split)
        whole, broken = cut_clips(recording, first, last, settings.clip_length)
        left_out += [_record(recording, numbers) for numbers in broken]
        if whole:
            labels = gt or recording.ground_truth
            truth = None if labels is None else _read_truth(labels, recording, whole)
            boxes = None
            if detections is not None:
                stored = StoredDetections.read(detections, recording.path, len(recordings) == 1)
                boxes = stored.between(whole[0][0], whole[-1][-1])
            clips += [Clip(recording, run, _within(truth, run), _within(boxes, run)) for run in whole]
    if not clips:
        present = len(recording.numbers_between(first, last))
        raise InputError(
            f"{recording.path}: too few frames. A clip needs {settings.clip_length} in a row, counted from "
            f"frame {first} on, and frames {first}-{last} have {present}"
        )
    _check_one_reference(clips)
    return Footage(recordings, clips, left_out)


def _read_truth(path: Path, recording: Recording, clips: list[range]) -> BoxTable:
    truth = read_ground_truth(path)
    if len(truth) and truth.frame[-1] > recording.length and recording.ground_truth != path:
        raise InputError(
            f"{path} labels frame {truth.frame[-1]}, but {recording.path} has {recording.length}"
        )
    if not len(truth.between(clips[0][0], clips[-1][-1])):
        raise InputError(f"{path} labels nothing in frames {clips[0][0]}-{clips[-1][-1]}")
    return truth


def _check_one_reference(clips: list[Clip]) -> None:
    by_labels = {clip.truth is not None: clip.recording for clip in clips}
    if len(by_labels) > 1:
        raise InputError(
            f"{by_labels[True].path} has ground truth and {by_labels[False].path} has none, so their scores "
            "cannot be added: audit them apart"
        )


def _within(table: BoxTable | None, numbers: range) -> BoxTable | None:
    return None if table is None else table.between(numbers[0], numbers[-1])


def _record(recording: Recording, numbers: range) -> ClipRecord:
    return ClipRecord(sequence=recording.name, first=numbers[0], last=numbers[-1])
