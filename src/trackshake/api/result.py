"""A finished audit."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from trackshake.api.arguments import AnyPath
from trackshake.core.errors import InputError
from trackshake.experiments.folder import REPORT_FILE, is_empty
from trackshake.experiments.results import Results, Row, Subject, Verdict
from trackshake.experiments.verdict import failures
from trackshake.report.cases import choose_case
from trackshake.report.page import notebook_table, write_report
from trackshake.report.reading import Reader
from trackshake.report.tables import records
from trackshake.report.video import write_video

if TYPE_CHECKING:
    import pandas


@dataclass(frozen=True)
class AuditResult:
    """A finished audit. Without an `out`, its folder is temporary and goes when this object does."""

    results: Results
    folder: Path
    measured: Sequence[Subject] = ()  # by this call; the folder may hold earlier trackers too

    @property
    def rows(self) -> list[Row]:
        return self.results.rows

    @property
    def verdicts(self) -> list[Verdict]:
        return self.results.verdicts

    @property
    def report(self) -> Path:
        return self.folder / REPORT_FILE

    def failures(self, under: float) -> list[str]:
        """Why the audit does not show a worst-case IDF1 of at least `under`; empty if it does.

        Where defences were given, the defended trackers are judged.
        """
        return failures(self.results, self.measured or [verdict.subject for verdict in self.verdicts], under)

    def write_report(self, *, no_footage: bool = False) -> Path:
        """Make report.html and rows.csv anew from the run folder.

        With `no_footage` the page holds no picture. The folder's store still holds previews.
        """
        write_report(self.results, self.folder, footage=not no_footage)
        return self.report

    def write_video(
        self,
        path: AnyPath,
        *,
        tracker: str | None = None,
        attack: str | None = None,
        defence: str | None = None,
        clip: int | None = None,
        no_footage: bool = False,
    ) -> Path:
        """Write one clip, clean beside attacked, as .mp4 or .gif: the worst that fits the given choices.

        Clips count from 1, as in the report.
        """
        path = Path(path)
        # By name, since sources may have been given relative to another folder.
        if path.resolve().name in (Path(source).resolve().name for source in self.results.sources):
            raise InputError(f"{path} has the name of an audited recording: choose another")
        case = choose_case(self.results, tracker, attack, defence, clip)
        write_video(Reader(self.folder, self.results.settings, footage=not no_footage).compare(case), path)
        return path

    def to_frame(self) -> pandas.DataFrame:
        """The rows, with the columns of rows.csv. This needs pandas."""
        import pandas

        return pandas.DataFrame(records(self.results))

    def save(self, folder: AnyPath) -> Path:
        """Copy the run folder to a new or empty one."""
        folder = Path(folder)
        if folder.resolve() != self.folder.resolve():
            if not is_empty(folder) or folder.resolve().is_relative_to(self.folder.resolve()):
                raise InputError(f"{folder} is taken: choose a new or empty folder outside the run's own")
            try:
                shutil.copytree(self.folder, folder, dirs_exist_ok=True)
            except OSError as error:
                raise InputError(f"cannot write {folder}: {error.strerror or error}") from error
        return folder

    def _repr_html_(self) -> str:
        return notebook_table(self.results)

    def __repr__(self) -> str:
        return "\n".join(f"{verdict.subject}: {verdict.sentence}" for verdict in self.verdicts)


def open_run(folder: AnyPath) -> AuditResult:
    """The audit that a run folder holds."""
    return AuditResult(Results.read(Path(folder)), Path(folder))
