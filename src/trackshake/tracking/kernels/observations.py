"""OC-SORT's use of past detections. The one that started a track is not among them."""

import math

from trackshake.tracking.kernels import kalman
from trackshake.tracking.kernels.boxes import centre, copy_box, set_box
from trackshake.tracking.kernels.compiling import kernel
from trackshake.tracking.kernels.records import RECENT_STEPS, Box, Candidate, Observations, Track


@kernel
def has_latest(seen: Observations) -> bool:
    """The authors mark "none" by a negative sum, so a box far past the top left corner counts as none."""
    box = seen.box[seen.latest_step % RECENT_STEPS]
    return seen.latest_step > 0 and box.left + box.top + box.right + box.bottom + seen.latest_score >= 0


@kernel
def reference(seen: Observations, step: int) -> tuple[float, float]:
    """The centre that headings start from: the oldest of the last three steps, or else the latest."""
    for earlier in range(max(step - 3, 1), step):
        if seen.step[earlier % RECENT_STEPS] == earlier:
            return centre(seen.box[earlier % RECENT_STEPS])
    return centre(seen.box[seen.latest_step % RECENT_STEPS])


@kernel
def heading(origin: tuple[float, float], box: Box) -> tuple[float, float]:
    x, y = centre(box)
    across, down = x - origin[0], y - origin[1]
    length = math.sqrt(across * across + down * down) + 1e-6
    return across / length, down / length


@kernel
def observe(seen: Observations, candidate: Candidate, step: int) -> None:
    if has_latest(seen):
        seen.direction_x, seen.direction_y = heading(reference(seen, step), candidate.box)
    seen.latest_step, seen.latest_score = step, candidate.score
    seen.step[step % RECENT_STEPS] = step
    copy_box(seen.box[step % RECENT_STEPS], candidate.box)
    copy_box(seen.gap_start, candidate.box)


@kernel
def replay_gap(track: Track, end: Box, model: int, gap: int) -> None:
    """Rewind the filter to the start of the gap, and feed it boxes on a straight line to `end`."""
    start = track.observations.gap_start
    kalman.copy_filter(track.filter, track.observations.saved)
    for frame in range(1, gap + 1):
        share = frame / gap
        set_box(
            track.box,
            start.left + share * (end.left - start.left),
            start.top + share * (end.top - start.top),
            start.right + share * (end.right - start.right),
            start.bottom + share * (end.bottom - start.bottom),
        )
        kalman.correct(track.filter, track.box, model, 1.0)
        if frame < gap:
            kalman.advance(track.filter, model)
