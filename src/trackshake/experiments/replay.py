"""Trackers replay a take, and each replay is scored with the attacked frames left out."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import repeat

from trackshake.attacks.registry import ChosenAttack
from trackshake.core.arrays import BoxTable, Tracks
from trackshake.core.protocols import TrackerRecipe
from trackshake.experiments.footage import Clip
from trackshake.experiments.outcomes import pair_outcomes, track_pairs
from trackshake.experiments.results import ClipScore
from trackshake.experiments.studio import Studio
from trackshake.experiments.takes import Take
from trackshake.scoring.metrics import Counts, count_sequence, is_mot20, scored_truth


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


def replay(
    studio: Studio, clip: Clip, attack: ChosenAttack | None, take: Take, recipes: Sequence[TrackerRecipe]
) -> list[list[Tracks]]:
    """Each fresh tracker's output by frame. They step together, so that frames are decoded once at most."""
    trackers = [recipe.make() for recipe in recipes]
    warps = {method: studio.warps(clip, attack, method) for method in {r.camera for r in recipes} if method}
    images = studio.frames(clip, attack) if any(recipe.needs_frames for recipe in recipes) else repeat(None)
    runs: list[list[Tracks]] = [[] for _ in recipes]
    for position, (seen, image) in enumerate(zip(take.observations, images, strict=False)):
        for recipe, tracker, run in zip(recipes, trackers, runs, strict=True):
            warp = warps[recipe.camera][position] if recipe.camera else None
            run.append(tracker.update(seen.xyxy, seen.score, seen.feature, image, warp))
    return runs


def as_table(clip: Clip, run: list[Tracks]) -> BoxTable:
    return BoxTable.from_tracks(zip(clip.numbers, run, strict=True))


def tally(
    studio: Studio, clip: Clip, entry: str, take: Take, run: list[Tracks], clean: list[Tracks]
) -> Tally:
    settings = studio.settings
    first, last = clip.numbers[settings.attacked[0]], clip.numbers[settings.attacked[-1]]
    truth, result = as_table(clip, clean) if clip.truth is None else clip.truth, as_table(clip, run)
    counts = count_sequence(
        *(table[(table.frame < first) | (table.frame > last)] for table in (truth, result)),
        mot20=is_mot20(clip.recording.name),
    )
    clean_ends, ends = ((tracks[settings.before], tracks[settings.check]) for tracks in (clean, run))
    outcomes = pair_outcomes(take.log.pairs, take.observations[settings.before], clean_ends, ends)
    metrics = counts.metrics()
    seen = [take.observations[position] for position in settings.attacked]
    limit = studio.optics.detector and studio.optics.detector.settings.max_detections
    return Tally(
        ClipScore(idf1=metrics.idf1, idsw=metrics.idsw, outcomes=outcomes, take=entry),
        counts,
        truth_boxes=0 if clip.truth is None else len(scored_truth(truth.between(first, last))),
        detections=sum(int((frame.score >= studio.optics.confident_score).sum()) for frame in seen),
        tracks=len(result.between(first, last)),
        frames_at_detection_limit=sum(len(frame) == limit for frame in seen),
        track_pairs=track_pairs(clean_ends),
        was_attacked=settings.eps > 0 and take.log.had_effect,
        attack_seconds=take.attack_seconds,
    )
