"""Finished studies."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from trackshake.api.arguments import AnyPath
from trackshake.experiments.folder import REPORT_FILE, STUDIES_FOLDER
from trackshake.experiments.studies.records import StudyRecord, StudyResults, StudyRow
from trackshake.report.studies.summary import Summary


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

    def write_report(self, *, no_footage: bool = False) -> Path:
        """Make the tables, figures and pages anew from the run folder."""
        from trackshake.report.studies.page import write_studies  # Matplotlib

        write_studies(self.results, self.folder, self.names, footage=not no_footage)
        return self.report

    def __repr__(self) -> str:
        return "\n".join(line for study in self.studies for line in Summary.of(self.results, study).findings)


def open_studies(folder: AnyPath) -> StudyResult:
    """The studies that a run folder holds."""
    results = StudyResults.read(Path(folder))
    return StudyResult(results, Path(folder), [study.name for study in results.studies])


def holds_studies(folder: AnyPath) -> bool:
    return (Path(folder) / STUDIES_FOLDER).is_dir()
