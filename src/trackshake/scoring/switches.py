"""The id switches that CLEAR counts, one by one."""

from typing import NamedTuple

import numpy as np

from trackshake.core.arrays import BoxTable
from trackshake.scoring.clear import matches_by_person
from trackshake.scoring.metrics import scored_overlaps
from trackshake.scoring.overlaps import Links


class Switch(NamedTuple):
    frame: int  # the first in which the person has the new id
    person: int  # the id in the reference
    old: int
    new: int


def find_switches(truth: BoxTable, result: BoxTable, *, mot20: bool = False) -> list[Switch]:
    """In frame order. There are as many as `count_sequence` gives for `idsw`."""
    overlaps, truth_id, result_id = scored_overlaps(truth, result, mot20)
    matches = matches_by_person(overlaps, Links.between(overlaps, truth_id, result_id))[0]
    frame, person, track = matches.truth_frame[matches.row], truth_id[matches.row], result_id[matches.column]
    at = 1 + np.flatnonzero((person[1:] == person[:-1]) & (track[1:] != track[:-1]))
    return sorted(map(Switch._make, np.c_[frame[at], person[at], track[at - 1], track[at]].tolist()))
