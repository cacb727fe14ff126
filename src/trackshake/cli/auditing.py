"""The commands that make and show an audit."""

import sys
from typing import Annotated, Any, cast

from typer import Exit, Option

import trackshake
from trackshake.cli import display, options
from trackshake.cli.options import ATTACK, MODELS, class_names, frame_span, span

LIMIT_MISSED = 1


def audit(
    sources: options.Sources,
    out: options.Out,
    tracker: options.Trackers = None,
    defence: options.Defences = None,
    check_defence: Annotated[
        bool,
        Option(
            "--check-defence",
            metavar="",
            help="Test each defence for masked gradients, with about ten more attacks.",
        ),
    ] = False,
    attack: Annotated[
        list[str] | None,
        Option(
            metavar="A",
            help=f"{options.ATTACK_NAME} Repeatable.",
            show_default="banktweak and noise; for a named tracker, all that can reach it",
            rich_help_panel=ATTACK,
        ),
    ] = None,
    eps: options.Eps = 4,
    solver: options.Solver = "fast",
    window: options.Window = "15-19",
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
    gt: options.Truth = None,
    frames: options.Frames = None,
    split: options.Split = None,
    clips: options.Clips = None,
    clip_length: options.ClipLength = 30,
    seed: options.Seed = 0,
    save_frames: Annotated[
        bool, Option("--save-frames", metavar="", help="Write the attacked clips as PNG files.")
    ] = False,
    no_footage: options.NoFootage = False,
    ray: options.Ray = None,
    dry_run: options.DryRun = False,
    fail_under: Annotated[
        float | None,
        Option(
            metavar="IDF1",
            callback=options.percentage,
            help="Exit with status 1 if a worst-case IDF1 is lower, or the audit is inconclusive.",
        ),
    ] = None,
) -> None:
    """Attack clips of a recording, and measure how much identity each tracker loses."""
    with display.progress_bars() as progress:
        result = trackshake.audit(
            sources,
            out=out,
            trackers=tracker,
            attacks=attack,
            defences=defence,
            check_defence=check_defence,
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
            no_footage=no_footage,
            ray=ray,
            dry_run=dry_run,
            progress=progress,
        )
    if isinstance(result, trackshake.Estimate):
        print(result)
        return
    display.show_audit(result)
    if fail_under is not None and (failures := result.failures(fail_under)):
        print(*(f"Failed: {failure}" for failure in failures), sep="\n", file=sys.stderr)
        raise Exit(LIMIT_MISSED)
