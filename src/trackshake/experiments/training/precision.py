"""Average precision on held-back frames."""

from collections.abc import Iterable, Sequence

import numpy as np

from trackshake.core.arrays import Floats, Observation
from trackshake.core.geometry import iou
from trackshake.core.protocols import Progress
from trackshake.experiments.training.halves import Halves
from trackshake.models.detector import Detector
from trackshake.models.pixels import as_frame, as_levels
from trackshake.scoring.overlaps import MIN_IOU

MOST_FRAMES = 40  # of each sequence, evenly spread: their neighbours would add time and little else


def average_precision(frames: Iterable[tuple[Observation, Floats, Floats]]) -> float | None:
    """PASCAL VOC's AP at IoU 0.5 in percent, or None if nobody was there to find.

    A frame is its detections, the boxes to find, and boxes that are neither right nor wrong to find.
    """
    outcomes: list[tuple[float, bool]] = []
    wanted_count = 0
    for found, wanted, optional in frames:
        wanted_count += len(wanted)
        found = found[np.argsort(-found.score, kind="stable")]
        taken: set[int] = set()
        for score, overlaps in zip(found.score, iou(found.xyxy, np.vstack([wanted, optional])), strict=True):
            if overlaps.max(initial=0) < MIN_IOU:
                outcomes.append((score, False))
            elif (best := int(overlaps.argmax())) < len(wanted):
                outcomes.append((score, best not in taken))
                taken.add(best)
    if not wanted_count:
        return None
    hits = np.array([is_hit for _, is_hit in sorted(outcomes, key=lambda outcome: -outcome[0])], bool)
    precision = hits.cumsum() / np.arange(1, len(hits) + 1)
    return 100 * float(np.maximum.accumulate(precision[::-1])[::-1][hits].sum()) / wanted_count


def held_back(halves: Halves) -> Sequence[int]:
    return halves.second[:: max(1, -(-len(halves.second) // MOST_FRAMES))]


def held_back_precision(detector: Detector, sequences: Sequence[Halves], progress: Progress) -> float | None:
    total = sum(len(held_back(halves)) for halves in sequences)
    frames = []
    for halves in sequences:
        numbers = held_back(halves)
        for number, image in zip(numbers, halves.recording.frames(numbers), strict=True):
            found = detector.detect(as_frame(as_levels(image, detector.device)))
            frames.append((found, *halves.people(number)))
            progress("Measuring AP", len(frames), total)
    return average_precision(frames)
