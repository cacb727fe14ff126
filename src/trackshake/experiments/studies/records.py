"""What the `results.json` of a study folder holds. Paths in it are relative to that folder."""

from typing import Literal

from pydantic import BaseModel

from trackshake.experiments.results import ClipRecord, ModelRecord, ResultsFile, Row
from trackshake.experiments.settings import AuditSettings
from trackshake.experiments.studies.design import Presentation


class DataRecord(BaseModel):
    name: str
    segments: int  # that the lengths of its labelled sequences allow
    whole: int = 0  # those with all their frames
    clips: list[ClipRecord] = []  # those that were scored
    passed_over: dict[str, list[str]] = {}  # sequences, by reason

    def __str__(self) -> str:
        text = f"{self.name}: {len(self.clips)} of {self.segments} segments"
        if self.whole < self.segments:
            text += f" ({self.segments - self.whole} lack frames)"
        return (
            text
            + "".join(f". Passed over, {why}: {', '.join(names)}" for why, names in self.passed_over.items())
            + "."
        )


class Curve(BaseModel):
    """The cosine distance to one kind of goal after each step, over all people and frames."""

    count: int
    lower_quartile: list[float]
    median: list[float]
    upper_quartile: list[float]


class Insight(BaseModel):
    """What one attack's log adds to its rows."""

    curves: dict[str, Curve]  # by "same person" and "other person": whose look the goal was made from
    pair_distances: list[list[float | None]]  # by clip and pair: between the clean features


class CellRecord(BaseModel):
    """One audit of a study."""

    folder: str
    settings: AuditSettings
    device: str
    detector: ModelRecord
    embedder: ModelRecord
    surrogates: list[ModelRecord]
    match_distance: float
    people: list[float]  # by clip: labelled pedestrians a frame, in the window
    insights: dict[str, Insight]  # by attack


class StudyRow(Row):
    """`data` is the data set, and the models are named as typed. `clips` follows `DataRecord.clips`."""

    study: str
    cell: str  # its folder
    solver: str
    surrogate: str  # the embedder that the attack was made for
    saw_scored_frames: bool  # the detector's weights are known to be trained on them


class StudyRecord(BaseModel):
    name: str
    folder: str
    experiment: str  # changes with anything that could change a row
    versions: dict[str, str]
    presentation: Presentation
    datasets: list[DataRecord]
    cells: list[CellRecord]
    skipped: dict[str, str]  # models without weights, and why
    failed: list[str]  # clips that were left out, each with its cause
    notes: list[str]

    @property
    def cells_by_folder(self) -> dict[str, CellRecord]:
        return {cell.folder: cell for cell in self.cells}


class StudyResults(ResultsFile):
    kind: Literal["study"]
    studies: list[StudyRecord]
    rows: list[StudyRow]

    def only(self, names: list[str]) -> StudyResults:
        studies = [study for study in self.studies if study.name in names]
        return StudyResults(
            kind="study", studies=studies, rows=[row for row in self.rows if row.study in names]
        )
