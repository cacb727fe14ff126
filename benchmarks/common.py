"""What the benchmarks on pixels share."""

import argparse
import os
import platform
from collections.abc import Iterable, Sequence
from pathlib import Path

import torch

from trackshake.core.protocols import no_progress
from trackshake.experiments.audit import Audit
from trackshake.experiments.footage import cut_footage
from trackshake.experiments.optics import Optics
from trackshake.experiments.settings import AuditSettings
from trackshake.models.catalog import DEFAULT_DETECTOR, DEFAULT_EMBEDDER
from trackshake.models.loading import Loader
from trackshake.models.tuning import choose_device


def footage_parser(description: str | None, clips: int | str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sources", nargs="+", type=Path)
    parser.add_argument("--split")
    parser.add_argument("--clips", default=clips)
    parser.add_argument("--device", default="auto")
    return parser


def plan(
    options: argparse.Namespace, *, solver: str = "fast", tune: bool = True, detector: str = DEFAULT_DETECTOR
) -> Audit:
    settings = AuditSettings.read(
        "benchmark", {"split": options.split, "clips": options.clips, "solver": solver}
    )
    loader = Loader(choose_device(options.device), tune=tune)
    optics = Optics(loader.detector(detector), loader.embedder(DEFAULT_EMBEDDER), loader.device)
    footage = cut_footage(options.sources, settings, None, None)
    return Audit(footage, settings, optics, [], save_frames=False, progress=no_progress, tries_h264=False)


def machine() -> str:
    threads = f"{torch.get_num_threads()} of {os.cpu_count()} threads"
    return f"{platform.machine()}, torch {torch.__version__} on {threads}"


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for row in (columns, ["---"] * len(columns)):
        print("|", " | ".join(row), "|")
    for cells in rows:
        print("|", " | ".join(map(str, cells)), "|", flush=True)
