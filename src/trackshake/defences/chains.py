"""Following boxes from frame to frame by where they are, to know whose look each ought to have."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from trackshake.core.arrays import Features, Floats, Ints
from trackshake.core.geometry import iou
from trackshake.tracking.kernels.banks import normalise
from trackshake.tracking.kernels.compiling import entry, kernel

# Low, and with a sluggish motion model, so that boxes which are nudged to and fro stay in their chains.
LEAST_OVERLAP, INERTIA, MOTION_GAIN = 0.1, 0.6, 0.1
COASTING = 5  # frames for which a chain outlives its box
MEMORY = 4  # the weight of a chain's average look against a new one
# Appearance decides between boxes that both overlap a chain, and says nothing beyond UNLIKE.
UNLIKE, LOOK_WEIGHT = 2.5, 0.4  # in limits, and in overlap for each limit

# The columns of a chain's state: the four sides of its box, their four speeds, and then these.
_VELOCITY = 4
HITS, _MISSES, DOUBTS, STRENGTH = range(8, 12)


class Links(NamedTuple):
    """Each detection that continues a chain."""

    chain: Ints
    row: Ints
    # For every chain and every detection:
    overlap: Floats
    distance: Features  # from the chain's average look


class Chains(NamedTuple):
    state: Floats  # with each box where it is expected next
    average: Features
    latest: Features  # as it was seen, believed or not

    @classmethod
    def none(cls, feature_length: int) -> Chains:
        looks = np.empty((0, feature_length), np.float32)
        return cls(np.empty((0, STRENGTH + 1)), looks, looks)

    def link(self, xyxy: Floats, score: Floats, feature: Features, limit: float) -> Links:
        overlap = iou(self.state[:, :_VELOCITY], xyxy)
        distance = 1 - self.average @ feature.T
        gain = _gains(self.state, overlap, distance, score, limit)
        chain, row = linear_sum_assignment(gain, maximize=True)
        is_link = gain[chain, row] > 0
        return Links(chain[is_link], row[is_link], overlap, distance)


@entry
def _gains(state: Floats, overlap: Floats, distance: Features, score: Floats, limit: float) -> Floats:
    gain = np.zeros(overlap.shape)
    for chain in range(len(state)):
        standing = 0.9 ** state[chain, _MISSES] * min(1, 0.7 + 0.1 * state[chain, HITS])
        for row in range(len(score)):
            if overlap[chain, row] >= LEAST_OVERLAP:
                fit = overlap[chain, row] + LOOK_WEIGHT * max(UNLIKE - distance[chain, row] / limit, 0)
                gain[chain, row] = fit * standing * (0.5 + min(max(score[row], 0), 1))
    return gain


@entry
def advanced(
    chains: Chains, continued: Ints, marks: Floats, xyxy: Floats, believed: Features, seen: Features
) -> Chains:
    """Each detection continues its chain in `continued` with these `marks`, or starts one if that is -1."""
    coasts = [chains.state[chain, _MISSES] < COASTING for chain in range(len(chains.state))]
    for chain in continued:
        if chain >= 0:
            coasts[chain] = False
    coasting = [chain for chain in range(len(coasts)) if coasts[chain]]
    count = len(xyxy) + len(coasting)
    state = np.zeros((count, STRENGTH + 1))
    average, latest = (
        np.zeros((count, seen.shape[1]), np.float32),
        np.zeros((count, seen.shape[1]), np.float32),
    )

    for row, chain in enumerate(continued):
        _add(average[row], believed[row], 1.0)
        _add(latest[row], seen[row], 1.0)
        if chain < 0:
            _add(state[row], xyxy[row], 1.0)
        else:
            _follow(state[row], chains.state[chain], xyxy[row])
            state[row, DOUBTS], state[row, STRENGTH] = marks[row, 0], marks[row, 1]
            _add(average[row], chains.average[chain], min(state[row, HITS], MEMORY))
        state[row, HITS] += 1
        normalise(average[row])
    for row, chain in enumerate(coasting, len(xyxy)):
        _add(state[row], chains.state[chain], 1.0)
        _add(average[row], chains.average[chain], 1.0)
        _add(latest[row], chains.latest[chain], 1.0)
        state[row, _MISSES] += 1
    for row in range(count):
        _add(state[row], state[row, _VELOCITY : _VELOCITY + 4], 1.0)
    return Chains(state, average, latest)


@kernel
def _follow(new: Floats, old: Floats, box: Floats) -> None:
    new[HITS] = hits = old[HITS]
    for side in range(4):
        error, opposite = box[side] - old[side], box[side ^ 2] - old[side ^ 2]
        shift = (error + opposite) / (2 * old[_MISSES] + 2)  # of the centre, a frame
        new[side] = old[side] + error * max(1 - INERTIA, 1 / hits)
        new[_VELOCITY + side] = old[_VELOCITY + side] + shift * max(MOTION_GAIN, 1 / hits)


@kernel
def _add(total: NDArray[Any], part: NDArray[Any], weight: float) -> None:
    """Numba takes seconds to compile each assignment to a slice."""
    for index in range(len(part)):
        total[index] += weight * part[index]
