"""The published trackers, as data for the one engine."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from trackshake.core.choices import look_up
from trackshake.core.protocols import Tracker, TrackerRecipe
from trackshake.tracking.rules import (
    Cost,
    Intake,
    Kind,
    Leftovers,
    Life,
    Model,
    Motion,
    Pool,
    Preset,
    Solver,
    Stage,
)
from trackshake.tracking.settings import AVERAGE, GALLERY, TrackerSettings

if TYPE_CHECKING:
    from trackshake.tracking.engine import Engine

_sort_stage = partial(Stage, tracks=Pool.CONFIRMED, overlap=0.7, solver=Solver.FULL)
_SORT_OVERLAP = _sort_stage("overlap", cost=Cost.OVERLAP, shortcut=True, leftovers=Leftovers.DISCARDED_LAST)
_RECOVERY = _sort_stage("recovery", cost=Cost.OBSERVED_OVERLAP, leftovers=Leftovers.INPUT_ORDER)

SORT = Preset(
    "SORT: Kalman filter and overlap alone",
    Intake(inclusive=True),
    Motion(Model.XYSR),
    (_SORT_OVERLAP,),
    Life(min_hits=3, max_age=1, streak=True),
)
OCSORT = Preset(
    "OC-SORT: overlap and direction of travel, with gaps repaired from detections",
    Intake(score=0.6),
    Motion(Model.XYSR, observation_centric=True),
    (replace(_SORT_OVERLAP, direction_gain=0.2), _RECOVERY),
    Life(min_hits=3, streak=True),
)
DEEPOCSORT = replace(
    OCSORT,
    summary="Deep OC-SORT: OC-SORT with averaged appearance and camera compensation",
    stages=(replace(OCSORT.stages[0], appearance_gain=0.75), _RECOVERY),
    bank=replace(AVERAGE, momentum=0.95, momentum_by_score=True),
    camera="flow",
)

_deep_stage = partial(Stage, leftovers=Leftovers.DISCARDED_LAST_BY_TRACK)
_DEEP_APPEARANCE = _deep_stage("appearance", Pool.CONFIRMED, Cost.APPEARANCE, gate=1)
_DEEP_OVERLAP = _deep_stage("overlap", Pool.TENTATIVE_OR_ACTIVE, Cost.OVERLAP, overlap=0.7)

DEEPSORT = Preset(
    "DeepSORT: a gallery of features inside a motion gate, then overlap",
    Intake(score=0.3, inclusive=True, best_first=True),
    Motion(Model.XYAH),
    (replace(_DEEP_APPEARANCE, appearance=0.2, cascade=True), _DEEP_OVERLAP),
    Life(min_hits=3, report_gap=1),
    GALLERY,
)
STRONGSORT = Preset(
    "StrongSORT: DeepSORT with averaged appearance, a motion term and camera compensation",
    replace(DEEPSORT.intake, score=0.6),
    Motion(Model.XYAH, noise_by_score=True),
    (replace(_DEEP_APPEARANCE, appearance=0.45, motion_weight=0.02), _DEEP_OVERLAP),
    DEEPSORT.life,
    AVERAGE,
    camera="ecc",
)

_padded_stage = partial(Stage, cost=Cost.OVERLAP, padding=1)

MOTDT = Preset(
    "MOTDT: a gallery inside a motion gate, with predicted boxes standing in for missed detections",
    Intake(score=0.6, birth_score=0.6, stand_ins=True),
    Motion(Model.XYAH, freeze_lost_size=True),
    (
        Stage("appearance", Pool.ACTIVE, Cost.APPEARANCE, appearance=0.8, gate=1),
        Stage("lost", Pool.LOST, Cost.APPEARANCE, appearance=0.8, gate=1),
        _padded_stage("overlap", Pool.ACTIVE, candidates=Kind.HIGH_OR_STAND_IN, overlap=0.5),
        _padded_stage("tentative", Pool.TENTATIVE, overlap=0.7),
    ),
    Life(min_hits=2),
    replace(GALLERY, euclidean=True),
)

_HIGH = _padded_stage("high", Pool.CONFIRMED, overlap=0.8, times_score=True)
_LOW = _padded_stage("low", Pool.ACTIVE, candidates=Kind.LOW, overlap=0.5)
_TENTATIVE = _padded_stage("tentative", Pool.TENTATIVE, overlap=0.7, times_score=True)
_with_reid = partial(replace, cost=Cost.LESSER, appearance=0.25)

BYTETRACK = Preset(
    "ByteTrack: overlap with high-score detections, then with low-score ones",
    Intake(score=0.6, low_score=0.1, birth_margin=0.1),
    Motion(Model.XYAH, freeze_lost_size=True, predict_tentative=False),
    (replace(_HIGH, overlap=0.9), _LOW, _TENTATIVE),
    Life(min_hits=2, byte_rules=True),
)
BOTSORT = Preset(
    "BoT-SORT: ByteTrack with a width-height filter and camera compensation",
    Intake(score=0.6, low_score=0.1, birth_score=0.7),
    replace(BYTETRACK.motion, model=Model.XYWH),
    (_HIGH, _LOW, _TENTATIVE),
    replace(BYTETRACK.life, report_tentative=True),
    camera="flow",
)
BOTSORT_REID = replace(
    BOTSORT,
    summary="BoT-SORT-ReID: BoT-SORT with averaged appearance where boxes overlap by half",
    stages=(_with_reid(_HIGH), _LOW, _with_reid(_TENTATIVE)),
    bank=AVERAGE,
)
SMILETRACK = replace(
    BOTSORT,
    summary="SMILEtrack as released: BoT-SORT in which appearance and motion can veto a match",
    intake=Intake(score=0.5, low_score=0.1, birth_score=0.6),
    stages=(
        replace(
            _HIGH, cost=Cost.VETOED_OVERLAP, times_score=False, appearance=0.3, gate=1, motion_weight=0.02
        ),
        _LOW,
        _TENTATIVE,
    ),
    bank=AVERAGE,
)


def _as_in_paper(preset: Preset, summary: str, **settings: object) -> Preset:
    """The preset as the BankTweak paper's first table needs it."""
    changed = TrackerSettings.read(summary, {"gate": "off", **settings}).applied_to(preset, summary)
    return replace(changed, summary=f"BankTweak paper's setting: {summary}", is_paper_setting=True)


