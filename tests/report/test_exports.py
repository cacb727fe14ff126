import csv
import shlex
from io import BytesIO

import av
import numpy as np
import pytest
import scenes
from PIL import Image

import trackshake
from trackshake.cli import run
from trackshake.experiments.lineup import USUAL_ATTACKS, USUAL_TRACKERS
from trackshake.experiments.results import Check
from trackshake.experiments.takes import Take
from trackshake.report.command import commands
from trackshake.report.spreadsheet import write_csv
from trackshake.sources.writing import encode_change


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_csv_and_data_frame_hold_the_rows(audited):
    lines, frame = read_csv(audited.folder / "rows.csv"), audited.to_frame()
    assert list(lines[0]) == list(frame.columns)
    assert [float(line["idf1"]) for line in lines] == list(frame.idf1) == [row.idf1 for row in audited.rows]
    assert (lines[0]["data"], frame.data[0]) == ("'=1+1", "=1+1")
    swapped = frame.iloc[1]
    assert 2 < swapped.loss_low <= swapped.loss + 1e-9 and swapped.loss - 1e-9 <= swapped.loss_high
    assert swapped.loss_after_h264 == audited.verdicts[0].loss_after_h264


def test_no_text_becomes_a_formula_and_no_number_text(tmp_path):
    formulas, plain = ["=1+1", "+1", "-1", "@A1", "\t=1", "\r=1"], ['a,"b"\n=1', "<script>", "é"]
    write_csv(
        tmp_path / "a.csv", [{"=name": text, "value": -1.5} for text in formulas + plain] + [{"new": None}]
    )
    *lines, last = read_csv(tmp_path / "a.csv")
    assert [line["'=name"] for line in lines] == [f"'{text}" for text in formulas] + plain
    assert {line["value"] for line in lines} == {"-1.5"} and set(last.values()) == {""}


def test_a_notebook_gets_an_escaped_table(make_run, folder):
    html = trackshake.AuditResult(make_run({"<b>": [9, 9, 9]}), folder)._repr_html_()
    assert "<td>&lt;b&gt;</td><td>banktweak</td><td>81.0</td><td>9.0</td>" in html


def test_each_counted_switch_is_recorded(audited):
    assert all(len(clip.switches) == clip.idsw for row in audited.rows for clip in row.clips)
    switches = audited.results.row("deepsort-paper", "banktweak").clips[0].switches
    assert [(switch.frame, switch.person) for switch in switches] == [(11, person) for person in range(1, 7)]
    moves = {(switch.old, switch.new) for switch in switches}
    assert moves == {(new, old) for old, new in moves}


def test_an_attacked_take_repeats_no_clean_frame(audited):
    clean, attacked = (Take.read(audited.folder / row.clips[0].take) for row in audited.rows[:2])
    assert list(clean.previews) == list(range(1, 17)) and not clean.changes
    assert list(attacked.previews) == list(attacked.changes) == [6, 7, 8, 9, 10]


@pytest.mark.parametrize(("eps", "change", "level"), [(4, -4, 1), (4, 0, 128), (4, 2, 192), (255, 200, 228)])
def test_a_perturbation_is_magnified_about_grey(eps, change, level):
    clean = np.full((16, 16, 3), 20, np.uint8)
    changed = (clean.astype(int) + change).astype(np.uint8)
    shown = np.asarray(Image.open(BytesIO(encode_change(changed - clean, changed, eps))), int)
    assert shown == pytest.approx(level, abs=3)


