"""Finding the setting and defence with which a tracker holds best."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import Field

from trackshake.api.arguments import AnyPath, several
from trackshake.api.planning import Order
from trackshake.api.result import AuditResult
from trackshake.core.errors import InputError
from trackshake.core.protocols import Progress, no_progress
from trackshake.core.settings import Settings
from trackshake.experiments.folder import PLOT_FILE
from trackshake.experiments.hardening.candidates import USUAL_DEFENCES, variants
from trackshake.experiments.hardening.record import Hardening
from trackshake.experiments.lineup import Entrant, line_up
from trackshake.report.hardening import sentences
from trackshake.tracking.registry import open_tracker


class _Terms(Settings):
    max_cost: float = Field(ge=0, le=100)
    finalists: int = Field(ge=1, le=100)


@dataclass(frozen=True)
class HardenResult:
    hardening: Hardening
    audit: AuditResult  # of the held-back half

    @property
    def tracker(self) -> str:
        return self.hardening.after.tracker

    @property
    def defence(self) -> str:
        return self.hardening.after.defence

    @property
    def plot(self) -> Path:
        return self.audit.folder / PLOT_FILE

    def __repr__(self) -> str:
        return "\n".join(sentences(self.hardening))


def harden(
    sources: AnyPath | Sequence[AnyPath],
    *,
    tracker: object,
    out: AnyPath,
    max_cost: float = 1.0,
    vary: Mapping[str, Sequence[object]] | None = None,
    defences: object | Sequence[object] = None,
    attacks: str | Sequence[str] | None = None,
    finalists: int = 3,
    no_footage: bool = False,
    progress: Progress = no_progress,
    **options: Any,
) -> HardenResult:
    """Search for the best worst-case IDF1 that costs at most `max_cost` points on long clean runs.

    `vary` gives the values to try for the tracker's settings, in place of the usual ones. `attacks` are tried
    besides `adaptive`. `options` are those of `audit` for footage, models and budget.
    """
    terms = _Terms.read("harden", {"max_cost": max_cost, "finalists": finalists})
    order = Order(sources, out, **options)
    trackers = [tracker, *variants(tracker, {name: several(values) for name, values in (vary or {}).items()})]
    reads_features = open_tracker(tracker).needs_features
    if not reads_features and order.detections is not None:
        raise InputError("no attack reaches a tracker without features on stored detections: use a detector")
    stock = several(attacks) or ("banktweak" if reads_features else "hijack",)
    usual = USUAL_DEFENCES if reads_features else ("jpeg",)
    entrants = line_up(trackers, [*stock, "adaptive"], several(defences) or usual, order.detections is None)
    with order.planned(entrants, progress) as plan:
        from trackshake.experiments.hardening.search import Search  # torch
        from trackshake.report.hardening_plot import write_plot  # Matplotlib

        candidates = [entrant for entrant in entrants if _is_worth_trying(entrant, entrants[0])]
        hardening, results = Search(plan, candidates, terms.max_cost, terms.finalists).run(Path(out))
    write_plot(hardening, Path(out))
    audit = AuditResult(results, Path(out), [hardening.after.subject])
    audit.write_report(no_footage=no_footage)
    return HardenResult(hardening, audit)


def _is_worth_trying(entrant: Entrant, unchanged: Entrant) -> bool:
    """A defence on pixels is dear to attack, so it is tried with the tracker as it is."""
    return not entrant.defence.changes_perception or entrant.subject.tracker == unchanged.subject.tracker
