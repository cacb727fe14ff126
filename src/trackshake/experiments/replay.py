"""Trackers replay a take, and each replay is scored with the attacked frames left out."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import repeat
from typing import Any

import numpy as np

from trackshake.attacks.registry import ChosenAttack
from trackshake.core.arrays import BoxTable, Tracks
from trackshake.core.protocols import Tracker, TrackerRecipe
from trackshake.defences.guard import Guard
from trackshake.experiments.footage import Clip
from trackshake.experiments.outcomes import pair_outcomes, track_pairs
from trackshake.experiments.results import AlarmRecord, ClipScore, Subject
from trackshake.experiments.setups import Setup
from trackshake.experiments.studio import Studio
from trackshake.experiments.takes import Take
from trackshake.experiments.traces import MATCH, Matches, store_trace
from trackshake.scoring.metrics import Counts, count_sequence, is_mot20, scored_truth
from trackshake.scoring.switches import find_switches
from trackshake.tracking.engine import Engine


@dataclass(frozen=True)
class Replay:
    tracks: list[Tracks]  # by frame
    guard: Guard | None
    matches: list[Matches]  # by frame


@dataclass(frozen=True)
class Tally:
    """What one replay adds to its row. The plain counts are of the attacked frames."""

    score: ClipScore
    counts: Counts
    truth_boxes: int
    detections: int
    tracks: int
    frames_at_detection_limit: int
    track_pairs: int
    was_attacked: bool
    attack_seconds: float
    guarded: tuple[int, int]  # detections of the whole clip that the guard could not check, and all it saw


def play(setup: Setup, clip: Clip, clean_runs: dict[Subject, Replay]) -> dict[Subject, tuple[Replay, Tally]]:
    """Replay and score one setup on one clip. `clean_runs` collects what later setups are compared with."""
    studio, attack = setup.studio, setup.attack
    take, entry = studio.take(clip, attack), studio.entry(clip, attack)
    replays = replay(studio, clip, attack, take, [entrant.recipe for entrant in setup.entrants])
    scored = {}
    for entrant, played in zip(setup.entrants, replays, strict=True):
        subject = entrant.subject
        clean, undefended = clean_runs.setdefault(subject, played), clean_runs[Subject(subject.tracker)]
        scored[subject] = played, tally(studio, clip, entry, take, played, clean, undefended)
    return scored


def replay(
    studio: Studio,
    clip: Clip,
    attack: ChosenAttack | None,
    take: Take,
    recipes: Sequence[TrackerRecipe],
    trackers: Sequence[Tracker] = (),
) -> list[Replay]:
    """The trackers, fresh unless they are given, step together, so that frames are decoded once at most."""
    trackers = trackers or [recipe.make() for recipe in recipes]
    warps = {method: studio.warps(clip, attack, method) for method in {r.camera for r in recipes} if method}
    images = studio.frames(clip, attack) if any(recipe.needs_frames for recipe in recipes) else repeat(None)
    runs = [Replay([], tracker if isinstance(tracker, Guard) else None, []) for tracker in trackers]
    for position, (seen, image) in enumerate(zip(take.observations, images, strict=False)):
        for recipe, tracker, run in zip(recipes, trackers, runs, strict=True):
            warp = warps[recipe.camera][position] if recipe.camera else None
            run.tracks.append(tracker.update(seen.xyxy, seen.score, seen.feature, image, warp))
            run.matches.append(_last_matches(tracker, run.tracks[-1], clip.numbers[position]))
    return runs


def as_table(clip: Clip, run: list[Tracks]) -> BoxTable:
    return BoxTable.from_tracks(zip(clip.numbers, run, strict=True))


def tally(
    studio: Studio, clip: Clip, entry: str, take: Take, played: Replay, clean: Replay, undefended: Replay
) -> Tally:
    """Without labels, the `undefended` clean run is the reference, so that a defence's own cost shows."""
    settings, run, guard = studio.settings, played.tracks, played.guard
    first, last = clip.numbers[settings.attacked[0]], clip.numbers[settings.attacked[-1]]
    truth = as_table(clip, undefended.tracks) if clip.truth is None else clip.truth
    result = as_table(clip, run)
    scored = [table[(table.frame < first) | (table.frame > last)] for table in (truth, result)]
    mot20 = is_mot20(clip.recording.name)
    counts = count_sequence(*scored, mot20=mot20)
    clean_ends, ends = ((tracks[settings.before], tracks[settings.check]) for tracks in (clean.tracks, run))
    outcomes = pair_outcomes(take.log.pairs, take.observations[settings.before], clean_ends, ends)
    metrics = counts.metrics()
    seen = [take.observations[position] for position in settings.attacked]
    limit = studio.optics.detector and studio.optics.detector.settings.max_detections
    is_traced = not studio.reencodes and (played is clean or take.log.pairs)
    score = ClipScore(
        idf1=metrics.idf1,
        idtp=counts.idtp,
        boxes=counts.truth_boxes + counts.result_boxes,
        idsw=metrics.idsw,
        outcomes=outcomes,
        take=entry,
        switches=find_switches(*scored, mot20=mot20) if counts.idsw else [],
        trace=store_trace(studio.store, played.matches) if is_traced else None,
        alarms=[
            AlarmRecord.model_validate(asdict(alarm) | {"frame": clip.numbers[alarm.frame - 1]})
            for alarm in (guard.alarms if guard else [])
        ],
    )
    return Tally(
        score,
        counts,
        truth_boxes=0 if clip.truth is None else len(scored_truth(truth.between(first, last))),
        detections=sum(int((frame.score >= studio.optics.confident_score).sum()) for frame in seen),
        tracks=len(result.between(first, last)),
        frames_at_detection_limit=sum(len(frame) == limit for frame in seen),
        track_pairs=track_pairs(clean_ends),
        was_attacked=settings.eps > 0 and take.log.had_effect,
        attack_seconds=take.attack_seconds,
        guarded=(guard.unprotected, guard.detections) if guard else (0, 0),
    )


def _last_matches(tracker: Tracker, reported: Tracks, number: int) -> Matches:
    """Of the step that the tracker has just made, on frame `number`."""
    inner = tracker.tracker if isinstance(tracker, Guard) else tracker
    told: Any = inner.trace() if isinstance(inner, Engine) else reported
    matches = np.zeros(len(told.id), MATCH)
    matches["frame"], matches["id"], matches["detection"] = number, told.id, told.detection
    matches["reported"] = (told.id[:, None] == reported.id).any(1)
    if told is not reported:
        matches["stage"], matches["banked"] = told.stage, told.banked
    return matches
