"""Getting the chores of a run done, a clip at a time. A clip that fails does not stop the others."""

import errno
import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

from trackshake.core.errors import InputError
from trackshake.core.protocols import Progress
from trackshake.experiments.footage import Clip
from trackshake.experiments.optics import Optics
from trackshake.experiments.pace import Pace
from trackshake.experiments.shifts import Chore, Shift, chores_left

type Job = Sequence[Chore]  # of one clip, so that no two workers ever make the same take
type Faults = dict[Clip, Exception]

DISK_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS)

logger = logging.getLogger(__name__)


class Workers(Protocol):
    @property
    def own_device(self) -> str:
        """Where this process is to load the models."""
        ...

    @property
    def devices(self) -> str | None:
        """What the workers compute on, as `--device` names it, if they are other processes."""
        ...

    def adopt(self, optics: Optics) -> Optics:
        """The optics under whose keys these workers store."""
        ...

    def do(self, jobs: Sequence[Job], finished: Callable[[Chore], None]) -> Iterator[tuple[Clip, Exception]]:
        """Do every job, and yield the clips that failed."""
        ...


@dataclass(frozen=True)
class ThisProcess:
    own_device: str = "auto"
    devices: None = None

    def adopt(self, optics: Optics) -> Optics:
        return optics

    def do(self, jobs: Sequence[Job], finished: Callable[[Chore], None]) -> Iterator[tuple[Clip, Exception]]:
        for job in jobs:
            for chore in job:
                if fault := attempt(chore):
                    yield chore.clip, fault
                    break
                finished(chore)


def attempt(chore: Chore) -> Exception | None:
    """What went wrong, if the clip may be to blame. A full disk ends the run."""
    try:
        chore.do()
    except Exception as error:
        if getattr(error.__cause__, "errno", None) in DISK_FAULTS:
            raise
        return error
    return None


def describe(clip: Clip, fault: Exception) -> str:
    return f"clip {clip.record}: {cause_of(fault)}"


def cause_of(fault: BaseException) -> str:
    kind = "" if isinstance(fault, InputError) else f"{type(fault).__name__}: "
    return kind + " ".join(str(fault).split())


def complete(shifts: Sequence[Shift], workers: Workers, progress: Progress) -> tuple[list[Shift], Faults]:
    """Fill the store. Returns the shifts calibrated and without the clips that failed in any of them."""
    faults = _fill([shift.unattacked() for shift in shifts if shift.needs_calibration], workers, progress)
    shifts = [shift.without(faults).calibrated() for shift in shifts]
    faults |= _fill(shifts, workers, progress)
    return [shift.without(faults) for shift in shifts], faults


def _fill(shifts: Sequence[Shift], workers: Workers, progress: Progress) -> Faults:
    chores = chores_left(shifts)
    jobs: dict[Clip, list[Chore]] = {}
    for chore in chores:
        jobs.setdefault(chore.clip, []).append(chore)
    pace, faults = Pace(chores, progress), {}
    for clip, fault in workers.do(list(jobs.values()), pace.finish):
        logger.info("Going on without %s", describe(clip, fault))
        faults[clip] = fault
        pace.finish(*jobs[clip])
    return faults
