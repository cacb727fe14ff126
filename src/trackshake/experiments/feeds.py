"""A whole recording as a tracker is fed it, a frame at a time."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import TYPE_CHECKING

from trackshake.core.arrays import BoxTable, Image, Observation
from trackshake.core.protocols import USUAL_MATCH_DISTANCE
from trackshake.experiments.calibration import calibrated_distance, needs_calibration
from trackshake.sources.recording import Recording

if TYPE_CHECKING:
    from trackshake.models.perception import Perception

type Step = tuple[int, Image | None, Observation]

CALIBRATION_RUNS, CALIBRATION_RUN_LENGTH = 10, 3

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class StoredFeed:
    """Stored observations alone. No pixel is read."""

    name: str
    numbers: range
    table: BoxTable

    def steps(self) -> Iterator[Step]:
        return zip(self.numbers, repeat(None), self.table.observations(self.numbers))


@dataclass(frozen=True)
class PixelFeed:
    """Frames, with what `perception` makes of them or what a table already holds."""

    recording: Recording
    present: Sequence[int]
    chosen: int  # how many frames were asked for, missing ones included
    perception: Perception | BoxTable

    @property
    def name(self) -> str:
        return self.recording.name

    @property
    def numbers(self) -> range:
        return range(self.present[0], self.present[-1] + 1)

    @property
    def needs_calibration(self) -> bool:
        embedder = None if isinstance(self.perception, BoxTable) else self.perception.embedder
        return embedder is not None and needs_calibration(embedder.name)

    def steps(self) -> Iterator[Step]:
        first, last = self.present[0], self.present[-1]
        if missing := self.chosen - len(self.present):
            logger.info("%s: %d frames are missing. Tracking %d-%d.", self.name, missing, first, last)
        if self.recording.fps_is_assumed:
            logger.info("%s: no stated frame rate; %g a second is assumed.", self.name, self.recording.fps)
        expected = first
        for number, image in zip(self.present, self.recording.frames(self.present), strict=True):
            seen = self._observe(image, number)
            # Tracks age through missing frames, as they would through empty ones.
            yield from zip(range(expected, number), repeat(image), repeat(seen[:0]))
            yield number, image, seen
            expected = number + 1

    def distance_scale(self) -> float:
        """How the embedder's distances compare with the usual ones, on short runs spread over the feed."""
        assert not isinstance(self.perception, BoxTable)
        stride = max(CALIBRATION_RUN_LENGTH, len(self.present) // CALIBRATION_RUNS)
        starts = range(0, len(self.present), stride)
        runs = (self.present[start : start + CALIBRATION_RUN_LENGTH] for start in starts)
        seen = (list(map(self._observe, self.recording.frames(run), run, strict=True)) for run in runs)
        distance = calibrated_distance(seen, self.perception.confident_score)
        logger.info("%s: the embedder tells people apart at a cosine distance of %s.", self.name, distance)
        return distance / USUAL_MATCH_DISTANCE

    def _observe(self, image: Image, number: int) -> Observation:
        if isinstance(self.perception, BoxTable):
            return next(self.perception.observations([number]))
        return self.perception.observe(image, number)
