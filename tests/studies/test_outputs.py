import csv
import html
import re
import shutil
from pathlib import Path
from statistics import fmean
from xml.etree import ElementTree

import pytest
import scenes

import trackshake
from trackshake.cli import run as command
from trackshake.experiments.intervals import loss_interval
from trackshake.report.studies.figures import write_figure
from trackshake.report.studies.summary import Summary

GRID = """
trackers = "deepsort-paper:gate={1,off}"
attacks = ["noise", "banktweak"]
seeds = [0, 1]
along = "tracker.gate"
paper = [
    { where = { attack = "none" }, idf1 = 80.5 },
    { where = { attack = "banktweak", tracker = "deepsort-paper:gate=off" }, idf1 = 50.25 },
]
"""
OPEN, HOSTILE = "deepsort-paper:gate=off", r"=<b>$\frac{x$ 5% a_b|c & [d]"


@pytest.fixture(scope="module")
def result(root, tmp_path_factory):
    folder = tmp_path_factory.mktemp("outputs")
    (folder / "own.toml").write_text(GRID)
    models = {"detector": scenes.DETECTOR, "embedder": scenes.EMBEDDER, **scenes.SHORT}
    return trackshake.study(folder / "own.toml", data=root, out=folder / "run", **models)


def summary_of(result, **presentation):
    results = result.results.model_copy(deep=True)
    [study] = results.studies
    study.presentation = study.presentation.model_copy(update=presentation)
    return Summary.of(results, study)


def picked(path, **wanted):
    with path.open(encoding="utf-8-sig") as file:
        [line] = [line for line in csv.DictReader(file) if wanted.items() <= line.items()]
    return line


def rows_of(result, attack):
    return [row for row in result.rows if (row.data, row.tracker, row.attack) == ("MOT17", OPEN, attack)]


def test_the_table_pools_seeds_and_pairs_them_with_the_clean_runs(result):
    clean, attacked = rows_of(result, "none"), rows_of(result, "banktweak")
    line = picked(result.folder / "studies/own/table.csv", data="MOT17", tracker=OPEN, attack="banktweak")
    assert float(line["idf1"]) == pytest.approx(fmean(row.idf1 for row in attacked))
    assert float(line["loss"]) == pytest.approx(clean[0].idf1 - float(line["idf1"]))
    clips = result.studies[0].datasets[0].clips * 2
    interval = loss_interval(clips, *(rows[0].clips + rows[1].clips for rows in (clean, attacked)))
    assert (float(line["loss_low"]), float(line["loss_high"])) == pytest.approx(interval)
    assert 0 < interval[0] < float(line["loss"]) < interval[1]
    assert (line["seeds"], line["clips"], line["paper_idf1"]) == ("2", "3", "50.25")
    alone = picked(result.folder / "studies/own/table.csv", data="MOT20", tracker=OPEN, attack="banktweak")
    assert alone["loss"] and not alone["loss_low"]


def test_a_sequences_line_is_the_score_of_its_tracks(result, root, tmp_path):
    name, scores = "MOT17-04-FRCNN", []
    for row in rows_of(result, "banktweak"):
        [tracks] = (result.folder / row.tracks).glob(f"{name}*")
        for source, copy in ((root / f"MOT17/train/{name}/gt/gt.txt", "truth.txt"), (tracks, "tracks.txt")):
            frames = [(int(line.split(",")[0]), line) for line in source.read_text().splitlines()]
            (tmp_path / copy).write_text(
                "\n".join(line for at, line in frames if at > 18 and not 24 <= at <= 28)
            )
        scores.append(trackshake.score(tmp_path / "truth.txt", tmp_path / "tracks.txt"))
    line = picked(
        result.folder / "studies/own/sequences.csv", sequence=name, tracker=OPEN, attack="banktweak"
    )
    for metric in ("idf1", "hota", "idsw"):
        assert float(line[metric]) == pytest.approx(fmean(getattr(each, metric) for each in scores), abs=0.05)


def test_any_row_can_be_the_base(result):
    entries = summary_of(result, against={"tracker": "deepsort-paper:gate=1"}).entries
    gated, opened = (
        each for each in entries if each.factors["attack"] == "banktweak" and each.first.data == "MOT17"
    )
    assert gated.loss is None
    assert opened.loss == pytest.approx(gated.idf1 - opened.idf1) and opened.loss > 0


