"""The guard's judgement of one frame's features.

A box that continues an established chain is the same person, whatever it looks like. Its feature is believed
only if it fits that person's past, and fits nobody else's better. Otherwise the past stands in for it.
"""

from dataclasses import dataclass

import numpy as np
from pydantic import Field

from trackshake.core.arrays import Features, Floats, Ints
from trackshake.core.settings import Settings
from trackshake.defences.chains import DOUBTS, HITS, STRENGTH, Chains, Links, units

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
    grace: int = Field(default=2, ge=1, le=100_000)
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
    lengths = np.sqrt(np.vecdot(feature, feature))
    checked = np.flatnonzero(np.isfinite(xyxy.sum(1) + lengths) & (lengths > 0) & (score >= settings.score))
    xyxy, lengths = xyxy[checked], lengths[checked, None]
    seen = feature[checked] / lengths
    links = chains.link(xyxy, score[checked], seen, settings.limit)
    state = chains.state[links.chain]

    is_doubted = links.distance > np.minimum(links.rival_distance, settings.limit)
    marks = state[:, DOUBTS:]
    marks[:, 0] = doubts = (marks[:, 0] + 1) * is_doubted
    marks[:, 1] = strength = np.maximum(
        state[:, STRENGTH] + _evidence(chains, links, seen, settings.limit), 0
    )
    most_doubts = np.where(strength > 0, settings.patience, min(settings.grace, settings.patience))
    is_protected = (state[:, HITS] >= ESTABLISHED) & (doubts <= most_doubts)
    holds = is_protected | ~is_doubted  # any other look is taken for a new person's
    chain, row = links.chain[holds], links.row[holds]

    believed, average = seen.copy(), chains.average[chain]
    believed[row] = own = np.where(is_doubted[holds, None], average, seen[row])
    feature[checked[row]] = units(own + AVERAGE_WEIGHT * average) * lengths[row]
    chains = chains.advanced(chain, row, marks[holds], xyxy, believed, seen)
    return Screening(
        chains, len(checked), int(is_protected.sum()), checked[links.row], links.distance, strength
    )


def _evidence(chains: Chains, links: Links, seen: Features, limit: float) -> Floats:
    """Occlusion and turning change a look gradually, and move the box. An attack does neither."""
    jump = (1 - np.vecdot(chains.latest[links.chain], seen[links.row])) / limit
    return jump - STILL_JUMP - MOVING_JUMP * (1 - links.overlap)
