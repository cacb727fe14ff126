"""CLEAR: matching frame by frame, where a match of the previous frame is kept while it can be."""

from typing import NamedTuple

import numpy as np

from trackshake.core.arrays import Ints, Mask
from trackshake.core.geometry import EPS
from trackshake.scoring.assignment import solve_frames
from trackshake.scoring.overlaps import MIN_IOU, Links, Overlaps

_CONTINUITY_BONUS = 1000


class Clear(NamedTuple):
    tp: int
    iou_sum: float
    idsw: int
    frag: int
    mt: int
    ml: int


def matches_by_person(overlaps: Overlaps, links: Links) -> tuple[Overlaps, Ints, Ints]:
    """The matched pairs in order of person, then of time; and the link and the step of each."""
    is_close = overlaps.iou >= MIN_IOU - EPS
    close, link = overlaps[is_close], links.of_pair[is_close]
    # A frame that either side leaves empty takes no step, and so breaks no match.
    shared_frames = np.intersect1d(close.truth_frame, close.result_frame)
    step = np.searchsorted(shared_frames, close.truth_frame[close.row])
    matched = np.flatnonzero(_match(close, link, step))
    order = matched[np.argsort(links.truth[link[matched]], kind="stable")]
    return close[order], link[order], step[order]


def count_clear(overlaps: Overlaps, links: Links) -> Clear:
    matches, link, step = matches_by_person(overlaps, links)
    person = links.truth[link]
    same_person = person[1:] == person[:-1]
    tracked = np.bincount(person, minlength=len(links.truth_boxes)) / links.truth_boxes
    return Clear(
        tp=len(link),
        iou_sum=float(matches.iou.sum()),
        idsw=int((same_person & (link[1:] != link[:-1])).sum()),
        frag=int((same_person & (step[1:] != step[:-1] + 1)).sum()),
        mt=int((tracked > 0.8).sum()),
        ml=int((tracked < 0.2).sum()),
    )


def _match(close: Overlaps, link: Ints, step: Ints) -> Mask:
    has_rival = (np.bincount(close.row)[close.row] > 1) | (np.bincount(close.column)[close.column] > 1)
    matched = np.append(~has_rival, False)  # the last entry answers for pairs with no previous one
    previous = _previous_pairs(link, step)
    solve_frames(
        close,
        np.flatnonzero(has_rival),
        lambda pairs: close.iou[pairs] + _CONTINUITY_BONUS * matched[previous[pairs]],
        matched,
    )
    return matched[:-1]


def _previous_pairs(link: Ints, step: Ints) -> Ints:
    """For each pair, the pair of the same two ids one step earlier, or -1."""
    order = np.argsort(link, kind="stable")
    earlier, later = order[:-1], order[1:]
    follows = (link[earlier] == link[later]) & (step[earlier] + 1 == step[later])
    previous = np.full(len(link), -1)
    previous[later[follows]] = earlier[follows]
    return previous
