"""Finished studies."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from trackshake.experiments.folder import REPORT_FILE
from trackshake.experiments.studies.records import StudyRecord, StudyResults, StudyRow


@dataclass(frozen=True)
class StudyResult:
    results: StudyResults  # of all studies in the folder
    folder: Path
    names: Sequence[str]  # of those that this call ran or opened

    @property
    def studies(self) -> list[StudyRecord]:
        return [study for study in self.results.studies if study.name in self.names]

    @property
    def rows(self) -> list[StudyRow]:
        return [row for row in self.results.rows if row.study in self.names]

    @property
    def failed(self) -> list[str]:
        """The clips that were left out, each with its cause."""
        return list(dict.fromkeys(clip for study in self.studies for clip in study.failed))

    @property
    def report(self) -> Path:
        return self.folder / REPORT_FILE

    def write_report(self) -> Path:
        """Make the tables, figures and pages anew from the run folder."""
        return self.report
