"""Time one BankTweak attack on some clips, and then 100 tracker settings on what it stored.

    python benchmarks/replay.py MOT17/train/MOT17-09-FRCNN MOT17/train/MOT17-11-FRCNN --split val

The attack's time is that of making its frames alone, without decoding or perceiving them. The replay's
covers the clean and the attacked clips: reading the store, tracking, scoring and writing the tracks.
The exit status is 1 if the replay takes longer.
"""

import argparse
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from trackshake.core.protocols import no_progress
from trackshake.experiments.audit import Audit
from trackshake.experiments.footage import cut_footage
from trackshake.experiments.lineup import line_up
from trackshake.experiments.models import ModelChoices
from trackshake.experiments.optics import Optics
from trackshake.experiments.settings import AuditSettings
from trackshake.experiments.shifts import chores_left
from trackshake.experiments.studies.design import expanded

SETTINGS = expanded(
    "{deepsort,strongsort,strongsort-paper,motdt}:camera=off,"
    "gate={1,5,20,100,off},appearance={0.1,0.15,0.2,0.3,0.45}"
)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("sources", nargs="+", type=Path)
    parser.add_argument("--detector")
    parser.add_argument("--embedder")
    parser.add_argument("--split")
    parser.add_argument("--clips")
    parser.add_argument("--device", default="auto")
    arguments = parser.parse_args()

    settings = AuditSettings.read("replay", {"split": arguments.split, "clips": arguments.clips})
    models = ModelChoices(arguments.detector, None, arguments.embedder, (), arguments.device, None)
    optics = Optics(models.loaded_detector, models.loaded_embedder, models.loader.device)
    footage = cut_footage(arguments.sources, settings, None, None)
    audit = Audit(footage, settings, optics, [], save_frames=False, progress=no_progress, tries_h264=False)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        shift = audit.shift(line_up(["deepsort"], ["banktweak"], [], True), folder)
        for chore in chores_left([shift]):
            chore.do()
        attack = audit.measure(shift, folder).rows[-1].attack_seconds  # this also loads the trackers' kernels

        start = time.perf_counter()
        results = audit.measure(replace(shift, entrants=line_up(SETTINGS, ["banktweak"], [], True)), folder)
        replay = time.perf_counter() - start

    losses = [results.loss(row) for row in results.rows if row.attack == "banktweak"]
    print(f"Attacking {len(shift.clips)} clips once, on {optics.device}: {attack:.1f} s")
    print(f"Replaying and scoring {len(losses)} settings: {replay:.1f} s ({replay / attack:.2f} times that)")
    print(f"They lose from {min(losses):z.1f} to {max(losses):z.1f} IDF1 points.")
    return int(replay >= attack)


if __name__ == "__main__":
    sys.exit(main())
