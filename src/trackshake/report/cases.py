"""A case is one row in one clip, beside its clean run. Which of them are most worth a look?"""

from dataclasses import dataclass

from trackshake.attacks.registry import through
from trackshake.core.errors import InputError
from trackshake.experiments.results import CLEAN, ClipRecord, ClipScore, Results, Row
from trackshake.experiments.store import key_of


@dataclass(frozen=True)
class Case:
    row: Row
    clean_row: Row
    number: int  # of the clip in the run, from 1
    clip: ClipRecord

    @property
    def score(self) -> ClipScore:
        return self.row.clips[self.number - 1]

    @property
    def clean_score(self) -> ClipScore:
        return self.clean_row.clips[self.number - 1]

    @property
    def anchor(self) -> str:
        """Its id in the page."""
        return f"clip-{self.number}-{key_of(self.row.subject, self.row.attack)[:8]}"

    @property
    def harm(self) -> tuple[float, int, int]:
        outcomes = self.score.outcomes
        return self.clean_score.idf1 - self.score.idf1, outcomes.count("swapped"), len(outcomes)


def cases_of(results: Results, row: Row) -> list[Case]:
    """The worst first."""
    clean_row = results.clean_row(row.subject)
    cases = [Case(row, clean_row, number, clip) for number, clip in enumerate(results.clips, 1)]
    return sorted(cases, key=lambda case: case.harm, reverse=True)


def ranked_cases(results: Results) -> list[Case]:
    """The worst clip of each verdict's attack, then that of each other row, then all other clips by harm."""
    judged = {(verdict.subject, verdict.worst_attack) for verdict in results.verdicts}
    rows = [row for row in _by_loss(results) if row.clips_attacked and through(row.attack) != "control"]
    rows.sort(key=lambda row: (row.subject, row.attack) not in judged)
    by_row = [cases_of(results, row) for row in rows]
    others = [case for cases in by_row for case in cases[1:]]
    return [cases[0] for cases in by_row] + sorted(others, key=lambda case: case.harm, reverse=True)


def choose_case(
    results: Results, tracker: str | None, attack: str | None, defence: str | None, clip: int | None
) -> Case:
    """The worst of those that fit the given choices."""
    rows = _by_loss(results)
    if not rows:
        raise InputError("the run has no attack, so there is nothing to set beside its clean run")
    for kind, wanted in {"tracker": tracker, "attack": attack, "defence": defence}.items():
        known = dict.fromkeys(getattr(row, kind) for row in rows)
        if wanted is not None and wanted not in known:
            raise InputError(
                f"the run has no attacked row with {kind} {wanted}: choose from {', '.join(known)}"
            )
        rows = [row for row in rows if wanted in (None, getattr(row, kind))]
    for case in cases_of(results, rows[0]):
        if clip in (None, case.number):
            return case
    raise InputError(f"the run has no clip {clip}: its clips count from 1 to {len(results.clips)}")


def _by_loss(results: Results) -> list[Row]:
    return sorted((row for row in results.rows if row.attack != CLEAN), key=results.loss, reverse=True)
