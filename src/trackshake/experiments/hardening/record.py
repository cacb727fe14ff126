"""What `harden.json` holds. Scores are IDF1 in percent."""

from pydantic import BaseModel

from trackshake.experiments.results import FORMAT, ClipRecord, Subject
from trackshake.experiments.verdict import HARMFUL_LOSS


class Trial(BaseModel):
    tracker: str
    defence: str
    long_clean: float  # on long unbroken runs
    clean: float  # on the clips that are attacked
    worst: float  # each clip under its worst attack
    is_adaptive: bool  # whether the adaptive attack was among them
    doubt: str | None  # the verdict under that attack, if it is inconclusive

    @property
    def subject(self) -> Subject:
        return Subject(self.tracker, self.defence)


class Hardening(BaseModel):
    format: int = FORMAT
    max_cost: float
    attacks: list[str]
    is_labelled: bool
    chosen_on: list[ClipRecord]
    held_back: list[ClipRecord]
    longest_run: int  # in frames; the lesser of the two halves'
    trials: list[Trial]  # on the first half; the unchanged tracker comes first
    # On the held-back half:
    before: Trial
    after: Trial

    @property
    def is_changed(self) -> bool:
        return self.after.subject != self.before.subject

    @property
    def clean_cost(self) -> float:
        return self.before.long_clean - self.after.long_clean

    @property
    def won_back(self) -> float | None:
        """The share of the unchanged tracker's loss; None if it loses too little to tell."""
        loss = self.before.clean - self.before.worst
        return (self.after.worst - self.before.worst) / loss if loss >= HARMFUL_LOSS else None
