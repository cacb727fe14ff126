"""A case's files. A run folder may come from someone else, so nothing outside it is read."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from trackshake.core.arrays import BoxTable, Observation
from trackshake.core.errors import InputError
from trackshake.experiments.results import ClipRecord, ClipScore, Row
from trackshake.experiments.settings import AuditSettings
from trackshake.experiments.takes import Take, previewed
from trackshake.experiments.traces import Matches, read_trace
from trackshake.report.cases import Case
from trackshake.sources.boxes import read_results

TAKES_KEPT = 8


class UnreadableError(InputError):
    """Names the file within the run folder. A page is passed on, so it gets no full path."""

    def __init__(self, name: str) -> None:
        super().__init__(f"{name} is missing or damaged: run the audit again to restore it")


@dataclass(frozen=True)
class Run:
    """One tracker's way through one clip."""

    take: Take
    tracks: BoxTable
    trace: Matches | None
    # JPEGs by frame number. Both are empty where footage is left out.
    previews: dict[int, bytes]
    changes: dict[int, bytes]

    def seen(self, number: int) -> Observation:
        return self.take.observations[self.take.numbers.index(number)]


@dataclass(frozen=True)
class Comparison:
    case: Case
    settings: AuditSettings
    clean: Run
    attacked: Run

    def numbers(self, positions: range) -> range:
        return self.clean.take.numbers[positions.start : positions.stop]

    @property
    def window(self) -> range:
        return self.numbers(self.settings.attacked)

    @property
    def shown(self) -> range:
        return self.numbers(previewed(self.settings))

    @property
    def check(self) -> int:
        return self.case.clip.first + self.settings.check


class Reader:
    def __init__(self, folder: Path, settings: AuditSettings, footage: bool) -> None:
        self._folder = folder
        self._settings = settings
        self._footage = footage
        self._read_take = lru_cache(TAKES_KEPT)(Take.read)

    def compare(self, case: Case) -> Comparison:
        clean = self._run(case.clean_row, case.clean_score, case.clip, {})
        attacked = self._run(case.row, case.score, case.clip, clean.previews)
        return Comparison(case, self._settings, clean, attacked)

    def _run(self, row: Row, score: ClipScore, clip: ClipRecord, clean_previews: dict[int, bytes]) -> Run:
        take = self._read(self._read_take, score.take)
        if take.numbers != range(clip.first, clip.last + 1):
            raise UnreadableError(score.take)
        tracks = self._read(read_results, f"{row.tracks}/{clip.tracks_file}")
        trace = self._read(read_trace, score.trace) if score.trace else None
        previews, changes = (clean_previews | take.previews, take.changes) if self._footage else ({}, {})
        return Run(take, tracks, trace, previews, changes)

    def _read[Content](self, reader: Callable[[Path], Content], name: str) -> Content:
        folder = self._folder
        if "\0" in name or not (folder / name).resolve().is_relative_to(folder.resolve()):
            raise InputError(f"the results in {folder} name {name!r}, which leads outside that folder")
        try:
            return reader(folder / name)
        except InputError:
            raise UnreadableError(name) from None
