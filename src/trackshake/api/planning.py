"""From the options that `audit`, `harden` and `calibrate` share to a plan, refusing bad ones early."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from trackshake.api.arguments import AnyPath, as_texts, optional_path, several
from trackshake.core.protocols import Progress
from trackshake.experiments.folder import check_usable
from trackshake.experiments.footage import cut_footage
from trackshake.experiments.lineup import Entrant, open_attacks
from trackshake.experiments.models import ModelChoice, ModelChoices
from trackshake.experiments.settings import AuditSettings

if TYPE_CHECKING:
    from trackshake.experiments.audit import Audit


@dataclass(frozen=True)
class Order:
    sources: AnyPath | Sequence[AnyPath]
    out: AnyPath | None
    _: KW_ONLY
    detector: ModelChoice | None = None
    detections: AnyPath | None = None
    embedder: ModelChoice | None = None
    surrogates: ModelChoice | Sequence[ModelChoice] | None = None
    classes: str | Sequence[str] | None = None
    gt: AnyPath | None = None
    frames: tuple[int, int] | None = None
    split: str | None = None
    eps: int = 4
    solver: str = "fast"
    clips: int | Literal["all"] | None = None
    clip_length: int = 30
    window: tuple[int, int] = (15, 19)
    seed: int = 0
    device: str = "auto"
    models: AnyPath | None = None
    ray: str | None = None

    @contextmanager
    def planned(self, entrants: Sequence[Entrant], progress: Progress) -> Iterator[Audit]:
        """The plan's workers live as long as the block."""
        given = {name: getattr(self, name) for name in AuditSettings.model_fields}
        settings, classes = AuditSettings.read("audit", given), several(self.classes)
        detections, folder = optional_path(self.detections), optional_path(self.models)
        chosen = ModelChoices(self.detector, detections, self.embedder, classes, self.device, folder)
        paths = [Path(source) for source in several(self.sources)]
        if self.out is not None:
            check_usable(Path(self.out), paths)
        footage = cut_footage(paths, settings, optional_path(self.gt), detections)
        open_attacks(entrants, settings)  # a bad setting is refused before any weights are fetched

        from trackshake.experiments.audit import Audit  # torch, once all else is known to be sound
        from trackshake.experiments.cluster import workers_at
        from trackshake.experiments.optics import Optics

        named = {
            name: getattr(self, name) for name in ("detector", "detections", "embedder", "classes", "gt")
        }
        options = as_texts(named | {"surrogate": self.surrogates})
        with workers_at(self.ray, self.device) as workers:
            chosen = replace(chosen, device=workers.own_device, surrogates=several(self.surrogates))
            optics = Optics(chosen.loaded_detector, chosen.loaded_embedder, chosen.loader.device)
            if self.gt is None and not optics.finds_people_only:  # a sequence's own labels are of pedestrians
                footage = footage.unlabelled()
            plan = Audit(footage, settings, optics, chosen.loaded_surrogates, False, progress, options)
            yield replace(plan, models=chosen, workers=workers)
