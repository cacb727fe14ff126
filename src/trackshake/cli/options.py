"""Options that several commands share."""

import re
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from trackshake.core.errors import InputError

MODELS, FOOTAGE, ATTACK = "Models", "Footage", "Attack"
SOURCE = "A video, a folder of frames, a MOTChallenge sequence or a folder of sequences."
TRACKER = "A name from `trackshake list`, with optional settings as in deepsort:gate=off, or module:name."
MODEL = "A name from `trackshake list`, name:weights=FILE or module:name."
ATTACK_NAME = "A name from `trackshake list`, with optional settings as in fnf:cap=3."
EPS = "The budget: the most that a pixel's value may change, of 255."
SOLVER = "fast stops early; paper takes all the published steps."
CLIP_LENGTH = "The length of each clip, in frames."

Sources = Annotated[list[Path], Argument(metavar="SOURCE", help=SOURCE)]
Out = Annotated[Path, Option(metavar="DIR", help="The run folder. Work that it holds is not done again.")]
Trackers = Annotated[
    list[str] | None,
    Option(
        metavar="T",
        help=f"{TRACKER} Repeatable.",
        show_default="deepsort, strongsort, motdt and their -paper presets",
    ),
]
Defences = Annotated[
    list[str] | None,
    Option(metavar="D", help="guard, jitter, jpeg or module:name, with optional settings. Repeatable."),
]
Eps = Annotated[int, Option(metavar="N", help=EPS, rich_help_panel=ATTACK)]
Solver = Annotated[str, Option(metavar="fast|paper", help=SOLVER, rich_help_panel=ATTACK)]
Window = Annotated[
    str, Option(metavar="FIRST-LAST", help="The attacked frames of each clip.", rich_help_panel=ATTACK)
]
Detector = Annotated[
    str | None,
    Option(
        metavar="M",
        help=MODEL,
        show_default="yolox-nano",
        rich_help_panel=MODELS,
    ),
]
Detections = Annotated[
    Path | None,
    Option(
        metavar="FILE",
        help="MOT text or .npz, in place of a detector. The path is also tried inside each sequence.",
        rich_help_panel=MODELS,
    ),
]
Embedder = Annotated[
    str | None,
    Option(
        metavar="M",
        help=MODEL,
        show_default="osnet-x0.25",
        rich_help_panel=MODELS,
    ),
]
Classes = Annotated[
    str | None,
    Option(
        metavar="NAMES",
        help="What to detect, such as car,bus,truck.",
        show_default="person",
        rich_help_panel=MODELS,
    ),
]
Device = Annotated[str, Option(metavar="NAME", help="auto, cpu, cuda or cuda:N.", rich_help_panel=MODELS)]
Models = Annotated[
    Path | None,
    Option(
        metavar="DIR",
        help="Where to look for weights first.",
        show_default="$TRACKSHAKE_MODELS",
        rich_help_panel=MODELS,
    ),
]
Frames = Annotated[
    str | None,
    Option(metavar="FIRST-LAST", help="Only these frames, counted from 1.", rich_help_panel=FOOTAGE),
]
Split = Annotated[
    str | None, Option(metavar="val|train", help="Only this half of each sequence.", rich_help_panel=FOOTAGE)
]
Truth = Annotated[
    Path | None,
    Option(metavar="FILE", help="Ground truth, if the source has no gt/gt.txt.", rich_help_panel=FOOTAGE),
]
Clips = Annotated[
    str | None,
    Option(
        metavar="N|all",
        help="How many clips to sample.",
        show_default="all with ground truth, else 20",
        rich_help_panel=FOOTAGE,
    ),
]
ClipLength = Annotated[int, Option(metavar="N", help=CLIP_LENGTH, rich_help_panel=FOOTAGE)]
Seed = Annotated[int, Option(metavar="N", help="The same seed gives the same results on the same machine.")]

Ray = Annotated[
    str | None,
    Option(metavar="ADDRESS", help="Spread the clips over this Ray cluster; local starts one here."),
]
DryRun = Annotated[
    bool, Option("--dry-run", metavar="", help="Only print the work left, with its time and disk space.")
]
NoFootage = Annotated[
    bool,
    Option(
        "--no-footage",
        metavar="",
        help="Leave all pictures out of the report. DIR/store still holds previews.",
    ),
]


def percentage(value: float | None) -> float | None:
    if value is not None and not (value == 0 or 1 < value <= 100):
        raise BadParameter(f"{value:g} is no score in percent, such as 65")
    return value


def span(option: str, text: str) -> tuple[int, int]:
    ends = re.fullmatch(r"\s*(\d{1,12})\s*-\s*(\d{1,12})\s*", text)
    if ends is None:
        raise InputError(f"{option} takes FIRST-LAST, such as 15-19, not {text!r}")
    return int(ends[1]), int(ends[2])


def frame_span(text: str | None) -> tuple[int, int] | None:
    return None if text is None else span("--frames", text)


def class_names(text: str | None) -> list[str] | None:
    return None if text is None else [name.strip() for name in text.split(",")]
