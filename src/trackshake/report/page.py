"""report.html."""

from pathlib import Path

from trackshake.experiments.results import Results


def write_report(results: Results, folder: Path) -> None:
    (folder / "report.html").write_text("")
