"""Tracks move on to the new frame: by their own velocity, and with the camera."""

import math

from trackshake.core.arrays import Floats
from trackshake.tracking.kernels import kalman
from trackshake.tracking.kernels.boxes import centre, set_box
from trackshake.tracking.kernels.compiling import entry, kernel
from trackshake.tracking.kernels.records import RECENT_STEPS, Box, Filter, Observations, Records, Track
from trackshake.tracking.rules import Model, Motion

WILDEST_CORNER_WARP = 100.0  # as a distance from the identity


@entry
def predict(tracks: Records, rules: Records, step: int, warp: Floats) -> None:
    """An empty `warp` is a still camera. Each model follows the camera as its authors' tracker does."""
    motion = rules[0].motion
    for row in range(len(tracks)):
        track = tracks[row]
        track.candidate = -1
        if len(warp) and motion.model == Model.XYAH:
            warp_corners(track, motion.model, warp)
        if len(warp) and motion.model == Model.XYSR:
            warp_centre(track.filter, warp)
            warp_observations(track.observations, warp, step)
        if track.confirmed or motion.predict_tentative:
            coast(track, motion, step)
        if len(warp) and motion.model == Model.XYWH:
            warp_whole(track.filter, warp)
        box = track.box
        kalman.write_box(box, track.filter, motion.model)
        track.deleted = not math.isfinite(box.left + box.top + box.right + box.bottom)


@kernel
def coast(track: Track, motion: Motion, step: int) -> None:
    mean = track.filter.mean
    if motion.freeze_lost_size and step - track.last_match > 1:
        mean[7] = 0
        if motion.model == Model.XYWH:
            mean[6] = 0
    if motion.model == Model.XYSR and mean[2] + mean[6] <= 0:
        mean[6] = 0
    kalman.advance(track.filter, motion.model)


@kernel
def turned(warp: Floats, x: float, y: float) -> tuple[float, float]:
    return warp[0, 0] * x + warp[0, 1] * y, warp[1, 0] * x + warp[1, 1] * y


@kernel
def warp_box(box: Box, warp: Floats) -> None:
    left, top = turned(warp, box.left, box.top)
    right, bottom = turned(warp, box.right, box.bottom)
    set_box(box, left + warp[0, 2], top + warp[1, 2], right + warp[0, 2], bottom + warp[1, 2])


@kernel
def turn_block(state: Filter, warp: Floats, row: int, column: int) -> None:
    """A 2x2 block P of the covariance becomes M P M'."""
    block = state.covariance
    for j in range(column, column + 2):
        block[row, j], block[row + 1, j] = turned(warp, block[row, j], block[row + 1, j])
    for i in range(row, row + 2):
        block[i, column], block[i, column + 1] = turned(warp, block[i, column], block[i, column + 1])


@kernel
def warp_corners(track: Track, model: int, warp: Floats) -> None:
    """StrongSORT moves the box and leaves velocities and covariance alone."""
    distance = 0.0
    for i in range(2):
        for j in range(3):
            distance += (warp[i, j] - (i == j)) ** 2
    if distance < WILDEST_CORNER_WARP**2:
        warp_box(track.box, warp)
        kalman.place(track.filter, track.box, model)


@kernel
def warp_whole(state: Filter, warp: Floats) -> None:
    """BoT-SORT turns centre, size, their velocities and all of the covariance."""
    mean = state.mean
    for first in range(0, 8, 2):
        mean[first], mean[first + 1] = turned(warp, mean[first], mean[first + 1])
        for column in range(first % 4, 8, 4):  # the blocks between centre and size are zero
            turn_block(state, warp, first, column)
    mean[0] += warp[0, 2]
    mean[1] += warp[1, 2]


@kernel
def warp_centre(state: Filter, warp: Floats) -> None:
    """Deep OC-SORT turns the centre, its velocity and their own two blocks of the covariance."""
    mean = state.mean
    for first in range(0, 8, 4):
        mean[first], mean[first + 1] = turned(warp, mean[first], mean[first + 1])
        turn_block(state, warp, first, first)
    mean[0] += warp[0, 2]
    mean[1] += warp[1, 2]


@kernel
def warp_observations(seen: Observations, warp: Floats, step: int) -> None:
    """As in Deep OC-SORT, an observation that is both recent and the latest is warped twice."""
    if not seen.latest_step:
        return
    warp_box(seen.box[seen.latest_step % RECENT_STEPS], warp)
    for index in range(RECENT_STEPS):
        if seen.step[index] >= step - RECENT_STEPS:
            warp_box(seen.box[index], warp)
    if step - seen.latest_step > 1:
        warp_centre(seen.saved, warp)
        box = seen.gap_start
        x, y = centre(box)
        new_x, new_y = turned(warp, x, y)
        across, down = new_x + warp[0, 2] - x, new_y + warp[1, 2] - y
        set_box(box, box.left + across, box.top + down, box.right + across, box.bottom + down)
