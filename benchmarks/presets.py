"""Score and time every preset on stored YOLOX-X detections.

    python benchmarks/presets.py MOT17/train

Where frames are used, the rate is that of `update` alone, with features and camera warps made beforehand.
"""

import argparse
import tempfile
import time
from pathlib import Path

import torch
from common import print_table

import trackshake
from trackshake.core.arrays import BoxTable, Observation
from trackshake.experiments.detections import StoredDetections
from trackshake.models.catalog import DEFAULT_EMBEDDER
from trackshake.models.loading import Loader
from trackshake.models.perception import Perception
from trackshake.scoring.metrics import Counts, count_sequence
from trackshake.sources.boxes import read_ground_truth
from trackshake.sources.discover import open_recordings
from trackshake.tracking.camera import CameraMotion
from trackshake.tracking.presets import PRESETS

DETECTIONS = Path("det/det_yolox_x.txt")
WITH_FRAMES = {"MOT17-09-FRCNN": range(264, 504), "MOT17-11-FRCNN": range(452, 632)}
COLUMNS = ("Preset", "HOTA", "IDF1", "MOTA", "Frames a second")


def on_halves(root: Path, name: str) -> tuple[str, ...]:
    tracker = f"{name}:camera=off"
    with tempfile.TemporaryDirectory() as out:
        for _ in range(2):  # the first loads the kernels
            start = time.perf_counter()
            runs = trackshake.track(root, tracker=tracker, detections=DETECTIONS, split="val", out=out)
            rate = sum(run.frames for run in runs) / (time.perf_counter() - start)
        scores = trackshake.score(root, out, split="val")
    return name, f"{scores.hota:.1f}", f"{scores.idf1:.1f}", f"{scores.mota:.1f}", f"{rate:,.0f}"


def perceived(sequence: Path, numbers: range) -> list[tuple[int, Observation, dict]]:
    [recording], cpu = open_recordings([sequence]), torch.device("cpu")
    boxes = StoredDetections.read(DETECTIONS, sequence).between(numbers[0], numbers[-1])
    perception = Perception(boxes, Loader(cpu).embedder(DEFAULT_EMBEDDER), cpu)
    cameras = [CameraMotion("ecc"), CameraMotion("flow")]
    return [
        (number, perception.observe(image, number), {camera.method: camera.warp(image) for camera in cameras})
        for number, image in zip(numbers, recording.frames(numbers), strict=True)
    ]


def on_frames(runs: dict[Path, list[tuple[int, Observation, dict]]], name: str) -> tuple[str, ...]:
    counts, seconds, camera = Counts(), 0.0, PRESETS[name].camera
    for sequence, steps in runs.items():
        tracker, start = trackshake.make_tracker(name), time.perf_counter()
        tracks = [
            (number, tracker.update(seen.xyxy, seen.score, seen.feature, warp=warps.get(camera)))
            for number, seen, warps in steps
        ]
        seconds += time.perf_counter() - start
        truth = read_ground_truth(sequence / "gt/gt.txt").between(steps[0][0], steps[-1][0])
        counts += count_sequence(truth, BoxTable.from_tracks(tracks))
    scores, rate = counts.metrics(), sum(map(len, runs.values())) / seconds
    return name, f"{scores.hota:.1f}", f"{scores.idf1:.1f}", f"{scores.mota:.1f}", f"{rate:,.0f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("root", type=Path)
    root = parser.parse_args().root
    print("All validation halves, camera=off. The rate includes reading and writing the files.\n")
    print_table(
        COLUMNS, (on_halves(root, name) for name, preset in PRESETS.items() if not preset.bank.budget)
    )
    runs = {root / name: perceived(root / name, numbers) for name, numbers in WITH_FRAMES.items()}
    print("\nMOT17-09 264-503 and MOT17-11 452-631.\n")
    print_table(COLUMNS, (on_frames(runs, name) for name in PRESETS))


if __name__ == "__main__":
    main()
