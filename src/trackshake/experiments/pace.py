"""How much pixel work is left, in perceptions of one frame, and how long that takes here."""

import logging
import time
from collections.abc import Sequence

from trackshake.core.protocols import Progress
from trackshake.experiments.footage import Clip
from trackshake.experiments.setups import Setup
from trackshake.experiments.studio import Studio

STAGE = "Perceiving and attacking"

logger = logging.getLogger(__name__)


class Pace:
    def __init__(self, setups: Sequence[Setup], clips: Sequence[Clip], progress: Progress) -> None:
        studio = setups[0].studio
        self._progress = progress
        self._left = {
            (index, place): _effort(setup)
            for index, clip in enumerate(clips)
            for place, setup in enumerate(setups)
            if not setup.studio.has(clip, setup.attack)
        }
        self._total = sum(self._left.values())
        if self._left:
            seconds = self._total * _seconds_a_frame(studio, clips[0])
            amount = f"{seconds / 60:.0f} minutes" if seconds >= 90 else f"{max(seconds, 1):.0f} seconds"
            logger.info(
                "Clips to audit: %d, which takes about %s on %s.", len(clips), amount, studio.optics.device
            )
            progress(STAGE, 0, self._total)

    def finish(self, clip_index: int, setup_index: int) -> None:
        if self._left.pop((clip_index, setup_index), None):
            self._progress(STAGE, self._total - sum(self._left.values()), self._total)


def _effort(setup: Setup) -> float:
    settings = setup.studio.settings
    if setup.attack is None:
        return settings.clip_length
    return (setup.attack.attack.effort(settings.solver) + 1) * len(settings.attacked)


def _seconds_a_frame(studio: Studio, clip: Clip) -> float:
    perception, number = studio.optics.perception(clip), clip.numbers[0]
    [image] = clip.recording.frames([number])
    start = time.perf_counter()
    perception.observe(image, number)
    return time.perf_counter() - start
