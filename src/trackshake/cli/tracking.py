"""The commands that need no attack: track, score and train."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import trackshake
from trackshake.cli import display, options
from trackshake.cli.options import SOURCE, TRACKER, class_names, frame_span


def track(
    tracker: Annotated[str, Option(metavar="T", help=TRACKER)],
    out: Annotated[Path, Option(metavar="FILE", help="MOT text; a folder for several sequences.")],
    source: Annotated[
        Path | None, Argument(metavar="SOURCE", help=f"{SOURCE} Optional with --detections.")
    ] = None,
    video: Annotated[
        Path | None, Option(metavar="FILE", help="Also write an MP4 with ids and trails.")
    ] = None,
    detector: options.Detector = None,
    detections: options.Detections = None,
    embedder: options.Embedder = None,
    classes: options.Classes = None,
    device: options.Device = "auto",
    models: options.Models = None,
    frames: options.Frames = None,
    split: options.Split = None,
) -> None:
    """Track a recording or its stored detections, and write MOT text."""
    with display.progress_bars() as progress:
        results = trackshake.track(
            source,
            tracker=tracker,
            out=out,
            video=video,
            detector=detector,
            detections=detections,
            embedder=embedder,
            classes=class_names(classes),
            frames=frame_span(frames),
            split=split,
            device=device,
            models=models,
            progress=progress,
        )
    for result in results:
        print(f"{result.name}: {result.ids} ids in {result.frames} frames, written to {result.path}")


def score(
    gt: Annotated[Path, Argument(metavar="GT", help="A MOT text file, a sequence or a folder of sequences.")],
    result: Annotated[
        Path,
        Argument(metavar="RESULT", help="A MOT text file, or a folder with one named after each sequence."),
    ],
    frames: options.Frames = None,
    split: options.Split = None,
    as_json: Annotated[bool, Option("--json", metavar="", help="Print one JSON object.")] = False,
) -> None:
    """Score tracks with HOTA, CLEAR and Identity, by TrackEval's rules."""
    scores = trackshake.score(gt, result, frames=frame_span(frames), split=split)
    if as_json:
        print(json.dumps(scores.as_dict()))
    else:
        display.show_scores(scores)


def train(
    sources: Annotated[list[Path], Argument(metavar="SOURCE", help="MOT sequences with ground truth.")],
    detector: Annotated[str, Option(metavar="M", help="faster-rcnn or foveabox, with optional settings.")],
    out: Annotated[Path, Option(metavar="FILE", help="The weights to write, a .safetensors file.")],
    steps: Annotated[
        int | None, Option(metavar="N", help="How long to train.", show_default="24 crops a frame")
    ] = None,
    batch_size: Annotated[int, Option(metavar="N", help="Crops a step.")] = 4,
    learning_rate: Annotated[float | None, Option(metavar="RATE", help="AdamW's highest rate.")] = None,
    seed: options.Seed = 0,
    device: options.Device = "auto",
    models: options.Models = None,
) -> None:
    """Fit a detector to the first halves of sequences. The same command resumes a stopped training."""
    with display.progress_bars() as progress:
        result = trackshake.train(
            sources,
            detector=detector,
            out=out,
            steps=steps,
            batch_size=batch_size,
            learning_rate=learning_rate,
            seed=seed,
            device=device,
            models=models,
            progress=progress,
        )
    display.show_training(result)
