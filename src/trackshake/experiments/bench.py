"""Many small audits on the same clips and store, for a search or a series of checks."""

import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from trackshake.experiments.audit import Audit
from trackshake.experiments.footage import Clip
from trackshake.experiments.intervals import idf1_of
from trackshake.experiments.lineup import Entrant
from trackshake.experiments.replay import as_table, replay
from trackshake.experiments.results import Results, Row
from trackshake.experiments.shifts import Shift


@dataclass(frozen=True)
class Bench:
    """The caller holds the run folder. Without labels, the first entrant's clean run is the reference."""

    audit: Audit
    shift: Shift

    def fill(self, entrants: Sequence[Entrant], clips: Sequence[Clip], **settings: int) -> Shift:
        """Do the pixel work, with some of the audit's settings changed."""
        studio = replace(self.shift.studio, settings=self.audit.settings.model_copy(update=settings))
        return self.audit.completed(replace(self.shift, studio=studio, entrants=entrants, clips=clips))

    def measure(self, entrants: Sequence[Entrant], **settings: int) -> Results:
        """Each tracker must come undefended first."""
        shift = self.fill(entrants, self.shift.clips, **settings)
        clips = [clip if clip.truth is not None else _self_labelled(shift, clip) for clip in shift.clips]
        quiet = replace(self.audit, save_frames=False, tries_h264=False)
        with tempfile.TemporaryDirectory(prefix="trackshake-") as tracks:
            return quiet.measure(replace(shift, clips=clips), Path(tracks))


def worst_case(rows: Iterable[Row]) -> float:
    """The IDF1 when each clip meets whichever of the rows' attacks does it most harm."""
    by_clip = zip(*(row.clips for row in rows), strict=True)
    return idf1_of([min(scores, key=lambda score: score.idf1) for scores in by_clip])


def _self_labelled(shift: Shift, clip: Clip) -> Clip:
    [run] = replay(shift.studio, clip, None, shift.studio.take(clip, None), [shift.entrants[0].recipe])
    return replace(clip, truth=as_table(clip, run.tracks))
