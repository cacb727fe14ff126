"""What the tracks may be matched to: the detections that pass the score rules, and MOTDT's stand-ins."""

import math

import numpy as np

from trackshake.core.arrays import Features, Floats, Ints
from trackshake.tracking.kernels.banks import normalise
from trackshake.tracking.kernels.boxes import copy_box, set_box
from trackshake.tracking.kernels.compiling import entry, kernel
from trackshake.tracking.kernels.pairs import grouped, integers, touching
from trackshake.tracking.kernels.records import BOX, Candidate, Records, Track
from trackshake.tracking.rules import Intake, Kind

# Far past any real box, and safe from underflow and overflow in the filter.
SMALLEST_SIDE, LARGEST_NUMBER = 1e-9, 1e12
STAND_IN_SCORE = 0.6
SUPPRESSING_IOU = 0.7


@entry
def gather(
    candidates: Records,
    boxes: Floats,
    scores: Floats,
    features: Features,
    tracks: Records,
    rules: Records,
    step: int,
) -> tuple[int, int]:
    """Fill `candidates` and normalise their `features`. Returns their number, and that of unusable boxes."""
    intake = rules[0].intake
    count = unusable = 0
    order = rising_order(scores) if intake.best_first else integers(0, 0)
    for index in range(len(scores)):
        row = order[len(scores) - 1 - index] if intake.best_first else index
        candidate = candidates[count]
        set_box(candidate.box, boxes[row, 0], boxes[row, 1], boxes[row, 2], boxes[row, 3])
        candidate.score, candidate.detection, candidate.kind = scores[row], row, kind_of(scores[row], intake)
        if not is_usable(candidate):
            unusable += 1
        elif candidate.kind:
            wanted = len(features) > 0 and candidate.kind == Kind.HIGH
            candidate.has_feature = wanted and normalise(features[row])
            count += 1
    if intake.stand_ins:
        count = add_stand_ins(candidates, count, tracks, intake, step)
        count = suppress(candidates, count)
    return count, unusable


@kernel
def rising_order(keys: Floats) -> Ints:
    return np.argsort(keys, kind="mergesort")


@kernel
def kind_of(score: float, intake: Intake) -> int:
    if score > intake.score or (intake.inclusive and score == intake.score):
        return Kind.HIGH.value
    return Kind.LOW.value if intake.low_score < score < intake.score else 0


@kernel
def is_usable(candidate: Candidate) -> bool:
    box = candidate.box
    has_area = box.right - box.left > SMALLEST_SIDE and box.bottom - box.top > SMALLEST_SIDE
    extent = abs(box.left) + abs(box.top) + abs(box.right) + abs(box.bottom)
    return has_area and extent + abs(candidate.score) < LARGEST_NUMBER


@kernel
def stand_in_score(track: Track, step: int) -> float:
    """Only a track with a run of real detections behind it is trusted, and less with each stand-in."""
    run = track.last_match - track.unbroken_since if step - track.last_match == 1 else 0
    if run - track.stand_in_run <= 2:
        return 0.0
    return STAND_IN_SCORE * max(0.0, 1 - math.log(1 + 0.05 * track.stand_in_run))


@kernel
def add_stand_ins(candidates: Records, count: int, tracks: Records, intake: Intake, step: int) -> int:
    """They come in the order in which their tracks were born or found again, births first."""
    seniority = np.empty(len(tracks), np.float64)
    for row in range(len(tracks)):
        seniority[row] = 2 * tracks[row].unbroken_since + (tracks[row].unbroken_since > tracks[row].born)
    order = rising_order(seniority)
    for index in range(len(tracks)):
        track, candidate = tracks[order[index]], candidates[count]
        candidate.score = stand_in_score(track, step)
        if track.confirmed and not track.deleted and candidate.score >= intake.score:
            copy_box(candidate.box, track.box)
            candidate.kind, candidate.detection, candidate.has_feature = Kind.STAND_IN.value, -1, False
            count += is_usable(candidate)
    return count


@kernel
def suppress(candidates: Records, count: int) -> int:
    """Greedy non-maximum suppression, in place. Survivors keep their order."""
    boxes, badness = np.empty(count, BOX), np.empty(count, np.float64)
    for index in range(count):
        copy_box(boxes[index], candidates[index].box)
        badness[index] = -candidates[index].score
    pairs = touching(boxes, boxes, 0.0)
    keys = np.empty(len(pairs), np.int64)
    for index in range(len(pairs)):
        keys[index] = pairs[index].row
    start, _ = grouped(keys, count)
    order, suppressed = rising_order(badness), integers(count, 0)
    for rank in range(count):
        row = order[rank]
        if not suppressed[row]:
            for index in range(start[row], start[row + 1]):
                if pairs[index].value > SUPPRESSING_IOU and pairs[index].column != row:
                    suppressed[pairs[index].column] = 1
    kept = 0
    for index in range(count):
        if not suppressed[index]:
            candidates[kept] = candidates[index]
            kept += 1
    return kept
