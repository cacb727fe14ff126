"""Everything that has a name."""

from trackshake.attacks.registry import ATTACKS
from trackshake.defences.registry import DEFENCES
from trackshake.models.catalog import DETECTORS, EMBEDDERS
from trackshake.tracking.registry import tracker_summaries


def list_parts() -> dict[str, dict[str, str]]:
    """For trackers, attacks, defences, detectors and embedders: each name, with a line on what it is."""
    return {
        "trackers": tracker_summaries(),
        "attacks": {name: entry.summary for name, entry in ATTACKS.items()},
        "defences": {name: entry.summary for name, entry in DEFENCES.items()},
        "detectors": {name: model.summary for name, model in DETECTORS.items()},
        "embedders": {name: model.summary for name, model in EMBEDDERS.items()},
    }
