"""The constant-velocity Kalman filter of all three motion models."""

import math

import numpy as np

from trackshake.tracking.kernels.boxes import centre, set_box
from trackshake.tracking.kernels.compiling import kernel
from trackshake.tracking.kernels.records import Box, Filter
from trackshake.tracking.rules import Model

GATE_95 = 9.4877  # the 95% point of chi-squared with four degrees of freedom

START_POSITION, START_VELOCITY, PROCESS_POSITION, PROCESS_VELOCITY, MEASUREMENT = range(5)
_BY_SIZE = np.square([1 / 10, 1 / 16, 1 / 20, 1 / 160, 1 / 20])
_ASPECT = np.square([0.01, 1e-5, 0.01, 1e-5, 0.1])
_CENTRE, _AREA, _RATIO = [10, 1e4, 1, 0.01, 1], [10, 1e4, 1, 1e-4, 10], [10, 0, 1, 0, 10]
# By model, coordinate and kind of noise.
VARIANCES = np.array(
    [[_BY_SIZE, _BY_SIZE, _ASPECT, _BY_SIZE], [_BY_SIZE] * 4, [_CENTRE, _CENTRE, _AREA, _RATIO]]
)
# By model and coordinate: the coordinate whose square multiplies the variance, or -1.
SCALED_BY = np.array([[3, 3, -1, 3], [2, 3, 2, 3], [-1, -1, -1, -1]])


@kernel
def variance(state: Filter, model: int, axis: int, noise: int) -> float:
    scaled_by = SCALED_BY[model, axis]
    size = 1.0 if scaled_by < 0 else state.mean[scaled_by]
    return VARIANCES[model, axis, noise] * size * size


@kernel
def measure(box: Box, model: int) -> tuple[float, float, float, float]:
    x, y = centre(box)
    width, height = box.right - box.left, box.bottom - box.top
    if model == Model.XYAH:
        return x, y, width / height, height
    if model == Model.XYWH:
        return x, y, width, height
    return x, y, width * height, width / height


@kernel
def write_box(box: Box, state: Filter, model: int) -> None:
    mean = state.mean
    x, y, width, height = mean[0], mean[1], mean[2], mean[3]
    if model == Model.XYAH:
        width = mean[2] * mean[3]
    elif model == Model.XYSR:
        width = math.sqrt(mean[2] * mean[3])
        height = mean[2] / width
    set_box(box, x - width / 2, y - height / 2, x + width / 2, y + height / 2)


@kernel
def place(state: Filter, box: Box, model: int) -> None:
    """Set the four coordinates and nothing else."""
    mean = state.mean
    mean[0], mean[1], mean[2], mean[3] = measure(box, model)


@kernel
def start(state: Filter, box: Box, model: int) -> None:
    """Start a filter that is all zeros."""
    place(state, box, model)
    for axis in range(4):
        state.covariance[axis, axis] = variance(state, model, axis, START_POSITION)
        state.covariance[axis + 4, axis + 4] = variance(state, model, axis, START_VELOCITY)


@kernel
def advance(state: Filter, model: int) -> None:
    mean, covariance = state.mean, state.covariance
    for axis in range(4):
        for other in range(8):
            covariance[axis, other] += covariance[axis + 4, other]
    for other in range(8):
        for axis in range(4):
            covariance[other, axis] += covariance[other, axis + 4]
    for axis in range(4):
        covariance[axis, axis] += variance(state, model, axis, PROCESS_POSITION)
        covariance[axis + 4, axis + 4] += variance(state, model, axis, PROCESS_VELOCITY)
    for axis in range(4):
        mean[axis] += mean[axis + 4]


@kernel
def measurement_noise(state: Filter, model: int) -> tuple[float, float, float, float]:
    return (
        variance(state, model, 0, MEASUREMENT),
        variance(state, model, 1, MEASUREMENT),
        variance(state, model, 2, MEASUREMENT),
        variance(state, model, 3, MEASUREMENT),
    )


@kernel
def correct(state: Filter, box: Box, model: int, noise_scale: float) -> None:
    """The noise is diagonal, so coordinates are taken in one by one and no matrix is inverted."""
    mean, covariance = state.mean, state.covariance
    measured, noise = measure(box, model), measurement_noise(state, model)
    for axis in range(4):
        # Even a turning camera mixes only x with y, and one size with the other.
        first = axis - axis % 2
        coupled = (first, first + 1, first + 4, first + 5)
        link = (
            covariance[axis, first],
            covariance[axis, first + 1],
            covariance[axis, first + 4],
            covariance[axis, first + 5],
        )
        precision = 1 / (covariance[axis, axis] + noise[axis] * noise_scale**2)
        error = measured[axis] - mean[axis]
        for i in range(4):
            mean[coupled[i]] += link[i] * precision * error
            for j in range(4):
                covariance[coupled[i], coupled[j]] -= link[i] * link[j] * precision


@kernel
def mahalanobis(state: Filter, box: Box, model: int) -> float:
    """The squared distance of a box from the prediction."""
    mean, covariance = state.mean, state.covariance
    measured, noise = measure(box, model), measurement_noise(state, model)
    total = 0.0
    for first in range(0, 4, 2):
        second = first + 1
        p, q = measured[first] - mean[first], measured[second] - mean[second]
        pp, qq = covariance[first, first] + noise[first], covariance[second, second] + noise[second]
        pq = covariance[first, second]
        total += (p * p * qq - 2 * p * q * pq + q * q * pp) / (pp * qq - pq * pq)
    return total


@kernel
def write_window(window: Box, state: Filter, model: int, gate: float) -> None:
    """The box that holds the centres of all boxes within the squared distance `gate`."""
    noise = measurement_noise(state, model)
    across = math.sqrt(gate * (state.covariance[0, 0] + noise[0]))
    down = math.sqrt(gate * (state.covariance[1, 1] + noise[1]))
    x, y = state.mean[0], state.mean[1]
    set_box(window, x - across, y - down, x + across, y + down)


@kernel
def copy_filter(target: Filter, source: Filter) -> None:
    for i in range(8):
        target.mean[i] = source.mean[i]
        for j in range(8):
            target.covariance[i, j] = source.covariance[i, j]
