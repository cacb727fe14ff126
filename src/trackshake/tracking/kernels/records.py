"""The rows of the engine's arrays. Each class names the fields of a NumPy record and is never made."""

from dataclasses import astuple
from functools import lru_cache
from typing import Annotated, Any, NamedTuple, get_args, get_origin, get_type_hints

import numpy as np
from numpy.typing import NDArray

from trackshake.core.arrays import Features, Floats, Ints
from trackshake.tracking.rules import Bank, Intake, Life, Motion, Preset, Stage

type Records = NDArray[Any]

RECENT_STEPS = 4


class Box:
    left: float
    top: float
    right: float
    bottom: float


class Filter:
    mean: Annotated[Floats, float, 8]  # four coordinates, then their velocities
    covariance: Annotated[Floats, float, (8, 8)]


class Observations:
    """What an observation-centric track keeps of the detections matched to it since its birth."""

    latest_step: int  # 0 before the first
    latest_score: float
    step: Annotated[Ints, int, RECENT_STEPS]  # a ring, indexed by step
    box: Annotated[Records, Box, RECENT_STEPS]
    direction_x: float
    direction_y: float
    gap_start: Box
    saved: Filter  # as predicted for the first frame of a gap


class Track:
    id: int
    born: int
    last_match: int
    unbroken_since: int  # the step of its birth, or of its last return from a gap
    hits: int
    stand_in_run: int
    confirmed: bool
    overdue: bool
    deleted: bool
    banked: bool
    candidate: int  # this step's match, or -1
    stage: int  # that made the last match; -1 for a birth
    detection: int
    slot: int  # its row of the banks
    stored: int  # features ever written to its bank
    box: Box
    filter: Filter
    observations: Observations


class Candidate:
    box: Box
    score: float
    kind: int
    detection: int  # the input row, or -1
    has_feature: bool


class Pair:
    row: int
    column: int
    value: float


class Rules:
    intake: Intake
    motion: Motion
    bank: Bank
    life: Life


class Scene(NamedTuple):
    """What the stages of one step look at."""

    tracks: Records
    candidates: Records
    features: Features  # unit vectors, by input row
    banks: Features  # slot x entry x number
    rules: Rules
    step: int


def dtype_of(kind: Any) -> np.dtype[Any]:
    """The NumPy type for an annotation; for a class, a record of its fields."""
    if get_origin(kind) is Annotated:
        _, element, shape = get_args(kind)
        return np.dtype((dtype_of(element), shape))
    for python_type, numpy_type in (bool, np.bool_), (int, np.int64), (float, np.float64), (str, "U16"):
        if issubclass(kind, python_type):
            return np.dtype(numpy_type)
    fields = get_type_hints(kind, include_extras=True)
    return np.dtype([(name, dtype_of(field)) for name, field in fields.items()], align=True)


BOX, TRACK, CANDIDATE, PAIR, RULES, STAGE = map(dtype_of, (Box, Track, Candidate, Pair, Rules, Stage))


@lru_cache
def pack(preset: Preset) -> tuple[Records, Records]:
    """Rules and stages. The rules are an array of one, which Numba takes faster than a record."""
    rules = tuple(astuple(part) for part in (preset.intake, preset.motion, preset.bank, preset.life))
    return np.array([rules], RULES), np.array([astuple(stage) for stage in preset.stages], STAGE)
