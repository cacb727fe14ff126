"""An audit from checked inputs to its run folder."""

import os
import platform
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path

from trackshake.attacks.registry import ChosenAttack
from trackshake.core.arrays import Tracks
from trackshake.core.files import replacing
from trackshake.core.protocols import USUAL_MATCH_DISTANCE, Progress
from trackshake.experiments.folder import claimed
from trackshake.experiments.footage import Clip, Footage
from trackshake.experiments.lineup import Entrant, open_attacks
from trackshake.experiments.notes import notes_on
from trackshake.experiments.optics import Optics, embedder_record, table_key
from trackshake.experiments.pace import Pace
from trackshake.experiments.replay import Tally, as_table, replay, tally
from trackshake.experiments.results import CLEAN, Results, Row
from trackshake.experiments.rows import frames_folder, make_row, tracks_folder
from trackshake.experiments.sampling import choose_clips
from trackshake.experiments.settings import AuditSettings
from trackshake.experiments.store import Store, key_of
from trackshake.experiments.studio import ATTACK_CODE, Studio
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

    def run(self, entrants: Sequence[Entrant], folder: Path) -> Results:
        clips = choose_clips(self.footage, self.settings, self.optics, self.progress)
        attacker = replace(self.optics, embedder=Ensemble.of(self.surrogates or [self.optics.embedder]))
        studio = Studio(Store(folder), self.settings, self.optics, attacker)
        # A broken frame, or a model that fails on its first, is met here, before the folder is touched.
        _decode([clip for clip in clips if not studio.has(clip, None)], self.progress)
        pace = Pace(studio, clips, open_attacks(entrants, self.settings), self.progress)
        with claimed(folder, self._experiment(studio, clips)) as earlier:
            entrants = [entrant.with_earlier_attacks(earlier) for entrant in entrants]
            results = self._measure(studio, clips, entrants, pace)
            if earlier:
                _keep_other_trackers(results, earlier)
            for row in results.rows:
                frames = frames_folder(row.attack)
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

    def _measure(self, studio: Studio, clips: list[Clip], entrants: Sequence[Entrant], pace: Pace) -> Results:
        for index, clip in enumerate(clips):  # calibration reads clean takes, so they all come first
            studio.take(clip, None)
            pace.finish(index, None)
        match_distance = studio.measure_match_distance(clips)
        if match_distance != USUAL_MATCH_DISTANCE:
            entrants = [entrant.rescaled(match_distance / USUAL_MATCH_DISTANCE) for entrant in entrants]
        studio, attacks = studio.calibrated(clips), open_attacks(entrants, self.settings)

        tallies: dict[tuple[str, str], list[Tally]] = defaultdict(list)
        for index, clip in enumerate(clips):
            clean_runs: dict[str, list[Tracks]] = {}
            for attack in (None, *attacks):
                label, take = attack.label if attack else CLEAN, studio.take(clip, attack)
                recipes = [entrant.recipe for entrant in entrants if label in (CLEAN, *entrant.attacks)]
                for recipe, run in zip(recipes, replay(studio, clip, attack, take, recipes), strict=True):
                    clean = clean_runs.setdefault(recipe.label, run)
                    entry = studio.entry(clip, attack)
                    tallies[recipe.label, label].append(tally(studio, clip, entry, take, run, clean))
                    folder = studio.store.folder / tracks_folder(recipe.label, label)
                    write_results(folder / clip.record.tracks_file, as_table(clip, run))
                if attack and self.save_frames:
                    _save_frames(studio, clip, attack)
                pace.finish(index, label)
        return self._results(clips, entrants, tallies, match_distance)

    def _results(
        self,
        clips: list[Clip],
        entrants: Sequence[Entrant],
        tallies: dict[tuple[str, str], list[Tally]],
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
            make_row(entrant.recipe, attack, tallies[entrant.recipe.label, attack], **shared)
            for entrant in entrants
            for attack in (CLEAN, *entrant.attacks)
        ]
        return Results(
            versions={"python": platform.python_version()} | {name: version(name) for name in LIBRARIES},
            # A file's name need not be valid text, but JSON must be.
            sources=[os.fsencode(source.path).decode(errors="replace") for source in self.footage.recordings],
            settings=self.settings,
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
                judge([row for row in rows if row.tracker == recipe.label], recipe.needs_features)
                for recipe in (entrant.recipe for entrant in entrants)
            ],
            rows=rows,
        )


def _decode(clips: list[Clip], progress: Progress) -> None:
    for done, clip in enumerate(clips, 1):
        for _ in clip.recording.frames(clip.numbers):
            pass
        progress("Checking frames", done, len(clips))


def _keep_other_trackers(results: Results, earlier: Results) -> None:
    measured = {row.tracker for row in results.rows}
    results.rows[:0] = [row for row in earlier.rows if row.tracker not in measured]
    results.verdicts[:0] = [verdict for verdict in earlier.verdicts if verdict.tracker not in measured]


def _save_frames(studio: Studio, clip: Clip, attack: ChosenAttack) -> None:
    """The whole clip, so that `track` can be run on the folder as it is."""
    folder = studio.store.folder / frames_folder(attack.label) / clip.recording.name
    for number, image in zip(clip.numbers, studio.frames(clip, attack), strict=True):
        with replacing(folder / f"{number:06d}.png") as draft:
            draft.write_bytes(encode_png(image))
