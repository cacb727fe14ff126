"""Each command is one call of a public function."""

import json
from pathlib import Path
from typing import Annotated, Any, cast

from typer import Argument, Exit, Option, Typer

import trackshake
from trackshake.cli import display, options
from trackshake.cli.options import ATTACK, FOOTAGE, MODELS, class_names, frame_span, span

app = Typer(add_completion=False, pretty_exceptions_enable=False)

_SOURCE = "A video, a folder of frames, a MOTChallenge sequence or a folder of sequences."
_TRACKER = "A name with optional settings, such as deepsort:gate=off, or module:name."


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"trackshake {version('trackshake')}")
        raise Exit


@app.callback()
def trackshake_command(
    version: Annotated[bool, Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Measure how well a multi-object tracker keeps identities when a few frames are perturbed."""


@app.command()
def audit(
    sources: Annotated[list[Path], Argument(metavar="SOURCE...", help=_SOURCE)],
    out: Annotated[Path, Option(metavar="DIR", help="The run folder. Work that it holds is not done again.")],
    tracker: Annotated[
        list[str] | None,
        Option(metavar="T", help=f"{_TRACKER} Repeatable.", show_default="the six of the BankTweak paper"),
    ] = None,
    attack: Annotated[
        list[str] | None,
        Option(
            metavar="A",
            help="A name with optional settings. Repeatable.",
            show_default="banktweak and noise; for a named tracker, all that can reach it",
            rich_help_panel=ATTACK,
        ),
    ] = None,
    eps: Annotated[
        int, Option(metavar="N", help="The budget, in grey levels of 255.", rich_help_panel=ATTACK)
    ] = 4,
    solver: Annotated[
        str, Option(metavar="fast|paper", help="The solver's setting.", rich_help_panel=ATTACK)
    ] = "fast",
    window: Annotated[
        str, Option(metavar="FIRST-LAST", help="The attacked frames of each clip.", rich_help_panel=ATTACK)
    ] = "15-19",
    detector: options.Detector = None,
    detections: options.Detections = None,
    embedder: options.Embedder = None,
    surrogate: Annotated[
        list[str] | None,
        Option(
            metavar="M",
            help="Perturb for this embedder instead, to test transfer. Repeatable.",
            rich_help_panel=MODELS,
        ),
    ] = None,
    classes: options.Classes = None,
    device: options.Device = "auto",
    models: options.Models = None,
    gt: Annotated[
        Path | None,
        Option(metavar="FILE", help="Ground truth, if the source has no gt/gt.txt.", rich_help_panel=FOOTAGE),
    ] = None,
    frames: options.Frames = None,
    split: options.Split = None,
    clips: Annotated[
        str | None,
        Option(
            metavar="N|all",
            help="How many clips to sample.",
            show_default="all with ground truth, else 20",
            rich_help_panel=FOOTAGE,
        ),
    ] = None,
    clip_length: Annotated[int, Option(metavar="N", help="Frames a clip.", rich_help_panel=FOOTAGE)] = 30,
    seed: options.Seed = 0,
    save_frames: Annotated[
        bool, Option("--save-frames", help="Write the attacked clips as PNG files.")
    ] = False,
) -> None:
    """Attack clips of a recording, and measure how much identity each tracker loses."""
    with display.progress_bars() as progress:
        result = trackshake.audit(
            sources,
            out=out,
            trackers=tracker,
            attacks=attack,
            detector=detector,
            detections=detections,
            embedder=embedder,
            surrogates=surrogate,
            classes=class_names(classes),
            gt=gt,
            frames=frame_span(frames),
            split=split,
            eps=eps,
            solver=solver,
            clips=cast(Any, clips),
            clip_length=clip_length,
            window=span("--window", window),
            seed=seed,
            device=device,
            models=models,
            save_frames=save_frames,
            progress=progress,
        )
    display.show_audit(result)


@app.command()
def track(
    tracker: Annotated[str, Option(metavar="T", help=_TRACKER)],
    out: Annotated[Path, Option(metavar="FILE", help="MOT text; a folder for several sequences.")],
    source: Annotated[Path | None, Argument(metavar="[SOURCE]", help=_SOURCE)] = None,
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


@app.command()
def score(
    gt: Annotated[Path, Argument(metavar="GT", help="A MOT text file, a sequence or a folder of sequences.")],
    result: Annotated[
        Path, Argument(metavar="RESULT", help="A file, or a folder of files named after them.")
    ],
    frames: options.Frames = None,
    split: options.Split = None,
    as_json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Score tracks with HOTA, CLEAR and Identity, by TrackEval's rules."""
    scores = trackshake.score(gt, result, frames=frame_span(frames), split=split)
    if as_json:
        print(json.dumps(scores.as_dict()))
    else:
        display.show_scores(scores)


@app.command()
def train(
    sources: Annotated[list[Path], Argument(metavar="SOURCE...", help="MOT sequences with ground truth.")],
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


@app.command()
def report(folder: Annotated[Path, Argument(metavar="DIR", help="A run folder.")]) -> None:
    """Show a finished run, and write its report.html anew."""
    result = trackshake.open_run(folder)
    result.write_report()
    display.show_audit(result)


@app.command("list")
def list_parts() -> None:
    """Show the trackers, attacks, detectors and embedders that have a name."""
    display.show_parts(trackshake.list_parts())
