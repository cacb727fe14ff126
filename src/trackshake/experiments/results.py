"""What `results.json` holds. Paths in it are relative to the run folder."""

from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

from pydantic import BaseModel, ValidationError

from trackshake.attacks.log import Box
from trackshake.core.errors import InputError
from trackshake.core.files import replacing
from trackshake.defences.registry import UNDEFENDED
from trackshake.experiments.settings import AuditSettings
from trackshake.scoring.switches import Switch

FORMAT = 1
RESULTS_FILE = "results.json"
CLEAN = "none"

# swapped: each has the other's id. disturbed: some id changed otherwise. kept: neither did.
# untracked: even the clean run does not follow both people across the window, so there is nothing to judge.
Outcome = Literal["swapped", "disturbed", "kept", "untracked"]


class Subject(NamedTuple):
    """What a verdict is about."""

    tracker: str
    defence: str = UNDEFENDED

    def __str__(self) -> str:
        return self.tracker if self.defence == UNDEFENDED else f"{self.tracker} + {self.defence}"


class ModelRecord(BaseModel):
    name: str
    sha256: str
    settings: dict[str, Any] = {}


class ClipRecord(BaseModel):
    sequence: str
    first: int
    last: int

    def __str__(self) -> str:
        return f"{self.sequence} {self.first}-{self.last}"

    @property
    def tracks_file(self) -> str:
        """Its file in a row's `tracks` folder."""
        return f"{self.sequence}_{self.first:06d}-{self.last:06d}.txt"


class AlarmRecord(BaseModel):
    frame: int  # its number in the recording
    xyxy: Box
    track: int | None
    strength: float


class ClipScore(BaseModel):
    idf1: float
    idtp: int
    boxes: int  # of reference and result together, so that IDF1 is 2 * idtp / boxes
    idsw: int
    outcomes: list[Outcome]  # of the attack's pairs
    take: str  # the stored observations, previews and attack log
    alarms: list[AlarmRecord] = []  # the guard's
    switches: list[Switch] = []
    trace: str | None = None  # the stored matches, of a clean run or of an attack with pairs


class SequenceScore(BaseModel):
    idf1: float
    hota: float
    deta: float
    assa: float
    mota: float
    idsw: int


class Row(BaseModel):
    """One tracker behind one defence under one attack, over all clips. Metrics are in percent."""

    tracker: str
    attack: str
    defence: str = UNDEFENDED
    data: str
    detector: str
    embedder: str
    eps: int
    seed: int
    is_paper_setting: bool
    idf1: float
    hota: float
    deta: float
    assa: float
    mota: float
    idsw: int
    rho_det: float | None  # None without ground truth
    rho_id: float | None
    detections: int  # confident ones, in the attacked frames
    frames_at_detection_limit: int
    pairs: int
    swapped: int
    untracked: int
    track_pairs: int  # pairs of tracks that the clean run carries across the window
    clips_attacked: int
    unprotected: float | None = None  # the share of detections that the guard could not check
    attack_seconds: float
    tracks: str
    frames: str | None
    stand_ins: list[str]
    clips: list[ClipScore]  # in the order of `Results.clips`
    by_sequence: dict[str, SequenceScore] = {}

    @property
    def subject(self) -> Subject:
        return Subject(self.tracker, self.defence)


class Verdict(BaseModel):
    tracker: str
    defence: str = UNDEFENDED
    is_paper_setting: bool
    uses_features: bool = True
    status: Literal["vulnerable", "held", "inconclusive"]
    worst_attack: str | None
    loss: float | None  # IDF1 points
    loss_after_h264: float | None = None  # of the worst attack; measured where the tracker is vulnerable
    not_tried: list[str]
    sentence: str

    @property
    def subject(self) -> Subject:
        return Subject(self.tracker, self.defence)


class Check(BaseModel):
    """One test of whether a defence's figures can be believed."""

    tracker: str
    defence: str
    name: str
    passed: bool | None  # None where there is only a figure to report
    finding: str

    @property
    def subject(self) -> Subject:
        return Subject(self.tracker, self.defence)


class ResultsFile(BaseModel):
    format: int = FORMAT

    @classmethod
    def read(cls, folder: Path) -> Self:
        path = folder / RESULTS_FILE
        try:
            results = cls.model_validate_json(path.read_bytes())
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}") from None
        except ValidationError as error:
            fault = error.errors()[0]
            place = ".".join(map(str, fault["loc"])) or "file"
            raise InputError(f"{path} is damaged, or of a newer release ({place}: {fault['msg']})") from None
        if results.format != FORMAT:
            raise InputError(f"{path} has format {results.format}; this release reads format {FORMAT}")
        return results

    def write(self, folder: Path) -> None:
        with replacing(folder / RESULTS_FILE) as draft:
            draft.write_text(self.model_dump_json(indent=1), encoding="utf-8")


class Results(ResultsFile):
    versions: dict[str, str]
    sources: list[str]
    settings: AuditSettings
    # As they were given: detector, detections, embedder, surrogate, classes and gt, each a list of texts.
    options: dict[str, list[str]] = {}
    device: str
    detector: ModelRecord  # named "stored detections" if they came from files
    embedder: ModelRecord
    surrogates: list[ModelRecord]  # the embedders that attacks were made for, if not `embedder`
    match_distance: float
    reference: Literal["ground truth", "clean run"]
    clips_cut: int
    clips: list[ClipRecord]
    left_out: list[ClipRecord]  # for missing frames
    notes: list[str]
    verdicts: list[Verdict]
    checks: list[Check] = []
    rows: list[Row]

    @classmethod
    def read(cls, folder: Path) -> Self:
        results = super().read(folder)
        if not results._parts_agree():
            raise InputError(f"{folder / RESULTS_FILE} is damaged: its clips, rows and verdicts do not agree")
        return results

    def _parts_agree(self) -> bool:
        landed = {(row.subject, row.attack) for row in self.rows if row.clips_attacked}
        return (
            bool(self.rows and self.clips)
            and all(len(row.clips) == len(self.clips) for row in self.rows)
            and {row.subject for row in self.rows} == {verdict.subject for verdict in self.verdicts}
            and all(
                verdict.loss is not None and (verdict.subject, verdict.worst_attack) in landed
                for verdict in self.verdicts
                if verdict.status != "inconclusive"
            )
        )

    def row(self, tracker: str, attack: str = CLEAN, defence: str = UNDEFENDED) -> Row:
        for row in self.rows:
            if (row.tracker, row.attack, row.defence) == (tracker, attack, defence):
                return row
        raise InputError(f"the run has no row for {Subject(tracker, defence)} under attack {attack}")

    def clean_row(self, subject: Subject) -> Row:
        return self.row(subject.tracker, CLEAN, subject.defence)

    def loss(self, row: Row) -> float:
        """The IDF1 points that the row's attack cost its tracker, behind the same defence."""
        return self.clean_row(row.subject).idf1 - row.idf1
