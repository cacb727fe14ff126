"""Time every command as a process and as its Python function, on a small input and a large one.

python benchmarks/commands.py ../shared/data
python benchmarks/commands.py ../shared/data 'track*' score

It needs Linux, and the first 30 frames of MOT17-02, -04 and -10 with their labels. One run gives both times:
the function's leaves out starting Python and importing torch. `track` on video and `audit-hour` have the
default models. The other cases time what lies around the networks, so they get stored detections, the
demo's embedder and two steps of BankTweak.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatch
from functools import partial
from pathlib import Path

import av
from common import machine, print_table
from workloads import CROWD, FPS, PIECE, Workloads

HOUR = 3600 * FPS
VERDICT_SECONDS, TRACK_RATIO = 600, 1.15

EMBEDDER = "--embedder", "demo-embedder"
STORED = "--detections", "gt/gt.txt", *EMBEDDER
ATTACK = "--attack", "banktweak:steps=2"
SHORT = "--clip-length", 10, "--window", "4-8", "--frames", "1-10"
HARDEN = "--tracker", "deepsort", "--vary", "gate=off", "--defence", "guard", "--finalists", 1, "--clips", 1


@dataclass(frozen=True)
class Case:
    name: str
    input: str
    arguments: Callable[[], list[object]]  # builds the input
    smaller: str | None = None  # the same case with fewer frames
    audit: str | None = None  # the case whose run folder it reads


def all_cases(made: Workloads, growth: int, hour_clips: int | None) -> list[Case]:
    def pair(name: str, frames: int, text: str, arguments: Callable[[int], list[object]]) -> Iterator[Case]:
        for suffix, count in (("", frames), ("-long", growth * frames)):
            said = text.format(frames=f"{count:,} frames", rows=f"{CROWD * count:,} rows")
            yield Case(name + suffix, said, partial(arguments, count), name if suffix else None)

    def track(video: Path, tracker: str, frames: int) -> list[object]:
        return ["track", video, "--tracker", tracker, "--frames", f"1-{frames}"]

    def train(frames: int) -> list[object]:
        detector = f"foveabox:backbone=resnet18,size=96x160,backbone_weights={made.backbone()}"
        steps = "--steps", max(1, frames // 10), "--batch-size", 1
        return ["train", made.street(frames), "--detector", detector, *steps]

    def study(frames: int) -> list[object]:
        grid = "--tracker", "deepsort-paper", "--split", "all", *ATTACK
        return ["study", "attacks", "--data", made.street(frames), *grid, *STORED]

    rows, street = f"{{rows}}, {CROWD} a frame", "{frames} of 480x270"
    sample = ["--clips", hour_clips] if hour_clips else []
    return [
        Case("help", "", lambda: ["--help"]),
        Case("list", "", lambda: ["list"]),
        *pair("score", 500, rows, lambda count: ["score", made.rows(count, 0), made.rows(count, 1)]),
        *pair(
            "track-rows",
            500,
            f"{rows}, bytetrack",
            lambda count: ["track", "--detections", made.rows(count, 1), "--tracker", "bytetrack"],
        ),
        *pair(
            "track-video",
            18,
            "{frames} of 1080p, bytetrack",
            lambda count: track(made.video(count), "bytetrack", count),
        ),
        Case(
            "track-features",
            "18 frames of 1080p, strongsort",
            lambda: track(made.video(18), "strongsort", 18),
        ),
        Case("track-4k", "18 frames of 4K, bytetrack", lambda: track(made.video_4k(), "bytetrack", 18)),
        *pair("audit", PIECE, street, lambda count: ["audit", made.street(count), *STORED, *ATTACK]),
        Case(
            "audit-4k",
            "10 frames of 4K video",
            lambda: ["audit", made.video_4k(), "--detections", made.people_4k(), *EMBEDDER, *ATTACK, *SHORT],
        ),
        Case(
            "audit-crowd",
            f"10 frames of {CROWD} people",
            lambda: ["audit", made.crowd(), *STORED, *ATTACK, *SHORT],
        ),
        Case("report", "the run of `audit`", lambda: ["report"], audit="audit"),
        Case("report-long", "the run of `audit-long`", lambda: ["report"], "report", "audit-long"),
        *pair("calibrate", PIECE, street, lambda count: ["calibrate", made.street(count), *STORED]),
        *pair("study", PIECE, street, study),
        *pair(
            "harden",
            2 * PIECE,
            f"{street}, 2 clips attacked",
            lambda count: ["harden", made.street(count), *STORED, *ATTACK, *HARDEN],
        ),
        *pair("train", PIECE, f"{street}, a step for every 10", train),
        Case("demo", "", lambda: ["demo"]),
        Case(
            "audit-hour",
            "an hour of 1080p video, " + (f"--clips {hour_clips}" if hour_clips else "default settings"),
            lambda: ["audit", made.video(HOUR), *sample],
        ),
    ]


class Bench:
    def __init__(self, cases: list[Case], folder: Path, growth: int) -> None:
        self.cases, self.folder, self.growth = {case.name: case for case in cases}, folder, growth
        self.notes: dict[str, dict[str, float]] = {}

    def measure(self, case: Case) -> dict[str, float]:
        if case.name not in self.notes:
            arguments = case.arguments()
            if case.audit:
                self.measure(self.cases[case.audit])
                arguments.append(self.folder / case.audit)
            elif arguments[0] not in ("--help", "list", "score", "calibrate"):
                suffix = {"track": ".txt", "train": ".safetensors"}.get(arguments[0], "")
                arguments += ["--out", self.folder / (case.name + suffix)]
            self.notes[case.name] = notes = self.run(arguments)
            if "networks" in notes:
                notes["decoding"] = decoding_seconds(arguments[1], int(arguments[5].removeprefix("1-")))
        return self.notes[case.name]

    def run(self, arguments: list[object]) -> dict[str, float]:
        notes = self.folder / "notes.json"
        command = [sys.executable, Path(__file__).with_name("timed.py"), notes, *map(str, arguments)]
        start = time.perf_counter()
        done = subprocess.run(command, capture_output=True, text=True)
        seconds = time.perf_counter() - start
        if done.returncode:
            sys.exit(f"trackshake {' '.join(command[3:])} failed:\n{done.stderr}")
        return json.loads(notes.read_text()) | {"process": seconds}

    def row(self, case: Case) -> list[str]:
        notes = self.measure(case)
        function = f"{notes['function']:.2f} s" if "function" in notes else ""
        figures = f"{notes['process']:.2f} s", function, f"{notes['peak'] / 1e6:,.0f} MB"
        return [f"`{case.name}`", case.input, *figures, "; ".join(self.ratios(case, notes))]

    def ratios(self, case: Case, notes: dict[str, float]) -> Iterator[str]:
        if not notes["torch"]:
            yield "no torch"
        if "networks" in notes:
            ratio = notes["frames"] / (notes["decoding"] + notes["networks"])
            yield f"{ratio:.2f}x decoding and networks (target {TRACK_RATIO})"
        if case.input.endswith("default settings"):
            yield f"{notes['process'] / VERDICT_SECONDS:.2f}x {VERDICT_SECONDS // 60} minutes (target 1)"
        if smaller := self.notes.get(case.smaller):
            slower, larger = (notes[name] / smaller[name] for name in ("function", "peak"))
            yield f"{self.growth}x the frames: {slower:.1f}x the time, {larger:.2f}x the memory"


def decoding_seconds(video: Path, frames: int) -> float:
    """PyAV alone, to RGB. As in `track`, the clock starts after the first frame."""
    with av.open(video) as file:
        file.streams.video[0].codec_context.thread_type = "AUTO"
        converter, ends = av.video.reformatter.VideoReformatter(), []
        for _, picture in zip(range(frames), file.decode(video=0), strict=False):
            converter.reformat(picture, format="rgb24").to_ndarray()
            ends.append(time.perf_counter())
    return ends[-1] - ends[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="a folder with MOT17 sequences below it")
    parser.add_argument("cases", nargs="*", default=["*"], help="names, or patterns such as 'audit*'")
    parser.add_argument("--skip", action="append", default=[], help="leave these cases out; repeatable")
    parser.add_argument("--growth", type=int, default=10, help="how many times longer a long input is")
    parser.add_argument("--hour-clips", type=int, help="audit this many clips of the hour, not the default")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="trackshake-") as scratch:
        made = Workloads(options.data, Path(scratch, "inputs"))
        made.folder.mkdir()
        bench = Bench(all_cases(made, options.growth, options.hour_clips), Path(scratch), options.growth)
        for pattern in (*options.cases, *options.skip):
            if not any(fnmatch(name, pattern) for name in bench.cases):
                parser.error(f"no case is named {pattern}. Choose from: {', '.join(bench.cases)}")
        chosen = [
            case
            for name, case in bench.cases.items()
            if any(map(partial(fnmatch, name), options.cases))
            and not any(map(partial(fnmatch, name), options.skip))
        ]
        # Numba compiles the tracker once per installation, which no case should pay for.
        warm_up = "--tracker", "bytetrack", "--out", made.folder / "warm-up.txt"
        bench.run(["track", "--detections", made.rows(3, 0), *warm_up])
        print(machine(), end="\n\n")
        print_table(["Case", "Input", "Process", "Function", "Peak memory", "Ratios"], map(bench.row, chosen))


if __name__ == "__main__":
    main()
