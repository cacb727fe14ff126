"""From two tables of boxes to counts that add up, and from counts to metrics."""

from dataclasses import dataclass, field, fields
from functools import partial

import numpy as np

from trackshake.core.arrays import BoxTable, Floats, Ints, Mask
from trackshake.core.geometry import EPS
from trackshake.scoring.assignment import best_total, match_frames
from trackshake.scoring.clear import count_clear
from trackshake.scoring.hota import ALPHAS, count_hota
from trackshake.scoring.overlaps import MIN_IOU, Links, Overlaps, find_overlaps

_PEDESTRIAN = 1
_DISTRACTORS = (2, 7, 8, 12)  # person on a vehicle, static person, distractor, reflection
_MOT20_DISTRACTORS = (*_DISTRACTORS, 6)  # and non-motorised vehicle

_zero_at_each_alpha = partial(np.zeros, len(ALPHAS))


@dataclass(frozen=True)
class Metrics:
    """Ratios in percent, then counts."""

    idf1: float
    idp: float
    idr: float
    hota: float
    deta: float
    assa: float
    loca: float
    mota: float
    motp: float
    idsw: int
    frag: int
    tp: int
    fp: int
    fn: int
    mt: int
    pt: int
    ml: int


@dataclass(frozen=True, eq=False)
class Counts:
    """What sequences or clips add up before any ratio is taken. `Counts()` is the empty sum."""

    truth_boxes: int = 0
    result_boxes: int = 0
    truth_ids: int = 0
    idtp: int = 0
    tp: int = 0
    iou_sum: float = 0.0
    idsw: int = 0
    frag: int = 0
    mt: int = 0
    ml: int = 0
    hota_tp: Floats = field(default_factory=_zero_at_each_alpha)
    hota_association_sum: Floats = field(default_factory=_zero_at_each_alpha)
    hota_iou_sum: Floats = field(default_factory=_zero_at_each_alpha)

    def __add__(self, other: Counts) -> Counts:
        return Counts(*(getattr(self, count.name) + getattr(other, count.name) for count in fields(self)))

    def metrics(self) -> Metrics:
        boxes, fp = self.truth_boxes + self.result_boxes, self.result_boxes - self.tp
        deta = self.hota_tp / np.maximum(1, boxes - self.hota_tp)
        assa = self.hota_association_sum / np.maximum(1, self.hota_tp)
        loca = np.where(self.hota_tp > 0, self.hota_iou_sum / np.maximum(1, self.hota_tp), 1)
        return Metrics(
            idf1=_percent(2 * self.idtp, boxes),
            idp=_percent(self.idtp, self.result_boxes),
            idr=_percent(self.idtp, self.truth_boxes),
            hota=100 * float(np.sqrt(deta * assa).mean()),
            deta=100 * float(deta.mean()),
            assa=100 * float(assa.mean()),
            loca=100 * float(loca.mean()),
            mota=_percent(self.tp - fp - self.idsw, self.truth_boxes),
            motp=_percent(self.iou_sum, self.tp),
            idsw=self.idsw,
            frag=self.frag,
            tp=self.tp,
            fp=fp,
            fn=self.truth_boxes - self.tp,
            mt=self.mt,
            pt=self.truth_ids - self.mt - self.ml,
            ml=self.ml,
        )


def count_sequence(truth: BoxTable, result: BoxTable, *, mot20: bool = False) -> Counts:
    """Score one sequence or clip. Neither table may hold an id twice in a frame.

    To leave frames out, remove them from both tables.
    """
    overlaps, truth_id, result_id = scored_overlaps(truth, result, mot20)
    links = Links.between(overlaps, truth_id, result_id)
    hota_tp, hota_association_sum, hota_iou_sum = count_hota(overlaps, links)
    frames_together = np.bincount(links.of_pair, overlaps.iou >= MIN_IOU).astype(np.float64)
    met = frames_together > 0
    return Counts(
        truth_boxes=len(overlaps.truth_frame),
        result_boxes=len(overlaps.result_frame),
        truth_ids=len(links.truth_boxes),
        idtp=int(best_total(links.truth[met], links.result[met], frames_together[met])),
        **count_clear(overlaps, links)._asdict(),
        hota_tp=hota_tp,
        hota_association_sum=hota_association_sum,
        hota_iou_sum=hota_iou_sum,
    )


def scored_overlaps(truth: BoxTable, result: BoxTable, mot20: bool) -> tuple[Overlaps, Ints, Ints]:
    """The overlaps of the boxes that count, and the ids of those boxes on either side."""
    overlaps = find_overlaps(truth, result)
    is_scored = _is_scored(truth)
    is_kept = ~_on_distractors(overlaps, truth, _MOT20_DISTRACTORS if mot20 else _DISTRACTORS)
    return overlaps.among(is_scored, is_kept), truth.id[is_scored], result.id[is_kept]


def scored_truth(truth: BoxTable) -> BoxTable:
    """The rows that a tracker must find: pedestrians whose consider flag is set."""
    return truth[_is_scored(truth)]


def is_mot20(sequence_name: str) -> bool:
    return sequence_name.upper().startswith("MOT20")


def _is_scored(truth: BoxTable) -> Mask:
    is_considered = truth.score != 0
    return is_considered if truth.label is None else is_considered & (truth.label == _PEDESTRIAN)


def _on_distractors(overlaps: Overlaps, truth: BoxTable, classes: tuple[int, ...]) -> Mask:
    """The result boxes that match something which is neither right nor wrong to track."""
    on_distractor = np.zeros(len(overlaps.result_frame), bool)
    if truth.label is not None:
        close = overlaps[overlaps.iou >= MIN_IOU - EPS]
        is_distractor = np.isin(truth.label[close.row], classes)
        if is_distractor.any():
            on_distractor[close.column[is_distractor & match_frames(close, close.iou)]] = True
    return on_distractor


def _percent(part: float, whole: int) -> float:
    return 100 * part / whole if whole else 0.0
