"""Time `score` beside TrackEval on the same files, reading included: within a process, and as a process.

python benchmarks/scoring.py ../shared/data/scores
"""

import argparse
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path

TRACKER = "deepocsort_exp1"


def with_trackshake(root: Path) -> list[float]:
    from trackshake.api.score import score

    result = score(root / "gt", root / "trackers" / TRACKER / "data")
    return [result.hota, result.mota, result.idf1]


def with_trackeval(root: Path) -> list[float]:
    """Only TrackEval's reading and metrics: no tables, files or plots."""
    with redirect_stdout(None):
        from trackeval import datasets, metrics

    names = sorted(path.name for path in (root / "gt").iterdir())
    dataset = datasets.MotChallenge2DBox(
        {
            "GT_FOLDER": str(root / "gt"),
            "TRACKERS_FOLDER": str(root / "trackers"),
            "SEQ_INFO": dict.fromkeys(names),
            "SKIP_SPLIT_FOL": True,
            "PRINT_CONFIG": False,
        }
    )
    sequences = {
        name: dataset.get_preprocessed_seq_data(dataset.get_raw_seq_data(TRACKER, name), "pedestrian")
        for name in names
    }
    combined = {}
    for family in (metrics.HOTA, metrics.CLEAR, metrics.Identity):
        metric = family({"PRINT_CONFIG": False})
        combined |= metric.combine_sequences({name: metric.eval_sequence(sequences[name]) for name in names})
    return [100 * combined["HOTA"].mean(), 100 * combined["MOTA"], 100 * combined["IDF1"]]


SCORERS = {"trackshake": with_trackshake, "trackeval": with_trackeval}


def best_seconds(jobs: list[Callable[[], object]], repeats: int) -> list[float]:
    """The jobs take turns, so that a busy moment slows them alike."""
    best = [float("inf")] * len(jobs)
    for _ in range(repeats):
        for index, job in enumerate(jobs):
            start = time.perf_counter()
            job()
            best[index] = min(best[index], time.perf_counter() - start)
    return best


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", type=Path, help=f"the folder that holds gt/ and trackers/{TRACKER}/data/")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--only", choices=SCORERS, help="score once with this, and time nothing")
    options = parser.parse_args()
    if options.only:
        SCORERS[options.only](options.root)
        return

    scores = [scorer(options.root) for scorer in SCORERS.values()]
    if any(abs(ours - theirs) > 1e-9 for ours, theirs in zip(*scores, strict=True)):
        sys.exit(f"HOTA, MOTA and IDF1 differ: {scores}")
    command = [sys.executable, __file__, options.root, "--only"]
    cases: dict[str, list[Callable[[], object]]] = {
        "in a process": [partial(scorer, options.root) for scorer in SCORERS.values()],
        "whole process": [partial(subprocess.check_call, [*command, name]) for name in SCORERS],
    }
    print(f"{'':14}{'trackshake':>12}{'TrackEval':>12}{'ratio':>8}")
    for case, jobs in cases.items():
        ours, theirs = best_seconds(jobs, options.repeats)
        print(f"{case:14}{ours:10.2f} s{theirs:10.2f} s{theirs / ours:7.1f}x")


if __name__ == "__main__":
    main()
