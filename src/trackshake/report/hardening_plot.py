"""Every setting that a hardening tried, clean against attacked."""

from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from trackshake.core.files import replacing
from trackshake.experiments.folder import PLOT_FILE
from trackshake.experiments.hardening.record import Hardening
from trackshake.report.studies.figures import STYLE
from trackshake.report.studies.panels import COLOURS, GREY


def write_plot(hardening: Hardening, folder: Path) -> None:
    unchanged, *others = hardening.trials
    chosen = [trial for trial in others if trial.subject == hardening.after.subject]
    groups = {
        "stock attacks only": ([trial for trial in others if not trial.is_adaptive], "o", "none", GREY),
        "finalist, with the adaptive attack": (
            [trial for trial in others if trial.is_adaptive],
            "o",
            COLOURS[0],
            COLOURS[0],
        ),
        f"unchanged: {unchanged.subject}": ([unchanged], "s", COLOURS[1], COLOURS[1]),
        f"chosen: {hardening.after.subject}": (chosen, "*", COLOURS[2], COLOURS[2]),
    }
    with matplotlib.rc_context(STYLE):
        figure = Figure((6.4, 4.6), layout="constrained")
        axes = figure.subplots()
        for label, (trials, marker, face, edge) in groups.items():
            if trials:
                clean, worst = zip(*((trial.long_clean, trial.worst) for trial in trials), strict=True)
                size = 220 if marker == "*" else 36
                axes.scatter(clean, worst, size, marker=marker, facecolors=face, edgecolors=edge, label=label)
        axes.axvline(unchanged.long_clean - hardening.max_cost, color=GREY, linestyle=":", label="cost limit")
        axes.set(xlabel="Clean IDF1 on long runs", ylabel="Worst-case IDF1 on attacked clips")
        axes.set_title("Every setting tried, on the half that the choice was made on")
        axes.grid()
        figure.legend(loc="outside lower center", ncols=2)
        with replacing(folder / PLOT_FILE) as draft:
            figure.savefig(draft, metadata={"Date": None})
