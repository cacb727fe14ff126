"""The commands that make a tracker hold."""

from typing import Annotated

from typer import Option

import trackshake
from trackshake.cli import display, options
from trackshake.cli.options import ATTACK, TRACKER, class_names, frame_span, span
from trackshake.core.errors import InputError


def harden(
    sources: options.Sources,
    tracker: Annotated[str, Option(metavar="T", help=TRACKER)],
    out: options.Out,
    max_cost: Annotated[
        float, Option(metavar="POINTS", help="The IDF1 that may be lost on long clean runs.")
    ] = 1.0,
    vary: Annotated[
        list[str] | None,
        Option(
            metavar="NAME=A,B",
            help="Values to try for a setting of the tracker. Repeatable.",
            show_default="its usual thresholds",
        ),
    ] = None,
    defence: Annotated[
        list[str] | None,
        Option(
            metavar="D",
            help="A defence to try, with optional settings. Repeatable.",
            show_default="guard at three limits, jitter and jpeg",
        ),
    ] = None,
    finalists: Annotated[
        int, Option(metavar="N", help="How many of the best candidates meet the adaptive attack.")
    ] = 3,
    attack: Annotated[
        list[str] | None,
        Option(
            metavar="A",
            help="What to try besides adaptive. Repeatable.",
            show_default="banktweak; hijack for a tracker without features",
            rich_help_panel=ATTACK,
        ),
    ] = None,
    eps: options.Eps = 4,
    solver: options.Solver = "fast",
    window: options.Window = "15-19",
    detector: options.Detector = None,
    detections: options.Detections = None,
    embedder: options.Embedder = None,
    classes: options.Classes = None,
    device: options.Device = "auto",
    models: options.Models = None,
    gt: options.Truth = None,
    frames: options.Frames = None,
    split: options.Split = None,
    clips: options.Clips = None,
    clip_length: options.ClipLength = 30,
    seed: options.Seed = 0,
    no_footage: options.NoFootage = False,
    ray: options.Ray = None,
) -> None:
    """Find the tracker's settings and the defence with the best worst case, and test them on other clips."""
    from trackshake.report.hardening import COLUMNS, sentences, table

    with display.progress_bars() as progress:
        result = trackshake.harden(
            sources,
            tracker=tracker,
            out=out,
            max_cost=max_cost,
            vary=dict(map(_values, vary or ())),
            defences=defence,
            attacks=attack,
            finalists=finalists,
            detector=detector,
            detections=detections,
            embedder=embedder,
            classes=class_names(classes),
            gt=gt,
            frames=frame_span(frames),
            split=split,
            eps=eps,
            solver=solver,
            clips=clips,
            clip_length=clip_length,
            window=span("--window", window),
            seed=seed,
            device=device,
            models=models,
            no_footage=no_footage,
            ray=ray,
            progress=progress,
        )
    display.show_table(None, COLUMNS, table(result.hardening), names=1)
    print(*sentences(result.hardening), f"Plot: {result.plot}", f"Report: {result.audit.report}", sep="\n")


def calibrate(
    sources: options.Sources,
    detector: options.Detector = None,
    detections: options.Detections = None,
    embedder: options.Embedder = None,
    classes: options.Classes = None,
    device: options.Device = "auto",
    models: options.Models = None,
    frames: options.Frames = None,
    split: options.Split = None,
    clips: options.Clips = None,
) -> None:
    """Fit the guard's limit and alarm level to clean footage, and print them as a --defence."""
    with display.progress_bars() as progress:
        settings = trackshake.calibrate_guard(
            sources,
            detector=detector,
            detections=detections,
            embedder=embedder,
            classes=class_names(classes),
            frames=frame_span(frames),
            split=split,
            clips=clips,
            device=device,
            models=models,
            progress=progress,
        )
    print("guard:" + ",".join(f"{name}={value:g}" for name, value in settings.items()))


def _values(text: str) -> tuple[str, list[str]]:
    name, _, values = text.partition("=")
    if not values.strip():
        raise InputError(f"--vary takes NAME=A,B, such as gate=1,2, not {text!r}")
    return name.strip(), [value.strip() for value in values.split(",")]
