"""Progress bars and tables for the terminal. Rich is imported on use, as `score --json` needs none of it."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.console import Console

    from trackshake import AuditResult, ScoreResult, TrainResult
    from trackshake.core.protocols import Progress

_STATUS_STYLES = {"vulnerable": "bold red", "held": "bold green", "inconclusive": "bold yellow"}
_SCORE_COLUMNS = ("HOTA", "DetA", "AssA", "MOTA", "IDF1", "IDSW", "FP", "FN")


def _console(stderr: bool = False) -> Console:
    from rich.console import Console

    # Without markup, users' names stay text.
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


@contextmanager
def progress_bars() -> Iterator[Progress]:
    from rich import progress as rich

    console = _console(stderr=True)
    title = rich.TextColumn("{task.description}", markup=False)
    columns = title, rich.BarColumn(), rich.TaskProgressColumn(), rich.TimeRemainingColumn()
    # Steps can be minutes apart, so the time left is judged from the whole run.
    bars = rich.Progress(
        *columns, console=console, transient=True, speed_estimate_period=1e6, disable=not console.is_terminal
    )
    tasks: dict[str, rich.TaskID] = {}
    tenths: dict[str, int] = {}

    def advance(stage: str, done: float, total: float) -> None:
        if stage not in tasks:
            tasks[stage], tenths[stage] = bars.add_task(stage, total=total), 0
        bars.update(tasks[stage], completed=done, total=total)
        if bars.disable and int(10 * done / total) > tenths[stage]:  # a log gets plain lines instead
            tenths[stage], task = int(10 * done / total), bars.tasks[tasks[stage]]
            if task.time_remaining and task.time_remaining > 5:
                console.print(f"{stage}: {task.percentage:.0f}%, {task.time_remaining:.0f} s left")

    with bars:
        yield advance


def show_table(title: str | None, columns: Sequence[str], rows: Iterable[Sequence[str]], names: int) -> None:
    """The first `names` columns hold text. A figure is never cut to fit the terminal."""
    from rich import box
    from rich.measure import Measurement
    from rich.table import Table

    console = _console()
    table = Table(title=title, title_justify="left", title_style="bold", box=box.SIMPLE_HEAD, padding=0)
    for index, column in enumerate(columns):
        table.add_column(column, justify="left" if index < names else "right")
    for row in rows:
        table.add_row(*row)
    console.width = max(
        console.width, Measurement.get(console, console.options.update(width=1000), table).maximum
    )
    console.print(table)


def show_audit(result: AuditResult) -> None:
    from trackshake.report.advice import after_h264
    from trackshake.report.tables import COLUMNS, cells, coverage, sections

    console, results = _console(), result.results
    for section in sections(results):
        show_table(section.title, COLUMNS, (cells(results, row) for row in section.rows), names=2)
        for verdict in section.verdicts:
            console.print(
                f"{verdict.subject}: ", style=_STATUS_STYLES[verdict.status], end="", soft_wrap=True
            )
            console.print(*filter(None, (verdict.sentence, after_h264(verdict))), soft_wrap=True)
        console.print()
    for line in (coverage(results), *results.notes, f"Report: {result.report}"):
        console.print(line, soft_wrap=True)


def show_scores(scores: ScoreResult) -> None:
    named = [*scores.sequences.items(), *([("combined", scores)] if len(scores.sequences) > 1 else [])]
    rows = []
    for name, metrics in named:
        values = (getattr(metrics, column.lower()) for column in _SCORE_COLUMNS)
        rows.append([name, *(f"{value:.2f}" if isinstance(value, float) else str(value) for value in values)])
    show_table(None, ("Sequence", *_SCORE_COLUMNS), rows, names=1)


def show_training(result: TrainResult) -> None:
    print(f"Trained for {len(result.losses)} steps on {result.training_frames} frames.")
    if result.ap is None:
        print("No second-half frame shows a pedestrian, so there is no AP.")
    else:
        print(f"AP at IoU 0.5 on {result.held_back_frames} held-back frames: {result.ap:.1f}")
    print(f"Use it as: --detector {result.detector}")


def show_parts(parts: dict[str, dict[str, str]]) -> None:
    width = max(len(name) for names in parts.values() for name in names)
    for kind, summaries in parts.items():
        print(
            kind.capitalize(),
            *(f"  {name:{width}}  {line}" for name, line in summaries.items()),
            "",
            sep="\n",
        )
