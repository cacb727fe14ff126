"""What an attack says of its own work. It feeds pair outcomes and reports, never a tracker or a metric."""

from pydantic import BaseModel

from trackshake.core.arrays import Floats

type Box = tuple[float, float, float, float]


def as_pairs(xyxy: Floats) -> list[tuple[Box, Box]]:
    """Rows 0 and 1 are the first pair, 2 and 3 the second, and so on."""
    boxes: list[Box] = [(left, top, right, bottom) for left, top, right, bottom in xyxy.tolist()]
    return list(zip(boxes[::2], boxes[1::2], strict=True))


class Pursuit(BaseModel):
    """One goal in one frame, and how near each step came to it."""

    frame: int
    goal: str
    # Twice the pair's index, plus 1 for its second person. None for a goal of the whole frame.
    person: int | None = None
    # The cosine distance to the goal; for a goal of the whole frame, its loss.
    by_step: list[float]
    # The same, as perception finds it in the finished frame. None if the person went undetected.
    reached: float | None = None


class AttackLog(BaseModel):
    # How many objects the attack went for; 0 means that the clip held nothing to attack.
    targets: int = 0
    # The people meant to exchange ids, as clean boxes of the last frame before the window.
    pairs: list[tuple[Box, Box]] = []
    pursuits: list[Pursuit] = []

    @property
    def had_effect(self) -> bool:
        """False without targets, or if no step moved towards any goal, as with a model without gradients."""
        stuck = self.pursuits and all(len(set(pursuit.by_step)) <= 1 for pursuit in self.pursuits)
        return self.targets > 0 and not stuck
