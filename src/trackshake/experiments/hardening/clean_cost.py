"""IDF1 on long clean runs, where a tracker that never finds anyone again pays for it."""

from collections.abc import Sequence
from dataclasses import replace

from trackshake.core.arrays import BoxTable, Tracks
from trackshake.experiments.bench import Bench
from trackshake.experiments.footage import Clip
from trackshake.experiments.lineup import Entrant
from trackshake.experiments.replay import replay
from trackshake.experiments.results import Subject
from trackshake.experiments.setups import Setup
from trackshake.scoring.metrics import Counts, count_sequence, is_mot20


def long_idf1(bench: Bench, entrants: Sequence[Entrant], runs: list[list[Clip]]) -> dict[Subject, float]:
    """Without labels, the first entrant is the reference."""
    unattacked = [replace(entrant, attacks=()) for entrant in entrants]
    setups = bench.fill(unattacked, [clip for run in runs for clip in run]).setups
    counts = {entrant.subject: Counts() for entrant in entrants}
    for run in runs:
        tracks = {subject: table for setup in setups for subject, table in _tracked(setup, run).items()}
        labels = [clip.truth for clip in run if clip.truth is not None]
        truth = BoxTable.joined(labels) if labels else tracks[entrants[0].subject]
        for subject, table in tracks.items():
            counts[subject] += count_sequence(truth, table, mot20=is_mot20(run[0].recording.name))
    return {subject: total.metrics().idf1 for subject, total in counts.items()}


def _tracked(setup: Setup, run: list[Clip]) -> dict[Subject, BoxTable]:
    recipes = [entrant.recipe for entrant in setup.entrants]
    trackers = [recipe.make() for recipe in recipes]
    steps: list[list[tuple[int, Tracks]]] = [[] for _ in recipes]
    for clip in run:
        replays = replay(setup.studio, clip, None, setup.studio.take(clip, None), recipes, trackers)
        for numbered, played in zip(steps, replays, strict=True):
            numbered += zip(clip.numbers, played.tracks, strict=True)
    return {
        entrant.subject: BoxTable.from_tracks(numbered)
        for entrant, numbered in zip(setup.entrants, steps, strict=True)
    }
