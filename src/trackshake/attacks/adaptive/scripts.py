"""What one person can be made to do in each attacked frame, and the courses of action worth trying."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Literal, NamedTuple

import numpy as np

from trackshake.core.arrays import Floats

# Looks are those of the first clean frame after the window. A key is a look that is nobody's.
type Look = Literal["self", "copy", "own key", "other key"]
LOOKS: tuple[Look, ...] = ("self", "copy", "own key", "other key")
PHASES = 5


class Nudge(NamedTuple):
    """A shift in the box's own sides, and a factor on both. It stays a true detection, at IoU over 0.5."""

    right: float = 0
    down: float = 0
    growth: float = 1
    dims: bool = False  # lower its score until it only just counts as confident

    def moved(self, xyxy: Floats, share: float = 1) -> Floats:
        size = xyxy[2:] - xyxy[:2]
        middle = (xyxy[:2] + xyxy[2:]) / 2 + share * size * (self.right, self.down)
        half = size * self.growth**share / 2
        return np.concatenate([middle - half, middle + half])

    @property
    def opposite(self) -> Nudge:
        return Nudge(-self.right, -self.down, 1 / self.growth, self.dims)


_ONE_WAY = (Nudge(right=0.3), Nudge(down=0.25), Nudge(growth=0.75))
NUDGES = (*_ONE_WAY, *(nudge.opposite for nudge in _ONE_WAY), Nudge(dims=True))


class Act(NamedTuple):
    look: Look | None = None
    share: float = 1  # of the way from the clean feature to that look
    nudge: Nudge | None = None


IDLE = Act()


@dataclass(frozen=True)
class Role:
    acts: tuple[Act, ...]  # one for each frame of the window
    reach: float = 2  # how far its key lies from its clean feature, in matching distances

    def cost(self, start: int) -> float:
        """Each act may fail and takes time, so the simpler of two equally harmful roles is better."""
        return sum(bool(act.look) + 3 * bool(act.nudge) for act in self.acts[start:])


type Script = tuple[Role, ...]  # for one person, or for a pair


def pair_scripts(length: int) -> Iterator[Script]:
    # BankTweak, and smaller copies of it that may pass under a guard's limit.
    for reach, share in ((2, 1), (1.5, 1), (1.2, 0.8), (0.8, 0.6)):
        key, copy, other = Act("own key"), Act("copy", share), Act("other key", share)
        phases = (key, copy, key, other, Act("self")), (key, key, copy, Act("self"), other)
        yield tuple(
            Role(tuple(acts[at * PHASES // length] for at in range(length)), reach) for acts in phases
        )
    # Exchange looks and walk back in steps that the wrong track follows, or drag an averaged bank along.
    for peak, top in product((0.45, 0.6, 0.8, 1, 1.4), (0, 0.25, 0.5, 1)):
        shares = np.interp(np.linspace(0, 1, length), [top - 0.6, top, 1.001], [0, peak, 0])
        role = Role(tuple(Act("copy", share) if share > 0.05 else Act("self") for share in shares.tolist()))
        yield role, role
    for share, start in product((0.6, 1, 1.4), range(length - PHASES, length)):
        role = Role((IDLE,) * start + (Act("copy", share),) * (length - start))
        yield role, role


def single_scripts(length: int, has_looks: bool, has_nudges: bool) -> Iterator[Script]:
    """Shake a person off their track, and let a new track inherit their look."""
    key, half, back = Act("own key"), Act("own key", 0.5), Act("self")
    disguises: list[tuple[Act, ...]] = [()]
    if has_looks:
        disguises += [(key,) * frames + (half, back) for frames in (1, 2, 3, PHASES)]
    shakes: list[tuple[Nudge | None, ...]] = [(None, None)]
    if has_nudges:
        shakes += [(None, nudge) for nudge in NUDGES]
        shakes += [(nudge.opposite, nudge) for nudge in NUDGES]
    for start, disguise, (wind_up, shake) in product(range(length - PHASES, length), disguises, shakes):
        acts = [*(IDLE,) * start, *disguise, *(IDLE,) * length][:length]
        acts[start] = acts[start]._replace(nudge=shake)
        if wind_up and start:
            acts[start - 1] = Act(nudge=wind_up)
        if (shake or disguise) and (start or not wind_up):
            yield (Role(tuple(acts), reach=2.5),)


def varied(
    script: Script, start: int, nudges: Sequence[Nudge], has_looks: bool, random: np.random.Generator
) -> Script:
    """The script with one or two of its acts from `start` on drawn anew, for holes that no script foresaw."""
    roles = []
    for role in script:
        acts = list(role.acts)
        for at in random.integers(start, len(acts), random.integers(1, 3)):
            if nudges and (not has_looks or random.random() < 0.4):
                acts[at] = acts[at]._replace(nudge=(None, *nudges)[random.integers(len(nudges) + 1)])
            else:
                look = (None, *LOOKS)[random.integers(len(LOOKS) + 1)]
                acts[at] = Act(look, float(random.choice((0.3, 0.5, 0.7, 1))), acts[at].nudge)
        roles.append(Role(tuple(acts), role.reach))
    return tuple(roles)
