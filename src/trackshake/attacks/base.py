"""What an attack is given, and what it gives back."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal

from trackshake.attacks.log import AttackLog
from trackshake.core.arrays import Floats, Image, Observation
from trackshake.core.protocols import USUAL_MATCH_DISTANCE, TrackerRecipe
from trackshake.core.settings import Settings
from trackshake.models.perception import Perception

SolverName = Literal["fast", "paper"]


@dataclass(frozen=True)
class Victim:
    """What only an adaptive attack is told."""

    recipe: TrackerRecipe  # the tracker, behind its defence
    warps: Floats | None  # of the clean clip, if the tracker reads them
    frames: Callable[[], Iterator[Image]]  # the clean clip
    # The window's frames and the log of the named attack, made without knowledge of tracker or defence.
    stock: Callable[[str], tuple[list[Image], AttackLog]]


@dataclass(frozen=True)
class Scene:
    """One clip as an attacker knows it: pixels and models, but no ground truth."""

    numbers: range  # of the clip's frames in their recording
    window: range  # the positions in the clip that may be perturbed; never its first or its last
    images: Sequence[Image]  # the window's clean frames
    clean: Sequence[Observation]  # of the whole clip, by `perception`
    perception: Perception
    eps: int = 4
    solver: SolverName = "fast"
    seed: int = 0
    match_distance: float = USUAL_MATCH_DISTANCE
    victim: Victim | None = None


class Attack(Settings):
    """An attack is its settings, and a schedule of goals for the solver."""

    shortest_window: ClassVar[int] = 1

    @abstractmethod
    def perturb(self, scene: Scene, log: AttackLog) -> Iterator[Image]:
        """Yield the window's frames in order, 8-bit and within the budget, and fill in `log`."""

    @abstractmethod
    def effort(self, solver: SolverName) -> float:
        """Roughly how many perceptions of a frame it costs to perturb one. Used for time estimates."""
