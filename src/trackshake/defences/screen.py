"""The guard's judgement of one frame's features.

A box that continues an established chain is the same person, whatever it looks like. Its feature is believed
only if it fits that person's past, and fits nobody else's better. Otherwise the past stands in for it.
"""

import math
from dataclasses import dataclass

import numpy as np
from pydantic import Field

from trackshake.core.arrays import Features, Floats, Ints
from trackshake.core.settings import Settings
from trackshake.defences.chains import DOUBTS, HITS, STRENGTH, Chains, Links, advanced
from trackshake.tracking.kernels.banks import normalise
from trackshake.tracking.kernels.compiling import entry, vectorised

ESTABLISHED = 4  # hits. Younger chains are wrong too often to overrule a look
# Even a believed feature is outweighed by the average, which leaves little room to drift under the limit.
AVERAGE_WEIGHT = 2
# The change of look between two frames that is no evidence, in limits: for a still box, and for each unit
# of overlap that the box has lost.
STILL_JUMP, MOVING_JUMP = 0.6, 2.0


class ScreenSettings(Settings):
    limit: float = Field(default=0.2, gt=0, le=2)  # the cosine distance from a person's average look
    # Replacements in a row after which a new look is believed: if it came by a jump, and if it came as that
    # of someone who steps in front does, gradually or with a moving box.
    patience: int = Field(default=25, ge=1, le=100_000)
    grace: int = Field(default=4, ge=1, le=100_000)  # any less, and a swap fits into five frames
    score: float = 0.3  # weaker detections pass unchecked, so that they cannot capture a chain
    alarm: float = Field(default=3.0, gt=0)  # the strength from which an alarm is raised


@dataclass(frozen=True, slots=True)
class Screening:
    chains: Chains  # for the next frame
    checked: int
    protected: int
    # For each detection that continues a chain:
    row: Ints
    distance: Features
    strength: Floats


def screen(
    chains: Chains, xyxy: Floats, score: Floats, feature: Features, settings: ScreenSettings
) -> Screening:
    """Edits `feature` in place. An unusable box or vector is left for the tracker to deal with."""
    seen = feature.copy()
    checked = _checked(xyxy, score, seen, settings.score)
    xyxy, seen = xyxy.take(checked, 0), seen.take(checked, 0)
    links = chains.link(xyxy, score[checked], seen, settings.limit)
    believed = seen.copy()
    continued, marks, protected = _judge(
        chains, links, believed, settings.limit, settings.patience, settings.grace
    )
    _show(feature, checked, continued, believed, chains.average)
    chains = advanced(chains, continued, marks, xyxy, believed, seen)
    distance, strength = links.distance[links.chain, links.row], marks[links.row, 1]
    return Screening(chains, len(checked), protected, checked[links.row], distance, strength)


@entry
def _checked(xyxy: Floats, score: Floats, feature: Features, least_score: float) -> Ints:
    """The rows that can be judged. Their features are scaled to length 1."""
    rows, count = np.empty(len(score), np.int64), 0
    for row in range(len(score)):
        if score[row] >= least_score and math.isfinite(xyxy[row].sum()) and normalise(feature[row]):
            rows[count] = row
            count += 1
    return rows[:count]


@entry
def _judge(
    chains: Chains, links: Links, believed: Features, limit: float, patience: int, grace: int
) -> tuple[Ints, Floats, int]:
    """Each detection's chain or -1, its doubts and strength, and how many are protected.

    `believed` comes as the seen features, and those that are overruled are replaced.
    """
    continued, marks, protected = np.full(len(believed), -1), np.zeros((len(believed), 2)), 0
    for link, row in enumerate(links.row):
        chain = links.chain[link]
        state, own_distance = chains.state[chain], links.distance[chain, row]
        is_doubted = own_distance > min(links.distance[:, row].min(), limit)
        marks[row, 0] = doubts = state[DOUBTS] + 1 if is_doubted else 0
        # Occlusion and turning change a look gradually, and move the box. An attack does neither.
        jump = (1 - _dot(chains.latest[chain], believed[row])) / limit
        evidence = jump - STILL_JUMP - MOVING_JUMP * (1 - links.overlap[chain, row])
        marks[row, 1] = strength = max(state[STRENGTH] + evidence, 0)
        most_doubts = patience if strength else min(grace, patience)
        is_protected = state[HITS] >= ESTABLISHED and doubts <= most_doubts
        protected += is_protected
        if is_protected or not is_doubted:  # any other look is taken for a new person's
            continued[row] = chain
        if is_protected and is_doubted:
            for index in range(believed.shape[1]):
                believed[row, index] = chains.average[chain, index]
    return continued, marks, protected


@entry
def _show(feature: Features, checked: Ints, continued: Ints, believed: Features, average: Features) -> None:
    """Turn each feature that continues a chain into its mix with the past, at the length that it had."""
    for row, chain in enumerate(continued):
        if chain >= 0:
            shown = feature[checked[row]]
            squared_length = _dot(shown, shown)
            for index in range(len(shown)):
                shown[index] = believed[row, index] + AVERAGE_WEIGHT * average[chain, index]
            scale = math.sqrt(squared_length / _dot(shown, shown))
            for index in range(len(shown)):
                shown[index] *= scale


@vectorised
def _dot(first: Features, second: Features) -> float:
    total = 0.0
    for index in range(len(first)):
        total += np.float64(first[index]) * second[index]
    return total
