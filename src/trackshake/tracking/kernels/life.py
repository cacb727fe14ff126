"""After the matching: tracks are updated, deleted, started and reported."""

import numpy as np

from trackshake.core.arrays import Features, Floats, Ints
from trackshake.tracking.kernels import kalman
from trackshake.tracking.kernels.banks import remember
from trackshake.tracking.kernels.boxes import copy_box
from trackshake.tracking.kernels.compiling import entry, kernel
from trackshake.tracking.kernels.observations import has_latest, observe, replay_gap
from trackshake.tracking.kernels.pairs import touching
from trackshake.tracking.kernels.records import BOX, RECENT_STEPS, TRACK, Candidate, Records, Rules, Track
from trackshake.tracking.rules import Intake, Kind, Life

DUPLICATE_DISTANCE = 0.15  # ByteTrack's, in 1 - IoU
TRACK_WORDS = TRACK.itemsize // 8


@entry
def conclude(
    tracks: Records,
    count: int,
    next_id: int,
    candidates: Records,
    leftovers: Ints,
    features: Features,
    banks: Features,
    packed_rules: Records,
    step: int,
) -> tuple[int, int, Floats, Ints, Ints]:
    """Returns the new `count` and `next_id`, then the reported boxes, ids and input rows."""
    rules = packed_rules[0]
    for index in range(len(leftovers)):
        if may_start(candidates[leftovers[index]], rules.intake):
            tracks[count].id, tracks[count].candidate = next_id, leftovers[index]
            count, next_id = count + 1, next_id + 1
    for row in range(count):
        track = tracks[row]
        if track.candidate < 0:
            miss(track, rules, step)
            continue
        candidate = candidates[track.candidate]
        if track.hits:
            follow(track, candidate, rules, step)
        else:
            begin(track, candidate, rules, step)
        kalman.write_box(track.box, track.filter, rules.motion.model)
        track.last_match, track.hits, track.detection = step, track.hits + 1, candidate.detection
        track.confirmed = track.confirmed or track.hits >= rules.life.min_hits
        track.banked = candidate.has_feature
        if track.banked:
            remember(track, candidate, features, banks, rules)
    if rules.life.byte_rules:
        delete_duplicates(tracks, count, step)
    count = compact(tracks, count)
    xyxy, ids, detections = report(tracks, count, rules, step)
    return count, next_id, xyxy, ids, detections


@kernel
def may_start(candidate: Candidate, intake: Intake) -> bool:
    least = max(intake.birth_score, intake.score + intake.birth_margin)
    return candidate.kind == Kind.HIGH and candidate.score >= least


@kernel
def begin(track: Track, candidate: Candidate, rules: Rules, step: int) -> None:
    track.born, track.unbroken_since, track.stage = step, step, -1
    track.confirmed = rules.life.streak or (rules.life.byte_rules and step == 1)
    kalman.start(track.filter, candidate.box, rules.motion.model)


@kernel
def follow(track: Track, candidate: Candidate, rules: Rules, step: int) -> None:
    motion, gap = rules.motion, step - track.last_match
    if gap > 1:
        track.unbroken_since = step
    track.stand_in_run = track.stand_in_run + 1 if candidate.kind == Kind.STAND_IN else 0
    if motion.observation_centric:
        if gap > 1 and track.observations.latest_step:
            replay_gap(track, candidate.box, motion.model, gap)
        observe(track.observations, candidate, step)
    noise_scale = 1 - candidate.score if motion.noise_by_score else 1.0
    kalman.correct(track.filter, candidate.box, motion.model, noise_scale)


@kernel
def miss(track: Track, rules: Rules, step: int) -> None:
    gap = step - track.last_match
    if rules.motion.observation_centric and gap == 1:
        kalman.copy_filter(track.observations.saved, track.filter)
    expired = gap > rules.life.max_age
    if rules.life.byte_rules:  # an expired track goes at its next miss, even if it was found in between
        expired, track.overdue = track.overdue, expired
    track.deleted = track.deleted or expired or not track.confirmed


@kernel
def delete_duplicates(tracks: Records, count: int, step: int) -> None:
    """Where a seen track covers a lost one, the one that was followed for less time goes."""
    boxes, rows = np.empty(count, BOX), np.empty(count, np.int64)
    seen, lost = 0, count  # the seen fill the arrays from the front, the lost from the back
    for row in range(count):
        if tracks[row].last_match == step:
            copy_box(boxes[seen], tracks[row].box)
            rows[seen] = row
            seen += 1
        elif not tracks[row].deleted:
            lost -= 1
            copy_box(boxes[lost], tracks[row].box)
            rows[lost] = row
    pairs = touching(boxes[lost:], boxes[:seen], 1.0)
    for index in range(len(pairs)):
        if 1 - pairs[index].value < DUPLICATE_DISTANCE:
            missed, found = tracks[rows[lost + pairs[index].row]], tracks[rows[pairs[index].column]]
            if found.last_match - found.born > missed.last_match - missed.born:
                missed.deleted = True
            else:
                found.deleted = True


@kernel
def compact(tracks: Records, count: int) -> int:
    """Close the holes of deleted tracks. The freed rows become zero but for the freed slots of the banks."""
    words = tracks.view(np.int64)
    kept = 0
    for row in range(count):
        if tracks[row].deleted:
            continue
        if kept < row:
            free_slot = tracks[kept].slot
            target, source = words[kept * TRACK_WORDS :], words[row * TRACK_WORDS :]
            for word in range(TRACK_WORDS):
                target[word] = source[word]
            tracks[row].slot = free_slot
        kept += 1
    for row in range(kept, count):
        free_slot, target = tracks[row].slot, words[row * TRACK_WORDS :]
        for word in range(TRACK_WORDS):
            target[word] = 0
        tracks[row].slot = free_slot
    return kept


@kernel
def is_reported(track: Track, life: Life, step: int) -> bool:
    if life.streak:
        run = step - track.unbroken_since + (track.unbroken_since > track.born)  # a birth is not a match
        return track.last_match == step and (run >= life.min_hits or step <= life.min_hits)
    return (track.confirmed or life.report_tentative) and step - track.last_match <= life.report_gap


@kernel
def report(tracks: Records, count: int, rules: Rules, step: int) -> tuple[Floats, Ints, Ints]:
    shown = 0
    for row in range(count):
        shown += is_reported(tracks[row], rules.life, step)
    xyxy, ids, detections = (
        np.empty((shown, 4), np.float64),
        np.empty(shown, np.int64),
        np.empty(shown, np.int64),
    )
    index = 0
    for row in range(count):
        track = tracks[row]
        if is_reported(track, rules.life, step):
            as_detected = rules.motion.observation_centric and has_latest(track.observations)
            box = track.observations.box[step % RECENT_STEPS] if as_detected else track.box
            xyxy[index, 0], xyxy[index, 1] = box.left, box.top
            xyxy[index, 2], xyxy[index, 3] = box.right, box.bottom
            ids[index], detections[index] = track.id, track.detection if track.last_match == step else -1
            index += 1
    return xyxy, ids, detections
