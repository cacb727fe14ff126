"""An audit from checked inputs to its run folder."""

import os
import platform
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field, replace
from importlib.metadata import version
from pathlib import Path

from trackshake.core.errors import InputError
from trackshake.core.files import replacing
from trackshake.core.protocols import Progress
from trackshake.defences.registry import UNDEFENDED
from trackshake.experiments.folder import HARDEN_FILE, PLOT_FILE, claimed, set_aside
from trackshake.experiments.footage import Clip, Footage
from trackshake.experiments.lineup import Entrant
from trackshake.experiments.models import ModelChoices
from trackshake.experiments.notes import notes_on
from trackshake.experiments.optics import Optics, embedder_record, table_key
from trackshake.experiments.pace import announce, estimate
from trackshake.experiments.replay import Replay, Tally, as_table, play
from trackshake.experiments.results import CLEAN, Results, Row, SequenceScore, Subject
from trackshake.experiments.rows import frames_folder, make_row, tracks_folder
from trackshake.experiments.sampling import choose_clips
from trackshake.experiments.settings import AuditSettings
from trackshake.experiments.setups import Setup
from trackshake.experiments.shifts import Shift
from trackshake.experiments.store import Store, key_of
from trackshake.experiments.studio import ATTACK_CODE, Studio
from trackshake.experiments.survival import measure_survival
from trackshake.experiments.verdict import judge
from trackshake.experiments.workers import ThisProcess, Workers, complete, describe
from trackshake.models.embedder import Embedder
from trackshake.scoring.metrics import Counts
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
    models: ModelChoices | None = None  # needed by workers on other machines
    workers: Workers = field(default_factory=ThisProcess)
    review: Callable[[Audit, Shift, Results], None] | None = None  # may add to the fresh results

    def run(self, entrants: Sequence[Entrant], folder: Path) -> Results:
        shift = self.shift(entrants, folder)
        self.try_out(shift)
        announce(estimate([shift], folder), folder)
        with claimed(folder, experiment_of(shift)) as earlier:
            shift = replace(shift, entrants=[entrant.with_earlier_attacks(earlier) for entrant in entrants])
            results = self.measure(self.completed(shift), folder)
            if self.review:
                self.review(self, shift, results)
            if earlier:
                _keep_other_subjects(results, earlier)
            for row in results.rows:
                frames = frames_folder(row.subject, row.attack)
                row.frames = frames if (folder / frames).is_dir() else None
            results.notes = list(notes_on(results, self.footage))
            set_aside(folder, (HARDEN_FILE, PLOT_FILE), "A hardening does not describe a later run")
            results.write(folder)
        return results

    def try_out(self, shift: Shift) -> None:
        """Meet a broken frame, or a model or tracker that fails at once, before the folder is touched."""
        _decode([clip for clip in shift.clips if not shift.studio.has(clip, None)], self.progress)
        _try_perception(shift)

    def shift(self, entrants: Sequence[Entrant], folder: Path) -> Shift:
        """The pixel work, for the store of `folder`."""
        clips = choose_clips(self.footage, self.settings, self.optics, self.progress)
        studio = Studio.of(Store(folder), self.settings, self.workers.adopt(self.optics), self.surrogates)
        return Shift(studio, entrants, clips, self.models)

    def completed(self, shift: Shift) -> Shift:
        """The shift, calibrated, once its pixel work is in the store."""
        [shift], faults = complete([shift], self.workers, self.progress)
        for clip, fault in faults.items():
            raise InputError(f"{describe(clip, fault)}. The work on the other clips is kept") from fault
        return shift

    def measure(self, shift: Shift, folder: Path) -> Results:
        """Replay a calibrated shift, and write its tracks to `folder`."""
        tallies: dict[tuple[Subject, str], list[Tally]] = defaultdict(list)
        for done, clip in enumerate(shift.clips, 1):
            clean_runs: dict[Subject, Replay] = {}
            for setup in shift.setups:
                for subject, (played, counted) in play(setup, clip, clean_runs).items():
                    tallies[subject, setup.label].append(counted)
                    tracks = folder / tracks_folder(subject, setup.label) / clip.record.tracks_file
                    write_results(tracks, as_table(clip, played.tracks))
                if self.save_frames:
                    _save_frames(setup, clip, folder)
            self.progress("Tracking and scoring", done, len(shift.clips))
        results = self._results(shift, tallies)
        if self.tries_h264:
            measure_survival(results, shift.setups, list(shift.clips), self.progress)
        return results

    def _results(self, shift: Shift, tallies: dict[tuple[Subject, str], list[Tally]]) -> Results:
        clips, entrants = list(shift.clips), shift.entrants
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
        for row in rows:
            row.by_sequence = _by_sequence(clips, tallies[row.subject, row.attack])
        return Results(
            versions=library_versions(),
            # A file's name need not be valid text, but JSON must be.
            sources=[os.fsencode(source.path).decode(errors="replace") for source in self.footage.recordings],
            settings=self.settings,
            options=self.options,
            device=self.workers.devices or str(self.optics.device),
            detector=detector,
            embedder=embedder_record(self.optics.embedder),
            surrogates=[embedder_record(surrogate) for surrogate in self.surrogates],
            match_distance=shift.match_distance,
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


def library_versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in LIBRARIES}


