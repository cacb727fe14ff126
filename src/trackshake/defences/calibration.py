"""The guard's settings for one embedder and one kind of footage, from clean frames alone."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from trackshake.core.arrays import Observation
from trackshake.core.errors import InputError
from trackshake.defences.chains import Chains
from trackshake.defences.guard import GuardSettings
from trackshake.defences.screen import Screening, screen

BELIEVED_SHARE = 0.9
ALARM_MARGIN = 1.2  # over the greatest strength in the clean footage
FEWEST_LINKS = 100


def screenings(frames: Iterable[Observation], settings: GuardSettings) -> Iterator[Screening]:
    """What the guard makes of each frame of an unbroken run."""
    chains = None
    for seen in frames:
        features = np.array(seen.feature, np.float32)
        chains = chains or Chains.none(features.shape[1])
        found = screen(chains, seen.xyxy, seen.score, features, settings)
        chains = found.chains
        yield found


def calibrated(runs: Sequence[Sequence[Observation]]) -> GuardSettings:
    """A limit under which nine in ten looks stay, and an alarm level that the footage never reaches."""
    lenient = GuardSettings(limit=2)
    distances = [found.distance for run in runs for found in screenings(run, lenient)]
    if (links := sum(map(len, distances))) < FEWEST_LINKS:
        raise InputError(
            f"the footage has {links} boxes with a score from {lenient.score:g} that continue another, "
            f"and calibration needs {FEWEST_LINKS}"
        )
    limit = max(1e-4, float(f"{np.quantile(np.concatenate(distances), BELIEVED_SHARE):.2g}"))
    strongest = max(
        found.strength.max(initial=0) for run in runs for found in screenings(run, GuardSettings(limit=limit))
    )
    return GuardSettings(limit=limit, alarm=max(lenient.alarm, round(ALARM_MARGIN * float(strongest), 1)))
