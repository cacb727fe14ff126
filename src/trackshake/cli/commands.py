"""The commands. Each is one call of a public function."""

from typing import Annotated

from typer import Exit, Option, Typer

import trackshake
from trackshake.cli import auditing, defending, demonstrating, display, reporting, studying, tracking

app = Typer(add_completion=False, pretty_exceptions_enable=False)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"trackshake {version('trackshake')}")
        raise Exit


@app.callback()
def trackshake_command(
    version: Annotated[
        bool, Option("--version", metavar="", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Measure how well a multi-object tracker keeps identities when a few frames are perturbed."""


app.command()(demonstrating.demo)
app.command()(auditing.audit)
app.command()(defending.harden)
app.command()(defending.calibrate)
app.command()(studying.study)
app.command()(reporting.report)
app.command()(tracking.track)
app.command()(tracking.score)
app.command()(tracking.train)


@app.command("list")
def list_parts() -> None:
    """Show the trackers, attacks, defences, detectors and embedders that have a name."""
    display.show_parts(trackshake.list_parts())
