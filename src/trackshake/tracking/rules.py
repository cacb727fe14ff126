"""The vocabulary in which a preset describes a tracker to the engine."""

from dataclasses import dataclass
from enum import IntEnum
from math import inf

from trackshake.core.protocols import CameraMethod


class Model(IntEnum):
    """What the Kalman filter holds beside the box's centre."""

    XYAH = 0  # width / height, and height
    XYWH = 1  # width and height
    XYSR = 2  # area, and width / height


class Pool(IntEnum):
    """Bit sets of tracks. An active track was matched in the previous frame; a lost one was not."""

    TENTATIVE = 1
    ACTIVE = 2
    LOST = 4
    TENTATIVE_OR_ACTIVE = TENTATIVE | ACTIVE
    CONFIRMED = ACTIVE | LOST


class Kind(IntEnum):
    """Bit sets of candidates. A stand-in is a track's own prediction, offered in place of a detection."""

    HIGH = 1
    LOW = 2
    STAND_IN = 4
    HIGH_OR_STAND_IN = HIGH | STAND_IN


class Cost(IntEnum):
    OVERLAP = 0  # 1 - IoU with the predicted box
    OBSERVED_OVERLAP = 1  # 1 - IoU with the track's latest detection
    APPEARANCE = 2  # distance to the bank, mixed with motion, inside the gate
    VETOED_OVERLAP = 3  # OVERLAP, for the pairs that APPEARANCE admits
    LESSER = 4  # OVERLAP or, where boxes overlap by half, half the distance to the bank


class Solver(IntEnum):
    LIMITED = 0  # pairs past the limit are forbidden
    FULL = 1  # they take part and are discarded afterwards


class Leftovers(IntEnum):
    """The order in which a stage passes on unmatched detections. It decides the order of new ids."""

    UNCHANGED = 0
    DISCARDED_LAST = 1
    DISCARDED_LAST_BY_TRACK = 2
    INPUT_ORDER = 3


@dataclass(frozen=True)
class Intake:
    """Which detections take part, and which may start a track."""

    score: float = -inf  # high detections lie above it
    inclusive: bool = False  # or on it
    low_score: float = inf  # low ones lie strictly between the two
    birth_score: float = -inf
    birth_margin: float = 0.0  # a birth also needs this much more than `score`
    best_first: bool = False
    stand_ins: bool = False


@dataclass(frozen=True)
class Motion:
    model: Model
    freeze_lost_size: bool = False
    predict_tentative: bool = True
    noise_by_score: bool = False
    observation_centric: bool = False  # keep detections, and replay a gap along a straight line


@dataclass(frozen=True)
class Stage:
    """One assignment between the tracks and the candidates that earlier stages left."""

    name: str
    tracks: Pool
    cost: Cost
    candidates: Kind = Kind.HIGH
    overlap: float = 0.0  # the limit on 1 - IoU
    appearance: float = 0.0  # the limit on the appearance cost
    gate: float = inf  # in multiples of the 95% Mahalanobis threshold
    motion_weight: float = 0.0
    padding: float = 0.0  # pixels added to every width and height in IoU
    times_score: bool = False  # IoU is multiplied by the detection's score
    cascade: bool = False  # tracks choose in rounds, the most recently seen first
    solver: Solver = Solver.LIMITED
    leftovers: Leftovers = Leftovers.UNCHANGED
    # The rest is read by the full solver alone.
    shortcut: bool = False  # overlaps without a rival are taken as they are
    direction_gain: float = 0.0
    appearance_gain: float = 0.0


@dataclass(frozen=True)
class Bank:
    """A track's memory of its looks: a gallery of its last features, or their moving average."""

    budget: int = 0  # vectors kept: 0 for no bank, 1 for an average
    momentum: float = 0.0  # the share of an average that a match leaves; 0 for a gallery
    momentum_by_score: bool = False
    euclidean: bool = False  # in place of the cosine distance


@dataclass(frozen=True)
class Life:
    """When a track is confirmed, reported and deleted."""

    min_hits: int
    max_age: int = 30
    streak: bool = False  # no track is tentative, and each shows after `min_hits` matches in a row
    byte_rules: bool = False  # confirmed at once in the first frame, late expiry, duplicates removed
    report_tentative: bool = False
    report_gap: int = 0  # missed frames for which the predicted box is still reported


@dataclass(frozen=True)
class Preset:
    summary: str
    intake: Intake
    motion: Motion
    stages: tuple[Stage, ...]
    life: Life
    bank: Bank = Bank()
    camera: CameraMethod | None = None
    is_paper_setting: bool = False