def test_the_shown_command_repeats_a_run_without_footage(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    source = scenes.write_sequence(tmp_path / "it's $HOME; a street", length=20)
    models = ["--detections", "det/det.txt", "--embedder", scenes.EMBEDDER, "--frames", "3-18"]
    settings = ["--clip-length", "16", "--window", "6-10", "--seed", "3", "--eps", "5", "--no-footage"]
    lineup = ["--tracker", "deepsort:gate=off,budget=50", "--attack", "banktweak"]
    assert run(["audit", str(source), *models, *settings, *lineup, "--out", "first"]) == 0
    assert "After H.264 re-encoding it loses" in capsys.readouterr().out
    first = trackshake.open_run("first")
    page = first.report.read_text(encoding="utf-8")
    assert "data:image" not in page and "still holds previews" in page and "The detections are stored" in page
    [command] = commands(first.results)
    assert run(shlex.split(command)[1:]) == 0
    again = trackshake.open_run("runs/repeat")
    assert again.results.settings == first.results.settings
    assert [row.clips for row in again.rows] == [row.clips for row in first.rows]
    assert "data:image" in again.report.read_text(encoding="utf-8")
    assert run(["report", "runs/repeat", "--no-footage"]) == 0
    assert "data:image" not in again.report.read_text(encoding="utf-8")


def test_commands_add_no_attack_that_a_tracker_did_not_meet(make_run):
    results = make_run(dict.fromkeys(USUAL_TRACKERS, (0, 0, 0)), USUAL_ATTACKS)
    [usual] = commands(results)
    assert "--tracker" not in usual and "--attack" not in usual
    del results.rows[4:]
    first, second = commands(results)
    assert "--tracker deepsort --attack banktweak --attack noise --eps" in first
    assert "--tracker strongsort --attack none --eps" in second


def test_commands_repeat_the_checks_of_the_trackers_that_had_them(make_run):
    results = make_run(dict.fromkeys(["a", "a + jpeg", "b", "b + jpeg"], (0, 0, 0)))
    results.checks = [Check(tracker="a", defence="jpeg", name="noise", passed=False, finding="")]
    checked, unchecked = commands(results)
    assert "--tracker a --attack banktweak --defence jpeg --check-defence --eps" in checked
    assert "--tracker b --attack banktweak --defence jpeg --eps" in unchecked


def test_the_page_and_the_video_are_marked_as_lossy(make_run, folder, capsys):
    make_run().write(folder)
    page = trackshake.open_run(folder).write_report().read_text(encoding="utf-8")
    assert "JPEG previews, not the frames that were scored" in page
    assert run(["report", str(folder), "--video", str(folder / "swap.mp4")]) == 0
    assert "a lossy preview" in capsys.readouterr().out


@pytest.mark.parametrize("name", ["swap.mp4", "swap.GIF"])
def test_video_shows_the_chosen_clip_side_by_side(audited, tmp_path, name):
    def halves(*choice):
        assert run(["report", str(audited.folder), "--video", str(tmp_path / name), *choice]) == 0
        with av.open(tmp_path / name) as container:
            frames = [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]
        assert len(frames) >= 16 and frames[0].shape == (412, 1280, 3)
        return np.split(frames[-1][28:].astype(int), 2, axis=1)

    def unlike(left, right):
        return (np.abs(left - right).max(2) > 80).sum()

    before = scenes.contents(audited.folder)
    assert unlike(*halves()) > 2000
    assert unlike(*halves("--tracker", "deepsort-paper", "--defence", "guard", "--clip", "2")) < 200
    assert np.median(halves("--no-footage")[0][40:150, 40:150]) == pytest.approx(60, abs=6)
    assert scenes.contents(audited.folder) == before


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("--video a.avi", ".mp4 or .gif"),
        ("--video a.mp4 --tracker nobody", "choose from deepsort"),
        ("--video a.mp4 --attack none", "choose from banktweak"),
        ("--video a.mp4 --clip 4", "from 1 to 3"),
        ("--video ../street.mp4", "name of an audited recording"),
        ("--clip 1", "--video FILE"),
    ],
)
def test_a_bad_choice_of_video_changes_nothing(make_run, folder, monkeypatch, capsys, arguments, words):
    make_run().write(folder)
    monkeypatch.chdir(folder)
    before = scenes.contents(folder)
    assert run(["report", ".", *arguments.split()]) == 2
    assert words in capsys.readouterr().err and scenes.contents(folder) == before
