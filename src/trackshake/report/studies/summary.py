"""One study as the terminal, the files and the page all show it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from trackshake.attacks.registry import through
from trackshake.core.protocols import USUAL_MATCH_DISTANCE
from trackshake.defences.registry import UNDEFENDED
from trackshake.experiments.results import CLEAN
from trackshake.experiments.studies.records import StudyRecord, StudyResults, StudyRow
from trackshake.report.studies.entries import Entry, entries_of
from trackshake.report.studies.findings import findings
from trackshake.report.studies.naming import Namer
from trackshake.report.studies.tables import SEEN_MARK, Table


@dataclass(frozen=True)
class Summary:
    study: StudyRecord
    rows: list[StudyRow]

    @classmethod
    def of(cls, results: StudyResults, study: StudyRecord) -> Self:
        return cls(study, results.only([study.name]).rows)

    @property
    def title(self) -> str:
        return self.study.presentation.title or self.study.name

    @cached_property
    def entries(self) -> list[Entry]:
        return entries_of(self.study, self.rows)

    @cached_property
    def namer(self) -> Namer:
        return Namer(self.entries)

    @cached_property
    def table(self) -> Table:
        return Table.of(self.entries, self.namer, self._caption())

    @cached_property
    def sequence_table(self) -> Table:
        return Table.of(entries_of(self.study, self.rows, by_sequence=True), self.namer, self._caption())

    @property
    def findings(self) -> list[str]:
        return list(findings(self.study, self.entries, self.namer))

    @property
    def notes(self) -> list[str]:
        study = self.study
        return [
            *(f"Left out: {cause}" for cause in study.failed),
            *(f"Skipped for want of weights: {model} ({why})." for model, why in study.skipped.items()),
            *map(str, study.datasets),
            *study.notes,
            *dict.fromkeys(self._caveats()),
            *study.presentation.notes,
        ]

    @property
    def base(self) -> str:
        """What each row is compared with."""
        against = self.study.presentation.against
        if against == {"attack": CLEAN}:
            return "the clean run"
        return f"the row with {' and '.join(f'{name} {value}' for name, value in against.items())}"

    def _caption(self) -> str:
        settings, namer = self.study.cells[0].settings, self.namer
        first, last = settings.window
        fixed = [
            f"{name} {namer.short(value)}"
            for name, value in namer.fixed.items()
            if name not in ("tracker", "attack")
        ]
        clips = ", ".join(f"{len(each.clips)} of {each.name}" for each in self.study.datasets if each.clips)
        seeds = max(len(entry.rows) for entry in self.entries)
        sentences = [
            f"Clips: {clips}.",
            f"All rows: {', '.join(fixed)}." if fixed else "",
            f"Loss is in IDF1 points against {self.base}.",
            "Its interval is from a paired bootstrap over blocks of clips, where there are three or more.",
            f"Scores are means over {seeds} seeds, SD is that of IDF1, and pairs are summed."
            if seeds > 1
            else "",
            f"Scores of {settings.clip_length}-frame clips without frames {first}-{last} "
            "are not comparable with leaderboards.",
        ]
        if any(row.saw_scored_frames for row in self.rows):
            sentences.append(f"{SEEN_MARK} The detector was trained on the scored frames.")
        if self.study.skipped:
            sentences.append(
                f"Skipped for want of weights: {', '.join(map(namer.short, self.study.skipped))}."
            )
        return " ".join(filter(None, sentences))

    def _caveats(self) -> Iterator[str]:
        cells = self.study.cells_by_folder
        for row in self.rows:
            cell, embedder = cells[row.cell], self.namer.short(row.embedder)
            if cell.match_distance != USUAL_MATCH_DISTANCE:
                yield f"{row.data}: appearance thresholds are scaled to {cell.match_distance} for {embedder}."
            if not cell.detector.settings:
                yield "The detections are stored, so no box can move: BankTweak's harm is an upper bound."
            if row.attack != CLEAN and not row.clips_attacked:
                yield f"{row.data}: {row.attack} changed no clip, so its loss of 0 says nothing of a tracker."
        defended = [row for row in self.rows if row.defence != UNDEFENDED and row.attack != CLEAN]
        if defended and not any(through(row.attack) == "tracker" for row in defended):
            yield "No attack here knows the defence, which overrates it. Add the attack adaptive."
        if any(entry.paper for entry in self.entries):
            yield "The paper's weights are not public: compare the order and size of losses, not digits."
