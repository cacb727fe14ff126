"""What the figures need of the stored takes, small enough for `results.json`."""

from collections.abc import Sequence

import numpy as np

from trackshake.attacks.log import Pursuit
from trackshake.core.geometry import match_boxes
from trackshake.experiments.footage import Clip
from trackshake.experiments.outcomes import SAME_BOX
from trackshake.experiments.settings import AuditSettings
from trackshake.experiments.shifts import Shift
from trackshake.experiments.studies.records import Curve, Insight
from trackshake.experiments.takes import Take
from trackshake.scoring.metrics import scored_truth

# Whose look each of BankTweak's imitations is made from.
GOAL_KINDS = {"same person": ("own key",), "other person": ("copy", "other key")}


def insights_of(shift: Shift) -> dict[str, Insight]:
    """For each attack that pairs people and knows no tracker, as the undefended trackers saw it."""
    insights = {}
    for setup in shift.setups:
        if setup.attack and setup.label not in insights and not setup.studio.target:
            pursuits, distances = [], []
            for clip in shift.clips:
                take = setup.studio.take(clip, setup.attack)
                pursuits += take.log.pursuits
                distances.append(_pair_distances(take, shift.studio.settings))
            curves = {
                kind: _curve(chosen)
                for kind, goals in GOAL_KINDS.items()
                if (chosen := [pursuit for pursuit in pursuits if pursuit.goal in goals])
            }
            insights[setup.label] = Insight(curves=curves, pair_distances=distances)
    return {label: insight for label, insight in insights.items() if any(insight.pair_distances)}


def people_a_frame(clip: Clip, settings: AuditSettings) -> float:
    assert clip.truth is not None
    first, last = (clip.numbers[settings.attacked[end]] for end in (0, -1))
    return len(scored_truth(clip.truth.between(first, last))) / len(settings.attacked)


def _curve(pursuits: Sequence[Pursuit]) -> Curve:
    """A solver that stopped early stays where it was."""
    steps = max(len(pursuit.by_step) for pursuit in pursuits)
    distances = [np.pad(each.by_step, (0, steps - len(each.by_step)), "edge") for each in pursuits]
    low, median, high = np.percentile(distances, [25, 50, 75], axis=0).round(4).tolist()
    return Curve(count=len(pursuits), lower_quartile=low, median=median, upper_quartile=high)


def _pair_distances(take: Take, settings: AuditSettings) -> list[float | None]:
    before = take.observations[settings.before]
    features = np.nan_to_num(np.asarray(before.feature))
    rows = match_boxes(np.reshape(take.log.pairs, (-1, 4)), before.xyxy, SAME_BOX).reshape(-1, 2)
    return [round(1 - float(features[a] @ features[b]), 4) if min(a, b) >= 0 else None for a, b in rows]
