"""What the figures of all studies share."""

import math
import textwrap
from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

# Okabe and Ito's colours, which stay apart for colour-blind readers.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
MARKERS, GREY = "osv^PX<", "#666666"
MOST_PANELS = 24
PAPER_MARK: dict[str, Any] = {
    "marker": "D",
    "linestyle": "",
    "color": "black",
    "markerfacecolor": "white",
    "zorder": 5,
}


def make_panels(
    titles: Sequence[str], height: float, margin: float = 0, **shared: Any
) -> tuple[Figure, list[Axes]]:
    """Up to three side by side. `margin` is the inches that labels on the left need."""
    count = max(1, min(len(titles), MOST_PANELS))
    columns = 2 if count == 4 else min(3, count)
    rows = math.ceil(count / columns)
    figure = Figure(
        figsize=(3.1 * columns + margin + 0.8, height * rows + 0.5),
        layout=ConstrainedLayoutEngine(h_pad=0.08, w_pad=0.08),
    )
    panels = list(figure.subplots(rows, columns, squeeze=False, **shared).flat)
    for axes, title in zip(panels, titles[:count], strict=False):
        axes.set_title(wrapped(title, 38), loc="left")
        axes.tick_params(labelbottom=True)
    for axes in panels[count:]:
        axes.remove()
    if len(titles) > count:
        figure.suptitle(f"The first {count} of {len(titles)} panels. The table has all rows.")
    if not titles:
        panels[0].set_title("Nothing to draw: no row has such figures.", loc="left")
    return figure, panels[:count]


def wrapped(text: str, width: int) -> str:
    return textwrap.fill(text, width, max_lines=4, break_on_hyphens=False)
