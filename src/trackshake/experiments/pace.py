"""How much pixel work is left, in perceptions of one frame, and how long that takes here."""

import logging
import time
from collections.abc import Sequence

from trackshake.attacks.registry import ChosenAttack
from trackshake.core.protocols import Progress
from trackshake.experiments.footage import Clip
from trackshake.experiments.studio import Studio

STAGE = "Perceiving and attacking"

logger = logging.getLogger(__name__)


class Pace:
    def __init__(
        self, studio: Studio, clips: Sequence[Clip], attacks: Sequence[ChosenAttack], progress: Progress
    ) -> None:
        settings = studio.settings
        if all(studio.has(clip, None) for clip in clips):
            studio = studio.calibrated(clips)  # stored attacks are filed under their matching distance
        self._progress = progress
        self._left: dict[tuple[int, str | None], float] = {}
        for index, clip in enumerate(clips):
            if not studio.has(clip, None):
                self._left[index, None] = settings.clip_length
            for chosen in attacks:
                if not studio.has(clip, chosen):
                    effort = chosen.attack.effort(settings.solver) + 1
                    self._left[index, chosen.label] = effort * len(settings.attacked)
        self._total = sum(self._left.values())
        if self._left:
            seconds = self._total * _seconds_a_frame(studio, clips[0])
            amount = f"{seconds / 60:.0f} minutes" if seconds >= 90 else f"{max(seconds, 1):.0f} seconds"
            logger.info(
                "Clips to audit: %d, which takes about %s on %s.", len(clips), amount, studio.optics.device
            )
            progress(STAGE, 0, self._total)

    def finish(self, clip_index: int, attack: str | None) -> None:
        if self._left.pop((clip_index, attack), None):
            self._progress(STAGE, self._total - sum(self._left.values()), self._total)


def _seconds_a_frame(studio: Studio, clip: Clip) -> float:
    perception, number = studio.optics.perception(clip), clip.numbers[0]
    [image] = clip.recording.frames([number])
    perception.observe(image, number)  # the first call pays for one-time set-up
    start = time.perf_counter()
    perception.observe(image, number)
    return time.perf_counter() - start