PRESETS: Mapping[str, Preset] = {
    "sort": SORT,
    "deepsort": DEEPSORT,
    "strongsort": STRONGSORT,
    "motdt": MOTDT,
    "bytetrack": BYTETRACK,
    "botsort": BOTSORT,
    "botsort-reid": BOTSORT_REID,
    "smiletrack": SMILETRACK,
    "ocsort": OCSORT,
    "deepocsort": DEEPOCSORT,
    "deepsort-paper": _as_in_paper(DEEPSORT, "DeepSORT without its gate"),
    "strongsort-paper": _as_in_paper(
        STRONGSORT,
        "StrongSORT with a gallery, without gate, motion term or camera",
        bank="gallery",
        appearance=0.2,
        motion_weight=0,
        camera="off",
    ),
    "motdt-paper": _as_in_paper(
        MOTDT, "MOTDT without its gate, at a cosine distance of 0.2", appearance=0.632
    ),
}


def preset_recipe(
    label: str, name: str, settings: Mapping[str, object], distance_scale: float = 1.0
) -> TrackerRecipe:
    """Check `settings` against the preset `name`. Messages start with `label`, the tracker as typed.

    `distance_scale` fits the published appearance thresholds to an embedder whose distances run otherwise.
    """
    preset = TrackerSettings.read(label, settings).applied_to(look_up("tracker", name, PRESETS), label)
    if "appearance" not in settings:
        factor = distance_scale**0.5 if preset.bank.euclidean else distance_scale
        stages = tuple(replace(stage, appearance=stage.appearance * factor) for stage in preset.stages)
        preset = replace(preset, stages=stages)
    return recipe_of(preset, label, partial(_make_engine, preset, label))


def recipe_of(preset: Preset, label: str, make: Callable[[], Tracker]) -> TrackerRecipe:
    return TrackerRecipe(
        label,
        make,
        needs_features=preset.bank.budget > 0,
        camera=preset.camera,
        is_paper_setting=preset.is_paper_setting,
    )


def _make_engine(preset: Preset, label: str) -> Engine:
    from trackshake.tracking.engine import Engine  # Numba is loaded only to track

    return Engine(preset, label)
