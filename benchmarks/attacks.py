"""Time every attack with the default models, and one frame and one gradient of each detector.

    python benchmarks/attacks.py MOT17/train/MOT17-02-FRCNN --detector detr:size=320x576 --detector ...

An attack's time is that of making its frames, and `adaptive` is made for `deepsort`.
"""

import tempfile
import timeit
from pathlib import Path

import torch
from common import footage_parser, machine, plan, print_table

from trackshake.attacks.registry import ATTACKS
from trackshake.experiments.lineup import line_up
from trackshake.models.catalog import DEFAULT_DETECTOR
from trackshake.models.detector import Detector


def seconds_of(detector: Detector, frame: torch.Tensor) -> list[float]:
    def gradient() -> None:
        leaf = frame.detach().requires_grad_()
        torch.autograd.grad(detector.candidates(leaf, rough=True).scores.sum(), leaf)[0].cpu()

    return [min(timeit.repeat(job, number=1, repeat=4)) for job in (lambda: detector.detect(frame), gradient)]


def main() -> None:
    parser = footage_parser(__doc__, clips=2)
    parser.add_argument("--detector", action="append", default=[DEFAULT_DETECTOR])
    options = parser.parse_args()
    audit = plan(options)
    with tempfile.TemporaryDirectory() as folder:
        shift = audit.shift(line_up(["deepsort"], list(ATTACKS), [], True), Path(folder))
        results = audit.measure(audit.completed(shift), Path(folder))
    print(f"{machine()}. Clips: {', '.join(map(str, results.clips))}\n")
    seconds = {row.attack: row.attack_seconds / max(1, row.clips_attacked) for row in results.rows[1:]}
    print_table(
        ("Attack", "Seconds an attacked clip", "Times `banktweak`"),
        ((name, f"{value:.1f}", f"{value / seconds['banktweak']:.1f}") for name, value in seconds.items()),
    )

    clip = shift.clips[0]
    frame = audit.optics.perception(clip).frame_of(next(clip.recording.frames(clip.numbers[:1])))
    times = {
        name: seconds_of(plan(options, detector=name).optics.detector, frame) for name in options.detector
    }
    print()
    print_table(
        ("Detector", "Detecting, ms", "With its gradient, ms", f"Times `{DEFAULT_DETECTOR}`"),
        (
            (name, f"{1000 * alone:.0f}", f"{1000 * both:.0f}", f"{both / times[DEFAULT_DETECTOR][1]:.1f}")
            for name, (alone, both) in times.items()
        ),
    )


if __name__ == "__main__":
    main()
