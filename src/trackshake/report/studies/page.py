"""Everything that is made from a study folder's `results.json`."""

from base64 import b64encode
from collections.abc import Collection
from pathlib import Path

from trackshake.experiments.folder import REPORT_FILE
from trackshake.experiments.results import Results
from trackshake.experiments.studies.records import StudyResults
from trackshake.report.page import write_report
from trackshake.report.rendering import templates, write_page
from trackshake.report.studies.figures import write_figure
from trackshake.report.studies.summary import Summary


def write_studies(results: StudyResults, folder: Path, names: Collection[str], footage: bool) -> None:
    """The page of all studies, and the other files of those in `names` or still without a figure."""
    summaries, figures = [Summary.of(results, study) for study in results.studies], {}
    for summary in (summary for summary in summaries if summary.rows):
        place = folder / summary.study.folder
        if summary.study.name in names or not (place / "figure.svg").exists():
            summary.table.write(place, "table")
            summary.sequence_table.write(place, "sequences")
            for cell in summary.study.cells:
                write_report(Results.read(folder / cell.folder), folder / cell.folder, footage)
            write_figure(summary, place)
        figures[summary.study.name] = b64encode((place / "figure.svg").read_bytes()).decode()
    page = templates(__package__).get_template("studies.html").render(summaries=summaries, figures=figures)
    write_page(folder / REPORT_FILE, page)