def test_every_form_tells_the_same(result):
    summary, place = summary_of(result), result.folder / "studies/own"
    worst = max(
        (each for each in summary.entries if each.first.data == "MOT17"), key=lambda each: each.loss or 0
    )
    page = html.unescape(result.report.read_text())
    assert f"the largest loss is {worst.loss:.1f} IDF1 points, by {OPEN} under banktweak" in page
    for text in (page, (place / "table.md").read_text(), (place / "table.tex").read_text()):
        assert "{:.1f} to {:.1f}".format(*worst.interval) in text
        assert "30.2" in text  # the paper's loss
        assert "not comparable with leaderboards" in text


def test_report_makes_every_linked_file_anew(result, tmp_path, capsys):
    folder = Path(shutil.copytree(result.folder, tmp_path / "moved"))
    for pattern in ("report.html", "table.*", "sequences.*", "figure.*"):
        for path in folder.rglob(pattern):
            path.unlink()
    assert command(["report", str(folder)]) == 0
    assert "the largest loss is" in capsys.readouterr().out
    links = set(re.findall(r'href="\./([^"]+)"', (folder / "report.html").read_text()))
    assert len(links) == 12  # four cells, six tables and two figures
    for link in links:
        assert (folder / link).read_bytes() == (result.folder / link).read_bytes()
    assert trackshake.open_run(folder / result.rows[0].cell).rows[0].idf1 == result.rows[0].idf1


@pytest.mark.parametrize(
    ("kind", "drawn", "said"),
    [
        ("bars", "the paper", "the largest loss"),
        ("lines", "off", "at gate=1, and"),
        ("convergence", "matching threshold", "to a goal from the other person ends at 0.0"),
        ("transfer", "pairs swapped (%)", "of pairs stay swapped"),
    ],
)
def test_each_figure_is_drawn_and_keeps_names_as_text(result, tmp_path, kind, drawn, said):
    summary = summary_of(result, figure=kind)
    summary.study.datasets[0].name = HOSTILE
    for row in summary.rows:
        row.data = row.data.replace("MOT17", HOSTILE)
    write_figure(summary, tmp_path)
    ElementTree.parse(tmp_path / "figure.svg")
    texts = html.unescape((tmp_path / "figure.svg").read_text())
    assert f"<!-- {drawn} -->" in texts and HOSTILE in texts
    assert (tmp_path / "figure.pdf").read_bytes().startswith(b"%PDF")
    assert any(said in finding for finding in summary.findings)


def test_a_tracker_without_the_swept_setting_is_no_end_of_the_trend(result):
    summary = summary_of(result, figure="lines")
    alone = summary.findings
    others = [row.model_copy(update={"tracker": "sort"}) for row in summary.rows if row.tracker == OPEN]
    assert Summary(summary.study, summary.rows + others).findings == alone
    assert alone[0].endswith("at gate=off.")


def test_names_stay_text_and_a_detector_that_saw_the_frames_is_flagged(result, tmp_path):
    results = result.results.model_copy(deep=True)
    for row in results.rows:
        row.tracker, row.saw_scored_frames = row.tracker.replace(OPEN, HOSTILE), row.data == "MOT20"
    folder = Path(shutil.copytree(result.folder, tmp_path / "run"))
    page = trackshake.StudyResult(results, folder, ["own"]).write_report(no_footage=True).read_text()
    assert HOSTILE not in page and HOSTILE in html.unescape(page)
    place = folder / "studies/own"
    assert picked(place / "table.csv", data="MOT17", tracker=f"'{HOSTILE}", attack="none")
    assert r"| MOT20\* | =\<b\>\$\\frac{x\$ 5% a_b\|c \& \[d\] |" in (place / "table.md").read_text()
    latex = (place / "table.tex").read_text()
    assert r"=\textless{}b\textgreater{}\$\textbackslash{}frac\{x\$ 5\% a\_b\textbar{}c \& {[}d{]} &" in latex
    assert "trained on the scored frames" in latex
