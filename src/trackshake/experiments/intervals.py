"""How sure a difference in IDF1 between two rows is."""

from collections.abc import Sequence

import numpy as np

from trackshake.core.arrays import Floats, Ints
from trackshake.experiments.results import ClipRecord, ClipScore

RESAMPLES = 2000
FEWEST_BLOCKS = 3


def idf1_of(scores: Sequence[ClipScore]) -> float:
    """Of these clips together: counts are added, never scores."""
    return float(_idf1(_counts(scores).sum(axis=0)))


def loss_interval(
    clips: Sequence[ClipRecord], base: Sequence[ClipScore], other: Sequence[ClipScore]
) -> tuple[float, float] | None:
    """A paired 95% bootstrap interval of IDF1(base) - IDF1(other); None if there are too few clips.

    Neighbouring clips show the same people, so they are drawn together. Several seeds of one clip may be
    listed as several clips: they share a block too.
    """
    block = _blocks(clips)
    count = int(block.max(initial=-1)) + 1
    if count < FEWEST_BLOCKS:
        return None
    draws = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), RESAMPLES)[:, block]
    low, high = np.percentile(_idf1(draws @ _counts(base)) - _idf1(draws @ _counts(other)), [2.5, 97.5])
    return float(low), float(high)


def _blocks(clips: Sequence[ClipRecord]) -> Ints:
    """Each clip's block: a run of neighbours in one sequence, as long as the cube root of all clips."""
    places = sorted({(clip.sequence, clip.first, clip.last) for clip in clips})
    longest = max(1, round(len(places) ** (1 / 3)))
    block_of, block, size, end = {}, -1, 0, None
    for sequence, first, last in places:
        if (sequence, first - 1) != end or size == longest:
            block, size = block + 1, 0
        block_of[sequence, first], size, end = block, size + 1, (sequence, last)
    return np.array([block_of[clip.sequence, clip.first] for clip in clips], np.int64)


def _counts(scores: Sequence[ClipScore]) -> Floats:
    return np.array([(score.idtp, score.boxes) for score in scores], np.float64).reshape(-1, 2)


def _idf1(counts: Floats) -> Floats:
    return 200 * counts[..., 0] / np.maximum(counts[..., 1], 1)
