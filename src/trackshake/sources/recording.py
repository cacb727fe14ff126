"""What every kind of footage offers."""

from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from trackshake.core.arrays import Image
from trackshake.core.errors import InputError

ASSUMED_FPS = 30.0


@dataclass(eq=False)
class Recording(ABC):
    """Numbered frames of one size. It holds no open file, so it can be shared and pickled."""

    name: str
    path: Path
    size: tuple[int, int]  # height, width
    fps: float
    fps_is_assumed: bool
    length: int  # of the whole sequence, missing frames included
    numbers: Sequence[int] = field(repr=False)  # the frames that exist, sorted
    ground_truth: Path | None

    @abstractmethod
    def frames(self, numbers: Iterable[int]) -> Iterator[Image]:
        """Stream these frames, each a fresh RGB array. Rising numbers are the fast order."""

    @abstractmethod
    def fingerprint(self, numbers: Iterable[int]) -> str:
        """A digest that changes whenever these frames do, wherever the files lie. It decodes nothing."""

    def numbers_between(self, first: int, last: int) -> Sequence[int]:
        """The frames from `first` to `last` that exist."""
        return self.numbers[bisect_left(self.numbers, first) : bisect_left(self.numbers, last + 1)]

    def _position(self, number: int) -> int:
        position = bisect_left(self.numbers, number)
        if position == len(self.numbers) or self.numbers[position] != number:
            raise InputError(f"{self.path}: there is no frame {number}")
        return position

    def _check_size(self, place: object, height: int, width: int) -> None:
        if (height, width) != self.size:
            raise InputError(
                f"{place} is {width}x{height}, but the first frame is {self.size[1]}x{self.size[0]}"
            )
