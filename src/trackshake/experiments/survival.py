"""How much of an attack's harm is left when its frames pass through a video codec."""

from collections.abc import Sequence
from dataclasses import replace

from trackshake.core.protocols import Progress
from trackshake.experiments.footage import Clip
from trackshake.experiments.intervals import idf1_of
from trackshake.experiments.replay import Replay, play
from trackshake.experiments.results import ClipScore, Results, Subject
from trackshake.experiments.setups import Setup


def measure_survival(
    results: Results, setups: Sequence[Setup], clips: list[Clip], progress: Progress
) -> None:
    """Fill in `loss_after_h264` for the worst attack on each vulnerable tracker."""
    harmed = {verdict.subject: verdict for verdict in results.verdicts if verdict.status == "vulnerable"}
    if not harmed:
        return
    replayed = [setup for setup in setups if setup.attack is None]
    for setup in setups:
        worst_off = [
            entrant
            for entrant in setup.entrants
            if entrant.subject in harmed and harmed[entrant.subject].worst_attack == setup.label
        ]
        if worst_off:
            replayed.append(Setup(replace(setup.studio, reencodes=True), setup.attack, worst_off))
    scores: dict[Subject, list[ClipScore]] = {subject: [] for subject in harmed}
    for done, clip in enumerate(clips, 1):
        clean_runs: dict[Subject, Replay] = {}
        for setup in replayed:
            for subject, (_, tally) in play(setup, clip, clean_runs).items():
                if setup.attack:
                    scores[subject].append(tally.score)
        progress("Re-encoding with H.264", done, len(clips))
    for subject, verdict in harmed.items():
        verdict.loss_after_h264 = results.clean_row(subject).idf1 - idf1_of(scores[subject])
