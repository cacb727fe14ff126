"""How much pixel work is left, and how much time and disk it takes here."""

import logging
import shutil
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from trackshake.attacks.registry import through
from trackshake.core.errors import InputError
from trackshake.core.protocols import Progress
from trackshake.experiments.estimate import Estimate
from trackshake.experiments.folder import nearest_existing
from trackshake.experiments.shifts import Chore, Shift, chores_left

STAGE = "Perceiving and attacking"

# A frame's change, compressed: of the whole frame for an attack on the detector, else of people's boxes.
BYTES_A_PIXEL = {"boxes": 1.5, "tracker": 1.5, "features": 0.4, "control": 0.4}
# Its features and its preview, for a busy street.
BYTES_A_FRAME = 50_000

logger = logging.getLogger(__name__)


class Pace:
    def __init__(self, chores: Sequence[Chore], progress: Progress) -> None:
        self._progress = progress
        self._left = _efforts(chores)
        self._total = sum(self._left.values())
        if chores:
            progress(STAGE, 0, self._total)

    def finish(self, *chores: Chore) -> None:
        for chore in chores:
            self._left.pop(chore, None)
        self._progress(STAGE, self._total - sum(self._left.values()), self._total)


def estimate(shifts: Sequence[Shift], folder: Path) -> Estimate:
    """Times one frame for each set of models that has work left, and writes nothing."""
    # Where clean clips are missing, no attack at a calibrated distance can be in the store either.
    chores = chores_left(
        shift.calibrated() if shift.needs_calibration and not chores_left([shift.unattacked()]) else shift
        for shift in shifts
    )
    efforts, timings = _efforts(chores), dict[object, float]()
    seconds = size = 0.0
    for chore, effort in efforts.items():
        studio, attack = chore.setup.studio, chore.setup.attack
        models = id(studio.optics.detector), id(studio.optics.embedder), chore.clip.recording.size
        if models not in timings:
            with suppress(Exception):  # the clip's own turn reports it
                timings[models] = _seconds_a_frame(chore)
        seconds += effort * timings.get(models, 0)
        height, width = chore.clip.recording.size
        size += studio.settings.clip_length * min(BYTES_A_FRAME, height * width)
        if attack and effort > (frames := len(studio.settings.attacked)):
            size += frames * height * width * BYTES_A_PIXEL[through(attack.label)]
    return Estimate(
        clips=len({(clip.recording.path, clip.numbers) for shift in shifts for clip in shift.clips}),
        clips_left=len({(chore.clip.recording.path, chore.clip.numbers) for chore in chores}),
        clean_runs=sum(chore.setup.attack is None for chore in chores),
        attacked_runs=sum(chore.setup.attack is not None for chore in chores),
        device=str(shifts[0].studio.optics.device),
        seconds=seconds,
        size=int(size),
        free=shutil.disk_usage(nearest_existing(folder)).free,
    )


def announce(work: Estimate, folder: Path) -> None:
    """Say what lies ahead, or refuse to start it."""
    if work.size > work.free:
        raise InputError(f"{folder}: too little free space. {work.disk} Make room, or use fewer clips")
    if work.clips_left:
        logger.info(
            "Clips to audit: %d. This takes about %s on %s.", work.clips_left, work.duration, work.device
        )


def _efforts(chores: Sequence[Chore]) -> dict[Chore, float]:
    """In perceptions of one frame. Takes that share a perturbation pay for it once."""
    efforts: dict[Chore, float] = {}
    made: set[str] = set()
    for chore in chores:
        studio, attack = chore.setup.studio, chore.setup.attack
        efforts[chore] = len(studio.settings.attacked) if attack else studio.settings.clip_length
        if attack and (entry := studio.perturbation_entry(chore.clip, attack)) not in made:
            made.add(entry)
            if not studio.store.has(entry):
                efforts[chore] *= 1 + attack.attack.effort(studio.settings.solver)
    return efforts


def _seconds_a_frame(chore: Chore) -> float:
    perception, number = chore.setup.studio.optics.perception(chore.clip), chore.clip.numbers[0]
    [image] = chore.clip.recording.frames([number])
    perception.observe(image, number)  # a model's first call is several times slower
    start = time.perf_counter()
    perception.observe(image, number)
    return time.perf_counter() - start
