"""An audit from checked inputs to its run folder."""

import os
import platform
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from importlib.metadata import version
from pathlib import Path

from trackshake.core.files import replacing
from trackshake.core.protocols import USUAL_MATCH_DISTANCE, Progress
from trackshake.defences.registry import UNDEFENDED
from trackshake.experiments.folder import claimed
from trackshake.experiments.footage import Clip, Footage
from trackshake.experiments.lineup import Entrant
from trackshake.experiments.notes import notes_on
from trackshake.experiments.optics import Optics, embedder_record, table_key
from trackshake.experiments.pace import Pace
from trackshake.experiments.replay import Replay, Tally, as_table, play
from trackshake.experiments.results import CLEAN, Results, Row, Subject
from trackshake.experiments.rows import frames_folder, make_row, tracks_folder
from trackshake.experiments.sampling import choose_clips
from trackshake.experiments.settings import AuditSettings
from trackshake.experiments.setups import Setup, set_up
from trackshake.experiments.store import Store, key_of
from trackshake.experiments.studio import ATTACK_CODE, Studio
from trackshake.experiments.survival import measure_survival
from trackshake.experiments.verdict import judge
from trackshake.models.embedder import Embedder
from trackshake.models.ensemble import Ensemble
from trackshake.sources.boxes import write_results
from trackshake.sources.writing import encode_png

LIBRARIES = ("trackshake", "torch", "numpy", "scipy", "numba", "av", "pillow")


@dataclass(frozen=True)
class Audit:
    footage: Footage
    settings: AuditSettings
    optics: Optics
    surrogates: Sequence[Embedder]
    save_frames: bool
    progress: Progress
    options: dict[str, list[str]] = field(default_factory=dict)
    tries_h264: bool = True

    def run(self, entrants: Sequence[Entrant], folder: Path) -> Results:
        clips = choose_clips(self.footage, self.settings, self.optics, self.progress)
        attacker = replace(self.optics, embedder=Ensemble.of(self.surrogates or [self.optics.embedder]))
        studio = Studio(Store(folder), self.settings, self.optics, attacker)
        # A broken frame, or a model that fails on its first, is met here, before the folder is touched.
        _decode([clip for clip in clips if not studio.has(clip, None)], self.progress)
        _try_perception(studio, clips[0], entrants)
        with claimed(folder, self._experiment(studio, clips)) as earlier:
            entrants = [entrant.with_earlier_attacks(earlier) for entrant in entrants]
            results = self._measure(studio, clips, entrants)
            if earlier:
                _keep_other_subjects(results, earlier)
            for row in results.rows:
                frames = frames_folder(row.subject, row.attack)
                row.frames = frames if (folder / frames).is_dir() else None
            results.notes = list(notes_on(results, self.footage))
            results.write(folder)
        return results

    def _experiment(self, studio: Studio, clips: list[Clip]) -> str:
        """Rows can share a table only if they share this."""
        footage = [
            (str(clip.record), table_key(clip.truth), self.optics.key(clip), studio.attacker.key(clip))
            for clip in clips
        ]
        return key_of(ATTACK_CODE, self.settings.model_dump(exclude={"frames", "split", "clips"}), footage)

    def _calibrated(
        self, studio: Studio, clips: list[Clip], entrants: Sequence[Entrant]
    ) -> tuple[Studio, Sequence[Entrant], float]:
        """Studio and entrants at the distances of their embedders, and the trackers' matching distance."""
        match_distance = studio.measure_match_distance(clips)
        if match_distance != USUAL_MATCH_DISTANCE:
            entrants = [entrant.rescaled(match_distance / USUAL_MATCH_DISTANCE) for entrant in entrants]
        return studio.calibrated(clips), entrants, match_distance

    def _measure(self, studio: Studio, clips: list[Clip], entrants: Sequence[Entrant]) -> Results:
        studio, entrants, match_distance = self._calibrated(studio, clips, entrants)
        setups = set_up(studio, entrants)
        pace = Pace(setups, clips, self.progress)
        tallies: dict[tuple[Subject, str], list[Tally]] = defaultdict(list)
        for index, clip in enumerate(clips):
            clean_runs: dict[Subject, Replay] = {}
            for place, setup in enumerate(setups):
                for subject, (played, counted) in play(setup, clip, clean_runs).items():
                    tallies[subject, setup.label].append(counted)
                    folder = studio.store.folder / tracks_folder(subject, setup.label)
                    write_results(folder / clip.record.tracks_file, as_table(clip, played.tracks))
                if self.save_frames:
                    _save_frames(setup, clip)
                pace.finish(index, place)
        results = self._results(clips, entrants, tallies, match_distance)
        if self.tries_h264:
            measure_survival(results, setups, clips, self.progress)
        return results

    def _results(
        self,
        clips: list[Clip],
        entrants: Sequence[Entrant],
        tallies: dict[tuple[Subject, str], list[Tally]],
        match_distance: float,
    ) -> Results:
        detector = self.optics.detector_record(clips)
        shared = {
            "data": ", ".join(dict.fromkeys(clip.recording.name for clip in clips)),
            "detector": detector.name,
            "embedder": self.optics.embedder.name,
            "eps": self.settings.eps,
            "seed": self.settings.seed,
            "frames": None,
        }
        rows: list[Row] = [
            make_row(entrant, attack, tallies[entrant.subject, attack], **shared)
            for entrant in entrants
            for attack in (CLEAN, *entrant.attacks)
        ]
        return Results(
            versions={"python": platform.python_version()} | {name: version(name) for name in LIBRARIES},
            # A file's name need not be valid text, but JSON must be.
            sources=[os.fsencode(source.path).decode(errors="replace") for source in self.footage.recordings],
            settings=self.settings,
            options=self.options,
            device=str(self.optics.device),
            detector=detector,
            embedder=embedder_record(self.optics.embedder),
            surrogates=[embedder_record(surrogate) for surrogate in self.surrogates],
            match_distance=match_distance,
            reference="ground truth" if self.footage.is_labelled else "clean run",
            clips_cut=len(self.footage.clips),
            clips=[clip.record for clip in clips],
            left_out=self.footage.left_out,
            notes=[],
            verdicts=[
                judge([row for row in rows if row.subject == entrant.subject], entrant.recipe.needs_features)
                for entrant in entrants
            ],
            rows=rows,
        )


