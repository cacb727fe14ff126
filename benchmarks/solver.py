"""Time BankTweak's fast solver beside the paper's recipe, on tuned networks and in plain PyTorch.

    python benchmarks/solver.py MOT17/train/MOT17-09-FRCNN MOT17/train/MOT17-11-FRCNN --split val

Plain means float32, no folded batch norms and the default memory layout. All three take gradients on
batched crops alone, and use the same detector at the same input size. Only the making of frames is timed.
"""

import cProfile
import pstats
import resource
import tempfile
from dataclasses import replace
from pathlib import Path

from common import footage_parser, machine, plan, print_table

from trackshake.experiments.lineup import line_up
from trackshake.experiments.results import Row

RECIPES = {"fast": ("fast", True), "paper, tuned networks": ("paper", True), "paper, plain": ("paper", False)}
# Whose time, with all that they call, is the networks' arithmetic.
NETWORKS = {
    "detector": "yolox_network.py",
    "embedder, forwards": "osnet.py",
    "embedder, backwards": "graph.py",
}


def main() -> None:
    options = footage_parser(__doc__, clips=4).parse_args()
    entrants, rows = line_up(["deepsort-paper"], ["banktweak"], [], True), dict[str, tuple[Row, float]]()
    clips = None
    for name, (solver, tune) in RECIPES.items():
        audit = plan(options, solver=solver, tune=tune)
        with tempfile.TemporaryDirectory() as folder:
            shift = audit.shift(entrants, Path(folder))
            clips = clips or shift.clips
            results = audit.measure(audit.completed(replace(shift, clips=clips)), Path(folder))
        rows[name] = results.rows[-1], results.loss(results.rows[-1])
        if solver == "fast":
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20

    fastest = rows["fast"][0].attack_seconds
    print(f"{machine()}. Clips: {', '.join(map(str, results.clips))}\n")
    print_table(
        ("Recipe", "Seconds a clip", "Times `fast`", "Pairs swapped", "IDF1 lost"),
        (
            (
                name,
                f"{row.attack_seconds / len(row.clips):.1f}",
                f"{row.attack_seconds / fastest:.1f}",
                f"{row.swapped} of {row.pairs}",
                f"{loss:.1f}",
            )
            for name, (row, loss) in rows.items()
        ),
    )
    print(f"\nPeak memory with `fast`: {peak:.2f} GB. Where its time goes, on the first clip:\n")
    audit = plan(options)
    with tempfile.TemporaryDirectory() as folder:
        shift = replace(audit.shift(entrants, Path(folder)), clips=clips[:1])
        audit.completed(shift.unattacked())
        studio, attack = shift.setups[-1].studio, shift.setups[-1].attack
        with cProfile.Profile() as profile:
            next(studio.frames(clips[0], attack))  # makes the perturbation, without perceiving it
    print_table(("Part", "Share"), _shares(pstats.Stats(profile)))


def _shares(stats: pstats.Stats) -> list[tuple[str, str]]:
    def longest(file: str) -> float:
        return max(entry[3] for (path, _, _), entry in stats.stats.items() if Path(path).name == file)

    whole = longest("banktweak.py")
    shares = {part: longest(file) / whole for part, file in NETWORKS.items()}
    shares["crops, resizing, steps and Python"] = 1 - sum(shares.values())
    return [(part, f"{share:.0%}") for part, share in shares.items()]


if __name__ == "__main__":
    main()
