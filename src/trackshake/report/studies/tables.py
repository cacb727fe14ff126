"""A study's table, as CSV, Markdown and LaTeX."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from trackshake.report.rendering import write_page
from trackshake.report.spreadsheet import write_csv
from trackshake.report.studies.entries import Entry
from trackshake.report.studies.naming import Namer
from trackshake.report.tables import span_of

SEEN_MARK = "*"
LINES_A_PAGE = 45

_METRICS = ("idf1", "hota", "deta", "assa", "mota", "idsw", "rho_det", "rho_id")
_PUBLISHED = ("idf1", "idsw", "rho_det", "rho_id")
_LATEX = {
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    **{sign: f"{{{sign}}}" for sign in "[]*"},  # after a line's end, these would be its options
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}


@dataclass(frozen=True)
class Table:
    entries: Sequence[Entry]
    columns: list[str]
    lines: list[list[str]]  # one for each entry
    names: int  # how many of the first columns hold text
    caption: str

    @classmethod
    def of(cls, entries: Sequence[Entry], namer: Namer, caption: str) -> Table:
        shown = [name for name in entries[0].factors if name in (*namer.varied, "tracker", "attack")]
        if entries[0].sequence:
            shown = [name for name in shown if name != "data"]
        labels = [_labels(entry, shown, namer) for entry in entries]
        cells = [label | _figures(entry) for label, entry in zip(labels, entries, strict=True)]
        columns = [column for column in cells[0] if any(line[column] for line in cells)]
        return cls(
            entries,
            columns,
            [[line[column] for column in columns] for line in cells],
            len(labels[0]),
            caption,
        )

    def write(self, folder: Path, stem: str) -> None:
        write_csv(folder / f"{stem}.csv", [_record(entry) for entry in self.entries])
        write_page(folder / f"{stem}.md", self.markdown())
        write_page(folder / f"{stem}.tex", self.latex())

    def markdown(self) -> str:
        def line(cells: Sequence[str]) -> str:
            return f"| {' | '.join(cells)} |\n"

        rule = ["---" if index < self.names else "---:" for index in range(len(self.columns))]
        head, *body = (line([*map(_markdown, cells)]) for cells in (self.columns, *self.lines))
        return f"{head}{line(rule)}{''.join(body)}\n{_markdown(self.caption)}\n"

    def latex(self) -> str:
        kind = "tabular" if len(self.lines) <= LINES_A_PAGE else "longtable"
        head, *body = (" & ".join(map(_latex, cells)) + r" \\" for cells in (self.columns, *self.lines))
        return "\n".join(
            [
                f"% {' '.join(self.caption.split())}",
                f"% Needs \\usepackage{{booktabs{',longtable' * (kind == 'longtable')}}}",
                f"\\begin{{{kind}}}{{{'l' * self.names}{'r' * (len(self.columns) - self.names)}}}",
                r"\toprule",
                head,
                r"\midrule" + r"\endhead" * (kind == "longtable"),
                *body,
                r"\bottomrule",
                f"\\end{{{kind}}}\n",
            ]
        )


def _labels(entry: Entry, shown: Sequence[str], namer: Namer) -> dict[str, str]:
    labels = {"Sequence": entry.sequence} if entry.sequence else {}
    labels |= {name.capitalize(): namer.short(entry.factors[name]) for name in shown}
    if entry.first.saw_scored_frames:
        labels["Detector" if "Detector" in labels else next(iter(labels))] += SEEN_MARK
    return labels


def _figures(entry: Entry) -> dict[str, str]:
    def shown(value: float | None, digits: int = 1) -> str:
        return "" if value is None else f"{value:z.{digits}f}"

    def published(name: str, digits: int) -> str:
        return shown(getattr(entry.paper, name, None), digits)

    return {
        "IDF1": shown(entry.idf1),
        "SD": shown(entry.spread),
        "Loss": shown(entry.loss),
        "95% interval": span_of(entry.interval),
        "Paper IDF1": published("idf1", 1),
        "Paper loss": shown(entry.paper_loss),
        "HOTA": shown(entry.mean("hota")),
        "MOTA": shown(entry.mean("mota")),
        "IDSW": shown(entry.mean("idsw"), 1 if len(entry.rows) > 1 else 0),
        "Swapped": f"{entry.outcomes.count('swapped')}/{len(entry.outcomes)}" if entry.outcomes else "",
        "rho_Det": shown(entry.mean("rho_det"), 2),
        "rho_ID": shown(entry.mean("rho_id"), 2),
        "Paper rho_Det": published("rho_det", 2),
        "Paper rho_ID": published("rho_id", 2),
    }


def _record(entry: Entry) -> dict[str, object]:
    """Every factor and figure, unrounded."""
    low, high = entry.interval or (None, None)
    return {
        **({"sequence": entry.sequence} if entry.sequence else {}),
        **entry.factors,
        "seeds": len(entry.rows),
        "clips": len(entry.places),
        **{metric: entry.mean(metric) for metric in _METRICS},
        "idf1_sd": entry.spread,
        "loss": entry.loss,
        "loss_low": low,
        "loss_high": high,
        "pairs": len(entry.outcomes),
        "swapped": entry.outcomes.count("swapped"),
        **(
            {}
            if entry.sequence
            else {f"paper_{name}": getattr(entry.paper, name, None) for name in _PUBLISHED}
        ),
        "saw_scored_frames": entry.first.saw_scored_frames,
    }


def _markdown(text: str) -> str:
    # An underscore inside a word marks nothing up.
    return re.sub(r"[\\`*\[\]<>|&$~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split()))


def _latex(text: str) -> str:
    return " ".join(text.split()).translate(str.maketrans(_LATEX))
