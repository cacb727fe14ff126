"""Choose on one half of the footage, and report on the other.

Every candidate replays the stored attacks, which is cheap. Only the best few earn an adaptive attack.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from trackshake.attacks.registry import through
from trackshake.core.files import replacing
from trackshake.defences.registry import UNDEFENDED
from trackshake.experiments.audit import Audit, experiment_of
from trackshake.experiments.bench import Bench, worst_case
from trackshake.experiments.folder import HARDEN_FILE, claimed
from trackshake.experiments.footage import Clip, Footage
from trackshake.experiments.hardening.clean_cost import long_idf1
from trackshake.experiments.hardening.halves import long_runs, split
from trackshake.experiments.hardening.record import Hardening, Trial
from trackshake.experiments.lineup import Entrant
from trackshake.experiments.results import Results

# A change must gain this much in the worst case, or it is more likely luck.
LEAST_GAIN = 0.5


@dataclass(frozen=True)
class Search:
    audit: Audit
    candidates: Sequence[Entrant]  # the unchanged tracker first; each tracker undefended before its defences
    max_cost: float
    finalists: int

    def run(self, folder: Path) -> tuple[Hardening, Results]:
        """The folder ends as an audit of the held-back half, with the unchanged and the chosen tracker."""
        first, second = (self._bench(footage, folder) for footage in split(self.audit.footage))
        unchanged = self.candidates[0]
        first.audit.try_out(replace(first.shift, entrants=self.candidates))
        second.audit.try_out(second.shift)
        with claimed(folder, experiment_of(second.shift)):
            trials, chosen = self._choose(first)
            tested = [unchanged] if chosen is unchanged else [unchanged, chosen]
            before, *after = self._try(second, tested)
        results = second.audit.run(self._with_undefended(tested), folder)
        hardening = Hardening(
            max_cost=self.max_cost,
            attacks=list(unchanged.attacks),
            is_labelled=self.audit.footage.is_labelled,
            chosen_on=[clip.record for clip in first.shift.clips],
            held_back=results.clips,
            longest_run=min(max(map(len, _long_runs(half))) for half in (first, second))
            * self.audit.settings.clip_length,
            trials=trials,
            before=before,
            after=after[0] if after else before,
        )
        with replacing(folder / HARDEN_FILE) as draft:
            draft.write_text(hardening.model_dump_json(indent=1), encoding="utf-8")
        return hardening, results

    def _bench(self, footage: Footage, folder: Path) -> Bench:
        audit = replace(self.audit, footage=footage)
        return Bench(audit, audit.shift(self.candidates[:1], folder))

    def _choose(self, bench: Bench) -> tuple[list[Trial], Entrant]:
        stock = tuple(attack for attack in self.candidates[0].attacks if through(attack) != "tracker")
        trials = self._try(bench, [replace(candidate, attacks=stock) for candidate in self.candidates])
        affordable = [
            place
            for place, trial in enumerate(trials)
            if place and trials[0].long_clean - trial.long_clean <= self.max_cost
        ]
        # Settings that change nothing tie, and the first of them is the simplest.
        distinct = {(trials[place].worst, trials[place].long_clean): place for place in reversed(affordable)}
        best = [distinct[scores] for scores in sorted(distinct, reverse=True)]
        finalists = [0, *self._varied(best)]
        for place, trial in zip(
            finalists, self._try(bench, [self.candidates[at] for at in finalists]), strict=True
        ):
            trials[place] = trial
        winner = max(finalists, key=lambda place: trials[place].worst + LEAST_GAIN * (place == 0))
        return trials, self.candidates[winner]

    def _varied(self, ranked: list[int]) -> list[int]:
        """The leaders. Stock attacks hardly tell the best apart, so no two share a tracker setting."""
        by_tracker: dict[str, int] = {}
        for place in ranked:
            by_tracker.setdefault(self.candidates[place].subject.tracker, place)
        return list(dict.fromkeys([*by_tracker.values(), *ranked]))[: self.finalists]

    def _try(self, bench: Bench, entrants: Sequence[Entrant]) -> list[Trial]:
        everyone = self._with_undefended(entrants)
        results = bench.measure(everyone)
        long_clean = long_idf1(bench, everyone, _long_runs(bench))
        doubts = {each.subject: each.sentence for each in results.verdicts if each.status == "inconclusive"}
        trials = []
        for entrant in entrants:
            clean, *attacked = (row for row in results.rows if row.subject == entrant.subject)
            is_adaptive = any(through(attack) == "tracker" for attack in entrant.attacks)
            trial = Trial(
                **entrant.subject._asdict(),
                long_clean=long_clean[entrant.subject],
                clean=clean.idf1,
                worst=worst_case(attacked or [clean]),
                is_adaptive=is_adaptive,
                doubt=doubts.get(entrant.subject) if is_adaptive else None,
            )
            trials.append(trial)
        return trials

    def _with_undefended(self, entrants: Sequence[Entrant]) -> list[Entrant]:
        """A defended row is always shown beside the clean run of its tracker alone."""
        given = {entrant.subject: entrant for entrant in entrants}
        trackers = {subject.tracker for subject in given}
        return [
            given.get(candidate.subject) or replace(candidate, attacks=())
            for candidate in self.candidates
            if candidate.subject in given
            or (candidate.defence.label == UNDEFENDED and candidate.subject.tracker in trackers)
        ]


def _long_runs(bench: Bench) -> list[list[Clip]]:
    return long_runs(bench.audit.footage, bench.shift.clips)