def experiment_of(shift: Shift) -> str:
    """Rows can share a table only if they share this."""
    studio = shift.studio
    footage = [
        (str(clip.record), table_key(clip.truth), studio.optics.key(clip), studio.attacker.key(clip))
        for clip in shift.clips
    ]
    return key_of(ATTACK_CODE, studio.settings.model_dump(exclude={"frames", "split", "clips"}), footage)


def _by_sequence(clips: list[Clip], tallies: list[Tally]) -> dict[str, SequenceScore]:
    counts: dict[str, Counts] = defaultdict(Counts)
    for clip, tally in zip(clips, tallies, strict=True):
        counts[clip.recording.name] += tally.counts
    return {name: SequenceScore.model_validate(asdict(total.metrics())) for name, total in counts.items()}


def _decode(clips: list[Clip], progress: Progress) -> None:
    for done, clip in enumerate(clips, 1):
        for _ in clip.recording.frames(clip.numbers):
            pass
        progress("Checking frames", done, len(clips))


def _try_perception(shift: Shift) -> None:
    clip = shift.clips[0]
    for setup in shift.setups:
        if setup.attack is None and not setup.studio.has(clip, None):
            [image] = clip.recording.frames(clip.numbers[:1])
            seen = setup.studio.optics.perception(clip).observe(image, clip.numbers[0])
            for entrant in setup.entrants:
                entrant.recipe.make().update(seen.xyxy, seen.score, seen.feature, image, None)


def _keep_other_subjects(results: Results, earlier: Results) -> None:
    measured = {row.subject for row in results.rows}
    results.rows[:0] = [row for row in earlier.rows if row.subject not in measured]
    results.verdicts[:0] = [verdict for verdict in earlier.verdicts if verdict.subject not in measured]
    results.checks[:0] = [check for check in earlier.checks if check.subject not in measured]
    place = {row.tracker: index for index, row in enumerate(results.rows)}
    for listed in (results.rows, results.verdicts):
        listed.sort(key=lambda entry: (place[entry.tracker], entry.defence != UNDEFENDED))


def _save_frames(setup: Setup, clip: Clip, run_folder: Path) -> None:
    """The whole clip, before any defence, so that `track` can be run on the folder as it is."""
    if setup.attack is None:
        return
    folder = run_folder / frames_folder(setup.entrants[0].subject, setup.label)
    for number, image in zip(clip.numbers, setup.studio.frames(clip, setup.attack), strict=True):
        with replacing(folder / clip.recording.name / f"{number:06d}.png") as draft:
            draft.write_bytes(encode_png(image))