def _decode(clips: list[Clip], progress: Progress) -> None:
    for done, clip in enumerate(clips, 1):
        for _ in clip.recording.frames(clip.numbers):
            pass
        progress("Checking frames", done, len(clips))


def _try_perception(studio: Studio, clip: Clip, entrants: Sequence[Entrant]) -> None:
    for setup in set_up(studio, entrants):
        if setup.attack is None and not setup.studio.has(clip, None):
            [image] = clip.recording.frames(clip.numbers[:1])
            setup.studio.optics.perception(clip).observe(image, clip.numbers[0])


def _keep_other_subjects(results: Results, earlier: Results) -> None:
    measured = {row.subject for row in results.rows}
    results.rows[:0] = [row for row in earlier.rows if row.subject not in measured]
    results.verdicts[:0] = [verdict for verdict in earlier.verdicts if verdict.subject not in measured]
    place = {row.tracker: index for index, row in enumerate(results.rows)}
    for listed in (results.rows, results.verdicts):
        listed.sort(key=lambda entry: (place[entry.tracker], entry.defence != UNDEFENDED))


def _save_frames(setup: Setup, clip: Clip) -> None:
    """The whole clip, before any defence, so that `track` can be run on the folder as it is."""
    if setup.attack is None:
        return
    folder = setup.studio.store.folder / frames_folder(setup.entrants[0].subject, setup.label)
    for number, image in zip(clip.numbers, setup.studio.frames(clip, setup.attack), strict=True):
        with replacing(folder / clip.recording.name / f"{number:06d}.png") as draft:
            draft.write_bytes(encode_png(image))
