"""Before-and-after strips: the same frames of one clip, clean and attacked."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np

from trackshake.core.arrays import BoxTable, Floats
from trackshake.core.errors import InputError
from trackshake.core.geometry import aligned_iou, match_boxes
from trackshake.experiments.results import ClipRecord, ClipScore, Outcome, Results, Row
from trackshake.experiments.settings import AuditSettings
from trackshake.experiments.takes import Take
from trackshake.report.drawing import colour_of
from trackshake.report.shots import Shot, View, mark_detections, mark_tracks
from trackshake.sources.boxes import read_results

T = TypeVar("T")

MOST_WINDOW_FRAMES = 5
SAME_PERSON = 0.5  # the IoU of a detection and the filtered box of its track
TELLING_OUTCOMES: tuple[Outcome, ...] = ("swapped", "disturbed", "kept")


@dataclass(frozen=True)
class Pair:
    outcome: Outcome
    view: View
    # Before the window. The two differ only for a tracker that draws its ids at random.
    clean_ids: list[int]
    attacked_ids: list[int]


@dataclass(frozen=True)
class Film:
    view: View
    pair: Pair | None
    window: range  # the numbers of the attacked frames
    clean: list[Shot]
    attacked: list[Shot]


@dataclass(frozen=True)
class Strip:
    row: Row
    clip: ClipRecord
    clean_score: ClipScore
    score: ClipScore
    film: Film | None
    unreadable: str | None = None  # the file for want of which there is no film


@dataclass(frozen=True)
class _Run:
    take: Take
    tracks: BoxTable

    def ids_of(self, xyxy: Floats, number: int) -> list[int]:
        """The ids of those of these people that the frame's tracks follow."""
        tracks = self.tracks.between(number, number)
        rows = match_boxes(xyxy, tracks.xyxy, SAME_PERSON)
        return tracks.id[rows[rows >= 0]].tolist()

    def shots(self, numbers: list[int], view: View, paired: list[int]) -> list[Shot]:
        return [
            Shot(
                number,
                self.take.previews[number],
                mark_detections(view, self.take.observations[self.take.numbers.index(number)]),
                mark_tracks(view, self.tracks.between(number, number), paired),
            )
            for number in numbers
        ]


class _UnreadableError(Exception):
    """Holds the name of a file in the run folder. The page is passed on, so it names no full path."""


def worst_rows(results: Results) -> list[Row]:
    """Each tracker's row under its worst attack, the most harmful first."""
    worst = {(verdict.subject, verdict.worst_attack) for verdict in results.verdicts}
    rows = [row for row in results.rows if (row.subject, row.attack) in worst]
    return sorted(rows, key=results.loss, reverse=True)


def make_strip(results: Results, row: Row, folder: Path) -> Strip:
    """Of the clip in which the row's attack cost most."""
    clean_row = results.clean_row(row.subject)
    clip, clean_score, score = max(zip(results.clips, clean_row.clips, row.clips, strict=True), key=_harm)
    numbers = _shown_numbers(results.settings, clip)
    try:
        clean = _read_run(folder, clean_score.take, f"{clean_row.tracks}/{clip.tracks_file}", numbers)
        attacked = _read_run(folder, score.take, f"{row.tracks}/{clip.tracks_file}", [])
        attacked.take.previews.update(clean.take.previews | attacked.take.previews)
    except _UnreadableError as error:
        return Strip(row, clip, clean_score, score, None, str(error))
    return Strip(row, clip, clean_score, score, _film(results.settings, numbers, clean, attacked, score))


def _harm(scored: tuple[ClipRecord, ClipScore, ClipScore]) -> tuple[float, int, int]:
    _, clean, attacked = scored
    return clean.idf1 - attacked.idf1, attacked.outcomes.count("swapped"), len(attacked.outcomes)


def _shown_numbers(settings: AuditSettings, clip: ClipRecord) -> list[int]:
    window = settings.attacked
    spread = np.linspace(window[0], window[-1], MOST_WINDOW_FRAMES).round().astype(int).tolist()
    return [clip.first + at for at in sorted({settings.before, *spread, window.stop, settings.check})]


def _read_run(folder: Path, take: str, tracks: str, numbers: list[int]) -> _Run:
    run = _Run(_read(Take.read, folder, take), _read(read_results, folder, tracks))
    if not set(numbers) <= run.take.previews.keys():
        raise _UnreadableError(take)
    return run


def _read(reader: Callable[[Path], T], folder: Path, name: str) -> T:
    if "\0" in name or not (folder / name).resolve().is_relative_to(folder.resolve()):
        raise InputError(f"the results in {folder} name {name!r}, which leads outside that folder")
    try:
        return reader(folder / name)
    except InputError:
        raise _UnreadableError(name) from None


def _film(settings: AuditSettings, numbers: list[int], clean: _Run, attacked: _Run, score: ClipScore) -> Film:
    pair = _clearest_pair(clean, attacked, score.outcomes, numbers)
    view = pair.view if pair else View.whole(clean.take.size)
    return Film(
        view,
        pair,
        clean.take.numbers[settings.attacked.start : settings.attacked.stop],
        clean.shots(numbers, view, pair.clean_ids if pair else []),
        attacked.shots(numbers, view, pair.attacked_ids if pair else []),
    )


def _clearest_pair(clean: _Run, attacked: _Run, outcomes: list[Outcome], numbers: list[int]) -> Pair | None:
    """Of the pairs with the most telling outcome, the one that is easiest to see."""
    shown = clean.tracks.between(numbers[0], numbers[-1])
    ranked = []
    for xyxy, outcome in zip(np.array(attacked.take.log.pairs), outcomes, strict=False):
        clean_ids, attacked_ids = (run.ids_of(xyxy, numbers[0]) for run in (clean, attacked))
        if outcome in TELLING_OUTCOMES and len(clean_ids) == len(attacked_ids) == 2:
            view = View.around(shown.xyxy[np.isin(shown.id, clean_ids)], clean.take.size)
            rank = TELLING_OUTCOMES.index(outcome), -_clarity(xyxy, attacked_ids, view)
            ranked.append((rank, Pair(outcome, view, clean_ids, attacked_ids)))
    return min(ranked, key=lambda entry: entry[0])[1] if ranked else None


def _clarity(xyxy: Floats, ids: list[int], view: View) -> float:
    """Greater for two people who are drawn large, apart, and in unlike colours."""
    height = (xyxy[:, 3] - xyxy[:, 1]).min() * view.scale
    return height * (1 - aligned_iou(*xyxy)) * math.dist(*map(colour_of, ids))
