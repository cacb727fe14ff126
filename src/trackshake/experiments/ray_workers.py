"""Workers on a Ray cluster. They only fill the shared store; the driver replays it."""

import os
import sys
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any

import ray
import torch
from ray.exceptions import RayActorError, RayError, RayTaskError

from trackshake.core.errors import InputError
from trackshake.experiments.footage import Clip
from trackshake.experiments.lineup import Entrant
from trackshake.experiments.models import ModelChoices
from trackshake.experiments.optics import Optics
from trackshake.experiments.settings import AuditSettings
from trackshake.experiments.shifts import Chore, Shift
from trackshake.experiments.store import Store, key_of
from trackshake.experiments.studio import Studio
from trackshake.experiments.workers import Job, attempt, cause_of

ATTEMPTS = 3  # of a clip whose worker dies


@dataclass(frozen=True)
class GpuOptics(Optics):
    """A GPU rounds otherwise, so its takes have keys of their own, which a driver without one can compute."""

    def key(self, clip: Clip) -> str:
        return key_of("cluster with GPUs", Optics.key(replace(self, device=torch.device("cpu")), clip))


def _keyed(optics: Optics, devices: str) -> Optics:
    return optics if devices == "cpu" else GpuOptics(optics.detector, optics.embedder, optics.device)


@dataclass(frozen=True)
class Brief:
    """A shift without its loaded models."""

    number: int
    models: ModelChoices
    store: Store
    settings: AuditSettings
    match_distance: float
    entrants: Sequence[Entrant]


class Worker:
    def __init__(self, device: str, devices: str, folder: Path) -> None:
        with suppress(OSError):  # relative paths and `module:name` then mean what they do to the driver
            os.chdir(folder)
            sys.path.append(str(folder))
        self._device, self._devices = device, devices
        self._loaded: dict[object, Any] = {}
        self._shifts: dict[int, Shift] = {}

    def ready(self) -> None:
        """Returns once the cluster has found a place for this worker."""

    def do(self, clip: Clip, orders: Sequence[tuple[Brief, int, str]]) -> str | None:
        """What went wrong with the clip, if anything did."""
        for brief, place, entry in orders:
            chore = Chore(self._shift(brief), place, clip)
            if chore.entry != entry:
                raise InputError(
                    f"the worker on {ray.util.get_node_ip_address()} has other code, weights or frames "
                    f"than this machine for clip {clip.record}"
                )
            if fault := attempt(chore):
                return cause_of(fault)
        return None

    def _shift(self, brief: Brief) -> Shift:
        if brief.number not in self._shifts:
            models = replace(brief.models, device=self._device, loaded=self._loaded)
            optics = Optics(models.loaded_detector, models.loaded_embedder, models.loader.device)
            studio = Studio.of(
                brief.store, brief.settings, _keyed(optics, self._devices), models.loaded_surrogates
            )
            studio = replace(studio, match_distance=brief.match_distance)
            self._shifts[brief.number] = Shift(studio, brief.entrants, [])
        return self._shifts[brief.number]


@dataclass(eq=False)
class Seat:
    """One CPU or GPU of the cluster."""

    device: str
    worker: Any = None
    failed_starts: int = 0
    job: Job | None = field(default=None, repr=False)


class RayWorkers:
    own_device = "cpu"

    def __init__(self, device: str) -> None:
        resources = ray.cluster_resources()
        gpus = 0 if device == "cpu" else int(resources.get("GPU", 0))
        cpus = 0 if device == "cuda" else int(resources.get("CPU", 0)) - gpus
        if gpus + max(cpus, 0) == 0:
            raise InputError(f"the Ray cluster has no {'GPU' if device == 'cuda' else 'CPU'}")
        self.devices = "cpu" if not gpus else "auto" if cpus > 0 else "cuda"
        self._seats = [Seat(kind) for kind in ["cuda"] * gpus + ["cpu"] * cpus]
        self._awaited: dict[Any, Seat] = {}
        numbers = count()
        self._brief = cache(lambda shift: _brief(next(numbers), shift))

    def adopt(self, optics: Optics) -> Optics:
        return _keyed(optics, self.devices)

    def do(self, jobs: Sequence[Job], finished: Callable[[Chore], None]) -> Iterator[tuple[Clip, Exception]]:
        waiting, deaths = deque(jobs), Counter[Clip]()
        while waiting or any(seat.job for seat in self._seats):
            self._hand_out(waiting, self._seats[: len(jobs)])
            [answer], _ = ray.wait(list(self._awaited))
            seat = self._awaited.pop(answer)
            job, seat.job = seat.job, None
            try:
                cause = ray.get(answer)
            except RayError as error:
                self._unseat(seat, error, was_starting=job is None)
                if job:
                    deaths[job[0].clip] += 1
                    if deaths[job[0].clip] < ATTEMPTS:
                        waiting.append(job)
                    else:
                        yield job[0].clip, InputError(f"its worker died {ATTEMPTS} times")
                continue
            if job and cause:
                yield job[0].clip, InputError(cause)
            elif job:
                for chore in job:
                    _check_shared(chore)
                    finished(chore)

    def dismiss(self) -> None:
        for seat in self._seats:
            if seat.worker:
                ray.kill(seat.worker)

    def _hand_out(self, waiting: deque[Job], seats: Sequence[Seat]) -> None:
        """A worker gets a clip only once it runs: one that replaces a lost machine's may never start."""
        busy = set(self._awaited.values())
        for seat in (seat for seat in seats if waiting and seat not in busy):
            if seat.worker is None:
                hired = ray.remote(num_cpus=1, num_gpus=int(seat.device == "cuda"))(Worker)
                seat.worker = hired.remote(seat.device, self.devices, Path.cwd())
                self._awaited[seat.worker.ready.remote()] = seat
            else:
                seat.job = job = waiting.popleft()
                orders = [(self._brief(chore.shift), chore.place, chore.entry) for chore in job]
                # A copy has no fingerprint yet, so that the worker takes its own.
                self._awaited[seat.worker.do.remote(replace(job[0].clip), orders)] = seat

    def _unseat(self, seat: Seat, error: RayError, was_starting: bool) -> None:
        if isinstance(error, RayTaskError) and not isinstance(error, RayActorError):
            raise InputError(f"on a Ray worker: {cause_of(error.cause)}") from error
        seat.worker, seat.failed_starts = None, seat.failed_starts + 1 if was_starting else 0
        if seat.failed_starts == ATTEMPTS:
            raise InputError(f"cannot start a Ray worker: {str(error).strip().splitlines()[-1]}") from error


def _brief(number: int, shift: Shift) -> Brief:
    assert shift.models is not None
    studio, models = shift.studio, replace(shift.models, loaded={})
    return Brief(number, models, studio.store, studio.settings, studio.match_distance, shift.entrants)


def _check_shared(chore: Chore) -> None:
    """Listing the folder also makes a network file system forget that the take was missing."""
    folder = chore.shift.studio.store.folder
    path = folder / chore.entry
    if not path.parent.is_dir() or path not in path.parent.iterdir():
        raise InputError(
            f"what the Ray workers write to {folder} does not arrive here: it must be shared storage"
        )
