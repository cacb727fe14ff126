"""The command that shows a finished audit."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import trackshake
from trackshake.cli import display, options
from trackshake.cli.studying import show_studies
from trackshake.core.errors import InputError

VIDEO = "Video"


def _choice(metavar: str, what: str) -> object:
    return Option(
        metavar=metavar, help=f"The video's {what}.", show_default="the worst", rich_help_panel=VIDEO
    )


def report(
    folder: Annotated[Path, Argument(metavar="DIR", help="A run folder.")],
    no_footage: options.NoFootage = False,
    video: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="Write one clip, clean beside attacked, as .mp4 or .gif, in place of the report.",
            rich_help_panel=VIDEO,
        ),
    ] = None,
    tracker: Annotated[str | None, _choice("T", "tracker")] = None,
    attack: Annotated[str | None, _choice("A", "attack")] = None,
    defence: Annotated[str | None, _choice("D", "defence, or none")] = None,
    clip: Annotated[int | None, _choice("N", "clip, numbered as in the report")] = None,
) -> None:
    """Show a finished run, and write its report.html and rows.csv anew."""
    if video is None and (tracker, attack, defence, clip) != (None,) * 4:
        raise InputError("--tracker, --attack, --defence and --clip choose what --video FILE shows: add that")
    if trackshake.holds_studies(folder):
        if video is not None:
            raise InputError(f"{folder} holds studies: for a video, name a folder in studies/NAME/cells")
        studies = trackshake.open_studies(folder)
        studies.write_report(no_footage=no_footage)
        show_studies(studies)
        return
    result = trackshake.open_run(folder)
    if video is None:
        result.write_report(no_footage=no_footage)
        display.show_audit(result)
    else:
        result.write_video(
            video, tracker=tracker, attack=attack, defence=defence, clip=clip, no_footage=no_footage
        )
        print(f"Video: {video} (a lossy preview, not the scored frames)")
