"""From the tallies of a tracker's clips under one attack to its row."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from trackshake.core.protocols import TrackerRecipe
from trackshake.experiments.folder import name_for
from trackshake.experiments.replay import Tally
from trackshake.experiments.results import Row
from trackshake.scoring.metrics import Counts


def tracks_folder(tracker: str, attack: str) -> str:
    return f"tracks/{name_for(tracker)}/{name_for(attack)}"


def frames_folder(attack: str) -> str:
    return f"frames/{name_for(attack)}"


def make_row(recipe: TrackerRecipe, attack: str, tallies: Sequence[Tally], **given: Any) -> Row:
    """`given` holds the fields that tallies do not decide."""
    truth_boxes = sum(tally.truth_boxes for tally in tallies)
    detections = sum(tally.detections for tally in tallies)
    outcomes = [outcome for tally in tallies for outcome in tally.score.outcomes]
    return Row(
        **given,
        **asdict(sum((tally.counts for tally in tallies), Counts()).metrics()),
        tracker=recipe.label,
        attack=attack,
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
        attack_seconds=sum(tally.attack_seconds for tally in tallies),
        tracks=tracks_folder(recipe.label, attack),
        stand_ins=list(recipe.stand_ins),
        clips=[tally.score for tally in tallies],
    )
