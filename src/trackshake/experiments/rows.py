"""From the tallies of a tracker's clips under one attack to its row."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from trackshake.attacks.registry import through
from trackshake.defences.registry import UNDEFENDED
from trackshake.experiments.folder import name_for
from trackshake.experiments.lineup import Entrant
from trackshake.experiments.replay import Tally
from trackshake.experiments.results import CLEAN, Row, Subject
from trackshake.scoring.metrics import Counts


def tracks_folder(subject: Subject, attack: str) -> str:
    return f"tracks/{_name_of(subject)}/{name_for(attack)}"


def frames_folder(subject: Subject, attack: str) -> str:
    """An adaptive attack makes other frames for each tracker and defence."""
    is_aimed = attack != CLEAN and through(attack) == "tracker"
    return f"frames/{name_for(attack)}" + (f"@{_name_of(subject)}" if is_aimed else "")


def _name_of(subject: Subject) -> str:
    defence = "" if subject.defence == UNDEFENDED else f"+{name_for(subject.defence)}"
    return name_for(subject.tracker) + defence


def make_row(entrant: Entrant, attack: str, tallies: Sequence[Tally], **given: Any) -> Row:
    """`given` holds the fields that tallies do not decide."""
    recipe = entrant.recipe
    unprotected, guarded = map(sum, zip(*(tally.guarded for tally in tallies), strict=True))
    truth_boxes = sum(tally.truth_boxes for tally in tallies)
    detections = sum(tally.detections for tally in tallies)
    outcomes = [outcome for tally in tallies for outcome in tally.score.outcomes]
    return Row(
        **given,
        **asdict(sum((tally.counts for tally in tallies), Counts()).metrics()),
        tracker=recipe.label,
        attack=attack,
        defence=entrant.defence.label,
        is_paper_setting=recipe.is_paper_setting,
        rho_det=detections / truth_boxes if truth_boxes else None,
        rho_id=sum(tally.tracks for tally in tallies) / truth_boxes if truth_boxes else None,
        detections=detections,
        frames_at_detection_limit=sum(tally.frames_at_detection_limit for tally in tallies),
        pairs=len(outcomes),
        swapped=outcomes.count("swapped"),
        untracked=outcomes.count("untracked"),
        track_pairs=sum(tally.track_pairs for tally in tallies),
        clips_attacked=sum(tally.was_attacked for tally in tallies),
        unprotected=unprotected / guarded if guarded else None,
        attack_seconds=sum(tally.attack_seconds for tally in tallies),
        tracks=tracks_folder(entrant.subject, attack),
        stand_ins=list(recipe.stand_ins),
        clips=[tally.score for tally in tallies],
    )
