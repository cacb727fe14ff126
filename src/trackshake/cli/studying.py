"""The command that runs studies."""

from pathlib import Path
from typing import Annotated, Any, cast

from typer import Argument, Option

import trackshake
from trackshake.cli import display, options
from trackshake.cli.options import ATTACK, FOOTAGE, MODEL, MODELS, TRACKER, class_names, frame_span, span
from trackshake.core.errors import InputError

NAMES = "attacks, detectors, budget, step2, convergence, gate, false-alarms, transfer"
MOST_LINES = 100  # a longer table is only written to its files


def _list(metavar: str, text: str, panel: str | None = None) -> Any:
    return Option(metavar=metavar, help=f"{text} Repeatable.", rich_help_panel=panel)


def study(
    name: Annotated[
        str, Argument(metavar="NAME|FILE.toml", help=f"{NAMES}; paper for all; or your own file.")
    ],
    data: Annotated[Path, Option(metavar="ROOT", help="A folder with labelled sequences anywhere below it.")],
    out: options.Out,
    tracker: Annotated[list[str] | None, _list("T", TRACKER)] = None,
    defence: options.Defences = None,
    attack: Annotated[list[str] | None, _list("A", options.ATTACK_NAME, ATTACK)] = None,
    eps: Annotated[list[int] | None, _list("N", options.EPS, ATTACK)] = None,
    solver: Annotated[list[str] | None, _list("fast|paper", options.SOLVER, ATTACK)] = None,
    window: Annotated[
        str | None,
        Option(metavar="FIRST-LAST", help="The attacked frames of each clip.", rich_help_panel=ATTACK),
    ] = None,
    detector: Annotated[list[str] | None, _list("M", MODEL, MODELS)] = None,
    detections: options.Detections = None,
    embedder: Annotated[list[str] | None, _list("M", MODEL, MODELS)] = None,
    surrogate: Annotated[list[str] | None, _list("M", "Perturb for this embedder instead.", MODELS)] = None,
    use: Annotated[
        list[str] | None,
        _list("M", "Settings for a model that the study lists: foveabox:weights=FILE.", MODELS),
    ] = None,
    classes: options.Classes = None,
    device: options.Device = "auto",
    models: options.Models = None,
    dataset: Annotated[list[str] | None, _list("NAME", "Only this data set, such as MOT17.", FOOTAGE)] = None,
    frames: options.Frames = None,
    split: Annotated[
        str | None,
        Option(
            metavar="val|train|all", help="Which half to use.", show_default="val", rich_help_panel=FOOTAGE
        ),
    ] = None,
    clips: Annotated[
        str | None,
        Option(
            metavar="N|all",
            help="How many clips of each data set.",
            show_default="all",
            rich_help_panel=FOOTAGE,
        ),
    ] = None,
    clip_length: Annotated[
        int | None, Option(metavar="N", help=options.CLIP_LENGTH, rich_help_panel=FOOTAGE)
    ] = None,
    seed: Annotated[
        list[int] | None, _list("N", "Attack again with each seed; tables give the mean.")
    ] = None,
    against: Annotated[
        list[str] | None,
        _list("FACTOR=VALUE", "Compare each row with this one, such as attack=fnf, not with the clean one."),
    ] = None,
    no_footage: options.NoFootage = False,
    ray: options.Ray = None,
    dry_run: options.DryRun = False,
) -> None:
    """Run an experiment of the BankTweak paper, or a grid of your own. Options override the study's file."""
    with display.progress_bars() as progress:
        result = trackshake.study(
            name,
            data=data,
            out=out,
            trackers=tracker,
            attacks=attack,
            defences=defence,
            detector=detector,
            detections=detections,
            embedder=embedder,
            surrogates=surrogate,
            use=use,
            classes=class_names(classes),
            datasets=dataset,
            frames=frame_span(frames),
            split=split,
            eps=eps,
            solver=solver,
            clips=cast(Any, clips),
            clip_length=clip_length,
            window=None if window is None else span("--window", window),
            seeds=seed,
            against=dict(text.partition("=")[::2] for text in against) if against else None,
            device=device,
            models=models,
            no_footage=no_footage,
            ray=ray,
            dry_run=dry_run,
            progress=progress,
        )
    if isinstance(result, trackshake.Estimate):
        print(result)
        return
    show_studies(result)
    if result.failed:
        raise InputError(f"the results are written, but without {'; '.join(result.failed)}")


def show_studies(result: trackshake.StudyResult) -> None:
    from trackshake.report.studies.summary import Summary

    for record in result.studies:
        summary = Summary.of(result.results, record)
        if not summary.rows:
            print(f"{summary.title}: this study did not run.", *summary.notes, "", sep="\n")
            continue
        table = summary.table
        if len(table.lines) <= MOST_LINES:
            display.show_table(summary.title, table.columns, table.lines, table.names)
        else:
            print(f"{summary.title}: {len(table.lines)} rows")
        print(*summary.findings, "", table.caption, *summary.notes, sep="\n")
        print(f"Tables and figure: {result.folder / record.folder}\n")
    print(f"Report: {result.report}")
