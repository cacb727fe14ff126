"""What the guard costs on clean frames, how well its alarm works, and its time, from finished audits.

    python benchmarks/guard.py RUN... --plot alarms.svg

Each RUN is an audit of labelled sequences that includes `banktweak`; its sources must still be in place.
Neighbouring clips are joined into unbroken runs, which are also replayed at every fourth frame.
"""

import argparse
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from common import print_table
from matplotlib.figure import Figure
from scipy.stats import chi2

import trackshake
from trackshake.core.arrays import BoxTable, Observation
from trackshake.defences.calibration import screenings
from trackshake.defences.guard import GuardSettings
from trackshake.experiments.results import Results
from trackshake.experiments.takes import Take
from trackshake.scoring.metrics import Counts, count_sequence, is_mot20
from trackshake.sources.boxes import read_ground_truth

TRACKERS = ("deepsort-paper", "strongsort-paper", "motdt-paper")
LEVELS = (0.5, 1, 2, 3, 4, 5, 6, 8)
FRAMES_AN_HOUR = 30 * 3600
PEOPLE = 10


@dataclass(frozen=True)
class Run:
    sequence: Path
    numbers: Sequence[int]
    seen: Sequence[Observation]


def takes(folder: Path, attack: str) -> Iterator[Run]:
    results = Results.read(folder)
    row = next(row for row in results.rows if row.attack == attack and row.defence == "none")
    sequences = {Path(source).name: Path(source) for source in results.sources}
    for clip, score in zip(results.clips, row.clips, strict=True):
        take = Take.read(folder / score.take)
        yield Run(sequences[clip.sequence], take.numbers, take.observations)


def joined(clips: list[Run]) -> list[Run]:
    runs = clips[:1]
    for clip in clips[1:]:
        last = runs[-1]
        if (clip.sequence, clip.numbers[0]) == (last.sequence, last.numbers[-1] + 1):
            runs[-1] = Run(clip.sequence, [*last.numbers, *clip.numbers], [*last.seen, *clip.seen])
        else:
            runs.append(clip)
    return runs


def clean_cost(name: str, runs: list[Run]) -> float:
    scores = []
    for make in (trackshake.make_tracker, trackshake.guard):
        counts = Counts()
        for run in runs:
            tracker, truth = make(name), read_ground_truth(run.sequence / "gt/gt.txt")
            tracks = [tracker.update(seen.xyxy, seen.score, seen.feature) for seen in run.seen]
            table = BoxTable.from_tracks(zip(run.numbers, tracks, strict=True))
            truth = truth[np.isin(truth.frame, run.numbers)]
            counts += count_sequence(truth, table, mot20=is_mot20(run.sequence.name))
        scores.append(counts.metrics().idf1)
    return scores[0] - scores[1]


def peaks(run: Run) -> np.ndarray:
    """The greatest strength in each frame."""
    return np.array([found.strength.max(initial=0) for found in screenings(run.seen, GuardSettings())])


def false_alarms(clean: list[np.ndarray], level: float) -> int:
    """Frames in a row count as one."""
    return sum(int((np.diff(np.r_[0, run >= level]) == 1).sum()) for run in clean)


def guard_milliseconds(runs: list[Run]) -> float:
    class Idle:
        def update(self, *_: object) -> trackshake.Tracks:
            return trackshake.Tracks(np.empty((0, 4)), np.empty(0, np.int64), np.empty(0, np.int64))

    frames = [seen[:PEOPLE] for run in runs for seen in run.seen if len(seen) >= PEOPLE]
    best = np.inf
    for _ in range(5):
        guard, start = GuardSettings(score=0).wrap_tracker(Idle()), time.perf_counter()
        for seen in frames:
            guard.update(seen.xyxy, seen.score, seen.feature)
        best = min(best, time.perf_counter() - start)
    return 1000 * best / len(frames)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("runs", nargs="+", type=Path)
    parser.add_argument("--plot", type=Path)
    options = parser.parse_args()
    figure = Figure((6, 3.6), layout="constrained")
    axes = figure.subplots()
    for folder in options.runs:
        clips = list(takes(folder, "none"))
        runs = joined(clips)
        sparse = [Run(run.sequence, run.numbers[at::4], run.seen[at::4]) for run in runs for at in range(4)]
        cases = {"clips": clips, "unbroken runs": runs, "every fourth frame": sparse}
        print(f"\n{folder.name}: {guard_milliseconds(runs):.3f} ms a frame for {PEOPLE} people\n")
        print_table(
            ("IDF1 lost on clean frames", *TRACKERS),
            (
                (case, *(f"{clean_cost(name, some):z.1f}" for name in TRACKERS))
                for case, some in cases.items()
            ),
        )
        clean, attacked = (
            list(map(peaks, runs)),
            np.array([peaks(run).max() for run in takes(folder, "banktweak")]),
        )
        frames, rows = sum(map(len, clean)), []
        for level in LEVELS:
            count = false_alarms(clean, level)
            most = chi2.ppf(0.95, 2 * count + 2) / 2  # of a Poisson count
            caught = f"{(attacked >= level).sum()} of {len(attacked)}"
            rows.append((level, caught, count, f"{most / frames * FRAMES_AN_HOUR:.0f}"))
        print()
        print_table(("alarm", "Clips caught", f"False alarms in {frames} frames", "An hour, at most"), rows)
        levels = np.linspace(0.25, max(attacked.max(), 10), 200)
        caught_share = [100 * (attacked >= level).mean() for level in levels]
        axes.plot(
            [1000 * false_alarms(clean, level) / frames for level in levels], caught_share, label=folder.name
        )
    if options.plot:
        axes.set(xlabel="False alarms in 1,000 clean frames", ylabel="Attacked clips with an alarm, %")
        axes.legend()
        figure.savefig(options.plot, metadata={"Date": None} if options.plot.suffix == ".svg" else None)


if __name__ == "__main__":
    main()
