"""A take is one clip as perceived, clean or under one attack. Reading one needs no torch."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from trackshake.attacks.log import AttackLog
from trackshake.core.arrays import BoxTable, Observation
from trackshake.core.errors import InputError
from trackshake.experiments.store import DAMAGE, Arrays, read_arrays

_PREVIEW = "preview_"


@dataclass(frozen=True)
class Take:
    numbers: range
    size: tuple[int, int]  # of the frames: height, width
    observations: Sequence[Observation]
    previews: dict[int, bytes]  # small JPEGs of the frames in and around the window, by frame number
    log: AttackLog
    attack_seconds: float

    def as_arrays(self) -> Arrays:
        """The first four arrays make the file a valid `--detections`."""
        return {
            "frame": np.repeat(self.numbers, [len(observation) for observation in self.observations]),
            "xyxy": np.concatenate([observation.xyxy for observation in self.observations]),
            "score": np.concatenate([observation.score for observation in self.observations]),
            "feature": np.concatenate([np.asarray(observation.feature) for observation in self.observations]),
            "numbers": np.array([self.numbers.start, self.numbers.stop]),
            "size": np.array(self.size),
            "log": np.frombuffer(self.log.model_dump_json().encode(), np.uint8),
            "attack_seconds": np.array(self.attack_seconds),
            **{
                f"{_PREVIEW}{number}": np.frombuffer(jpeg, np.uint8) for number, jpeg in self.previews.items()
            },
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        numbers, frame = range(*arrays["numbers"]), arrays["frame"]
        table = BoxTable(
            frame, np.full(len(frame), -1), arrays["xyxy"], arrays["score"], None, arrays["feature"]
        )
        previews = {
            int(name.removeprefix(_PREVIEW)): array.tobytes()
            for name, array in arrays.items()
            if name.startswith(_PREVIEW)
        }
        log = AttackLog.model_validate_json(arrays["log"].tobytes())
        size, seconds = tuple(arrays["size"].tolist()), float(arrays["attack_seconds"])
        return cls(numbers, size, list(table.observations(numbers)), previews, log, seconds)

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            return cls.from_arrays(read_arrays(path))
        except (*DAMAGE, KeyError):
            raise InputError(f"{path} is missing or damaged: run the audit again to restore it") from None
