"""The command that shows a newcomer the attack and the guard."""

import textwrap
from pathlib import Path
from typing import Annotated

from typer import Option

import trackshake
from trackshake.cli import display

_STORY = {
    ("deepsort-paper", "none"): "The attack, on DeepSORT with its motion gate off",
    ("deepsort-paper", "guard"): "The same tracker behind the guard",
    ("deepsort", "none"): "For comparison, DeepSORT as published, with its gate on",
}
_UNPROVEN = (
    "The report still calls the guard inconclusive: BankTweak does not know of it, and an attack that does "
    "can get further. The command below runs such an attack, named adaptive, too."
)


def demo(out: Annotated[Path, Option(metavar="DIR", help="The run folder.")] = Path("runs/demo")) -> None:
    """Swap people's ids on a rendered street, then guard the tracker. It needs no download."""
    with display.progress_bars() as progress:
        result = trackshake.demo(out, progress=progress)
    results = result.results
    first, last = results.settings.window
    print(
        f"\nBankTweak perturbed frames {first}-{last} of {len(results.clips)} clips, "
        "to make pairs of people exchange ids.\n"
    )
    attacked = {tuple(row.subject): row for row in results.rows if row.attack == "banktweak"}
    for subject, title in _STORY.items():
        row = attacked[subject]
        print(f"{title} ({row.subject})")
        print(
            f"  {row.swapped} of {row.pairs} pairs stay swapped. "
            f"IDF1: {results.clean_row(row.subject).idf1:.1f} clean, {row.idf1:.1f} attacked."
        )
    print(*(f"\n{textwrap.fill(text, 79)}\n" for text in (results.notes[0], _UNPROVEN)), sep="")
    print(f"Watch it frame by frame: {result.report}")
    print("Then try your own video:\n\n  trackshake audit my-video.mp4 --defence guard --out runs/mine")
