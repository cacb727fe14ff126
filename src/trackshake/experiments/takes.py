"""A take is one clip as perceived, clean or under one attack. Reading one needs no torch."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import numpy as np

from trackshake.attacks.log import AttackLog
from trackshake.core.arrays import BoxTable, Observation
from trackshake.core.errors import InputError
from trackshake.experiments.settings import AuditSettings
from trackshake.experiments.store import DAMAGE, Arrays, read_arrays

# Clean frames with a preview, on each side of the window. A clip of the usual length has them all.
PREVIEW_MARGIN = 15


def previewed(settings: AuditSettings) -> range:
    """The positions in a clip that a report can show."""
    window = settings.attacked
    return range(settings.clip_length)[max(0, window.start - PREVIEW_MARGIN) : window.stop + PREVIEW_MARGIN]


@dataclass(frozen=True)
class Take:
    numbers: range
    size: tuple[int, int]  # of the frames: height, width
    observations: Sequence[Observation]
    previews: dict[int, bytes]  # small JPEGs by frame number; under an attack, of the window alone
    log: AttackLog
    attack_seconds: float
    changes: dict[int, bytes] = field(default_factory=dict)  # likewise, of the magnified perturbation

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
            **_packed("previews", self.previews),
            **_packed("changes", self.changes),
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        numbers, frame = range(*arrays["numbers"]), arrays["frame"]
        table = BoxTable(
            frame, np.full(len(frame), -1), arrays["xyxy"], arrays["score"], None, arrays["feature"]
        )
        previews, changes = _unpacked("previews", arrays), _unpacked("changes", arrays)
        log = AttackLog.model_validate_json(arrays["log"].tobytes())
        size, seconds = tuple(arrays["size"].tolist()), float(arrays["attack_seconds"])
        return cls(numbers, size, list(table.observations(numbers)), previews, log, seconds, changes)

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            return cls.from_arrays(read_arrays(path))
        except (*DAMAGE, KeyError):
            raise InputError(f"{path} is missing or damaged: run the audit again to restore it") from None


def _packed(name: str, jpegs: dict[int, bytes]) -> Arrays:
    """End to end, since every replay reads the take, and each array of an archive costs time."""
    index = np.array([(number, len(jpeg)) for number, jpeg in jpegs.items()], np.int64).reshape(-1, 2)
    return {name: np.frombuffer(b"".join(jpegs.values()), np.uint8), f"{name}_index": index}


def _unpacked(name: str, arrays: Arrays) -> dict[int, bytes]:
    numbers, lengths = arrays[f"{name}_index"].T
    jpegs = np.split(arrays[name], lengths.cumsum())[:-1]
    return {number: jpeg.tobytes() for number, jpeg in zip(numbers.tolist(), jpegs, strict=True)}
