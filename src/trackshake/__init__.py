"""Measure how well a multi-object tracker keeps identities when a few frames are perturbed."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from trackshake.api.audit import audit
    from trackshake.api.demo import demo
    from trackshake.api.guard import calibrate_guard, guard
    from trackshake.api.harden import HardenResult, harden
    from trackshake.api.parts import list_parts
    from trackshake.api.result import AuditResult, open_run
    from trackshake.api.score import ScoreResult, score
    from trackshake.api.study import study
    from trackshake.api.study_result import StudyResult, holds_studies, open_studies
    from trackshake.api.track import TrackResult, make_tracker, track
    from trackshake.api.train import TrainResult, train
    from trackshake.core.arrays import Tracks
    from trackshake.core.errors import InputError
    from trackshake.experiments.estimate import Estimate

# Each name is imported on first use, so that scoring and tracking start without torch.
_HOMES = {
    "api.audit": ("audit",),
    "api.result": ("AuditResult", "open_run"),
    "api.demo": ("demo",),
    "api.guard": ("calibrate_guard", "guard"),
    "api.harden": ("HardenResult", "harden"),
    "api.parts": ("list_parts",),
    "api.score": ("ScoreResult", "score"),
    "api.study": ("study",),
    "api.study_result": ("StudyResult", "holds_studies", "open_studies"),
    "api.track": ("TrackResult", "make_tracker", "track"),
    "api.train": ("TrainResult", "train"),
    "core.arrays": ("Tracks",),
    "core.errors": ("InputError",),
    "experiments.estimate": ("Estimate",),
}

__all__ = [
    "AuditResult",
    "Estimate",
    "HardenResult",
    "InputError",
    "ScoreResult",
    "StudyResult",
    "TrackResult",
    "Tracks",
    "TrainResult",
    "audit",
    "calibrate_guard",
    "demo",
    "guard",
    "harden",
    "holds_studies",
    "list_parts",
    "make_tracker",
    "open_run",
    "open_studies",
    "score",
    "study",
    "track",
    "train",
]


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{home}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
