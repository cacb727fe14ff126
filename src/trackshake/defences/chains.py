"""Following boxes from frame to frame by where they are, to know whose look each ought to have."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from trackshake.core.arrays import Features, Floats, Ints
from trackshake.core.geometry import iou

# Low, and with a sluggish motion model, so that boxes which are nudged to and fro stay in their chains.
LEAST_OVERLAP, INERTIA, MOTION_GAIN = 0.1, 0.6, 0.1
COASTING = 5  # frames for which a chain outlives its box
MEMORY = 4  # the weight of a chain's average look against a new one
# Appearance decides between boxes that both overlap a chain, and says nothing beyond UNLIKE.
UNLIKE, LOOK_WEIGHT = 2.5, 0.4  # in limits, and in overlap for each limit

# The columns of a chain's state.
_BOX, _VELOCITY = slice(0, 4), slice(4, 8)
HITS, _MISSES, DOUBTS, STRENGTH = range(8, 12)


@dataclass(frozen=True, slots=True)
class Links:
    """Each detection that continues a chain."""

    chain: Ints
    row: Ints
    overlap: Floats
    distance: Features  # from the chain's average look
    rival_distance: Features  # from the nearest other chain's


@dataclass(frozen=True, slots=True)
class Chains:
    state: Floats  # with each box where it is expected next
    average: Features
    latest: Features  # as it was seen, believed or not

    @classmethod
    def none(cls, feature_length: int) -> "Chains":
        looks = np.empty((0, feature_length), np.float32)
        return cls(np.empty((0, STRENGTH + 1)), looks, looks)

    def link(self, xyxy: Floats, score: Floats, feature: Features, limit: float) -> Links:
        overlap = iou(self.state[:, _BOX], xyxy)
        distance = 1 - self.average @ feature.T
        standing = 0.9 ** self.state[:, _MISSES] * np.minimum(1, 0.7 + 0.1 * self.state[:, HITS])
        gain = overlap + LOOK_WEIGHT * np.maximum(UNLIKE - distance / limit, 0)
        gain *= (overlap >= LEAST_OVERLAP) * standing[:, None] * (0.5 + score.clip(0, 1))
        chain, row = linear_sum_assignment(gain, maximize=True)
        is_link = gain[chain, row] > 0
        chain, row = chain[is_link], row[is_link]
        own_distance = distance[chain, row]
        distance[chain, row] = np.inf
        return Links(chain, row, overlap[chain, row], own_distance, distance.min(0, initial=np.inf)[row])

    def advanced(
        self, chain: Ints, row: Ints, marks: Floats, xyxy: Floats, believed: Features, seen: Features
    ) -> "Chains":
        """The detections `row` continue `chain`, with `marks` as doubts and strength. The rest start anew."""
        old = self.state[chain]
        hits, error = old[:, HITS, None], xyxy[row] - old[:, _BOX]
        shift = (error + error[:, [2, 3, 0, 1]]) / (2 * old[:, _MISSES, None] + 2)  # of the centre, a frame
        old[:, _VELOCITY] += shift * np.maximum(MOTION_GAIN, 1 / hits)
        old[:, _BOX] += error * np.maximum(1 - INERTIA, 1 / hits)
        old[:, _MISSES], old[:, DOUBTS:] = 0, marks
        fresh = np.zeros((len(xyxy), STRENGTH + 1))
        fresh[:, _BOX] = xyxy
        fresh[row] = old
        average = believed.copy()
        average[row] += np.minimum(hits, MEMORY).astype(np.float32) * self.average[chain]
        fresh[:, HITS] += 1

        coasts = self.state[:, _MISSES] < COASTING
        coasts[chain] = False
        state = np.concatenate([fresh, self.state[coasts]])
        state[len(fresh) :, _MISSES] += 1
        state[:, _BOX] += state[:, _VELOCITY]
        averages = np.concatenate([units(average), self.average[coasts]])
        return Chains(state, averages, np.concatenate([seen, self.latest[coasts]]))


def units(vectors: Features) -> Features:
    return vectors / np.sqrt(np.vecdot(vectors, vectors))[:, None]
