"""The commands: what they print, what they load, and their exit status."""

import json
import shlex
import subprocess
import sys

import pytest
from scenes import DETECTOR, EMBEDDER, contents, write_sequence, write_video

import trackshake
from trackshake.cli import run
from trackshake.models.perception import Perception

CLIPS = "--clip-length 16 --window 6-10"
MODELS = f"--detector {DETECTOR} --embedder {EMBEDDER}"
AUDIT = f"audit {CLIPS} {MODELS} --out new"  # a later option takes the place of an earlier one


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    street = write_sequence(folder / "street")
    trackshake.track(street, tracker="bytetrack", detections="det/det.txt", out=folder / "tracks.txt")
    frame = write_sequence(folder / "corrupt") / "img1/000016.png"
    frame.write_bytes(frame.read_bytes()[:500])
    (write_sequence(folder / "mislabelled", length=16) / "gt/gt.txt").write_text(
        "1,1,10,10,20,40,1,1,1\n1,2,x\n"
    )
    video = write_video(folder / "whole.mp4", [6] * 16).read_bytes()
    (folder / "cut.mp4").write_bytes(video[: len(video) * 2 // 3])
    (folder / "blank.txt").touch()
    (folder / "commas.txt").write_text('1,-1,"1,716",364,"128,5",388,1\n')
    for name in ("notes.txt", "damaged/results.json", "empty/.keep"):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text("mine")
    return folder


@pytest.fixture
def command(files, monkeypatch, capfd):
    monkeypatch.chdir(files)
    return lambda line: (run(shlex.split(line)), *capfd.readouterr())


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (f"{AUDIT} absent.mp4", "absent.mp4: no such file"),
        (f"{AUDIT} notes.txt", "notes.txt"),
        (f"{AUDIT} cut.mp4", "cut.mp4"),
        (f"{AUDIT} corrupt", "000016.png"),
        (f"{AUDIT} empty", "holds no frames"),
        (f"{AUDIT} mislabelled", "gt.txt, line 2"),
        (f"{AUDIT} whole.mp4 --gt absent.txt", "absent.txt"),
        (f"{AUDIT} street --tracker deepsrot", "Did you mean deepsort?"),
        (f"{AUDIT} street --tracker deepsort:gait=off", "no setting 'gait'"),
        (f"{AUDIT} street --tracker absent:Tracker", "cannot load absent:Tracker"),
        (f"{AUDIT} street --attack bankweak", "Did you mean banktweak?"),
        (f"{AUDIT} street --attack banktweak:pairing=far", "pairing=far"),
        (f"{AUDIT} street --defence gaurd", "Did you mean guard?"),
        (f"{AUDIT} street --detector yolox-nanu", "Did you mean yolox-nano?"),
        (f"{AUDIT} street --surrogate osnet", "unknown embedder"),
        (f"{AUDIT} street --detector yolox-nano:weights=notes.txt", "notes.txt"),
        (f"{AUDIT} street --embedder osnet-x0.25:weights=absent.pth", "absent.pth"),
        (f"{AUDIT} street --detector scenes:Cloth", "must return the tensors"),
        (f"{AUDIT} street --detections det/det.txt", "not both"),
        (f"{AUDIT} street --classes car", "chooses its classes itself"),
        (f"audit street {CLIPS} --out new --detections det/det.txt --attack fn", "stored detections"),
        (f"{AUDIT} street --device abacus", "abacus"),
        (f"{AUDIT} street --eps 256", "eps=256"),
        (f"{AUDIT} street --eps 0.0157", "--eps"),
        (f"{AUDIT} street --solver slow", "solver=slow"),
        (f"{AUDIT} street --clips 0", "clips=0"),
        (f"{AUDIT} street --window 12-16", "clean frames before and after"),
        (f"{AUDIT} street --window 6-8", "at least 5 frames"),
        (f"{AUDIT} street --frames 1:16", "FIRST-LAST"),
        (f"{AUDIT} street --frames 1-99", "within 1-16"),
        (f"{AUDIT} street --split val", "too few frames"),
        (f"{AUDIT} street --fail-under 0.65", "no score in percent"),
        (f"{AUDIT} street --out damaged", "holds something other than"),
        (f"{AUDIT} street --out notes.txt", "is a file"),
        (f"{AUDIT} street --out .", "lies in the output folder"),
        ("audit street", "--out"),
        ("track --tracker sort --out new.txt", "name a video"),
        ("track --tracker deepsort --detections street/det/det.txt --out new.txt", "needs features"),
        ("track --tracker botsort --detections street/det/det.txt --out new.txt", "camera=off"),
        (f"track cut.mp4 --tracker sort {MODELS} --out new.txt", "cut.mp4"),
        (f"track street --tracker sort {MODELS} --out notes.txt", "something other than an earlier result"),
        (f"track street --tracker sort {MODELS} --out street/gt/gt.txt", "something other than"),
        (f"track whole.mp4 --tracker sort {MODELS} --out new.txt --video whole.mp4", "is taken"),
        ("track --tracker sort --detections tracks.txt --out tracks.txt", "something other than"),
        ("track --tracker sort --detections commas.txt --out new.txt", "line 1: the field '1,716' holds a"),
        ("score blank.txt tracks.txt", "blank.txt labels nothing"),
        ("score street absent.txt", "absent.txt"),
        ("score street street/det/det.txt", "holds id -1 twice"),
        ("report empty", "results.json"),
        ("report damaged", "results.json is damaged"),
        ("adit", "audit"),
    ],
    ids=lambda text: text.removeprefix(AUDIT).strip(),
)
def test_bad_input_gets_one_line_before_any_work(command, files, monkeypatch, line, cause):
    observe, perceived = Perception.observe, []
    monkeypatch.setattr(Perception, "observe", lambda *given: perceived.append(1) or observe(*given))
    before = contents(files)
    status, out, error = command(line)
    assert (status, out, error.count("\n")) == (2, "", 1)
    assert error.startswith("Error: ") and cause in error
    assert len(perceived) <= 1 and contents(files) == before


def test_an_audit_shows_its_verdicts_and_fails_under_a_limit(command, tmp_path):
    audit = f"{AUDIT} street --attack banktweak --out {shlex.quote(str(tmp_path))}"
    status, out, error = command(f"{audit} --tracker deepsort-paper --fail-under 80")
    assert status == 1 and "Failed: deepsort-paper: IDF1 60.00 (attack: banktweak) is under 80." in error
    assert "3 of 3 pairs stay swapped" in out and str(tmp_path / "report.html") in out

    status, out, error = command(f"{audit} --tracker deepsort --fail-under 80")
    assert (status, error) == (0, "")  # the earlier tracker is still shown, but not judged
    assert "deepsort: Held" in out and "deepsort-paper: Loses" in out

    (tmp_path / "report.html").unlink()
    assert command(f"report {shlex.quote(str(tmp_path))}") == (0, out, "")
    assert (tmp_path / "report.html").is_file()


def test_score_prints_a_table_or_json(command):
    assert "100.00" in command("score street tracks.txt")[1]
    status, out, _ = command("score street tracks.txt --json")
    assert (status, json.loads(out)) == (0, trackshake.score("street", "tracks.txt").as_dict())


def test_list_names_every_part(command):
    status, out, _ = command("list")
    names = {line.split()[0] for line in out.splitlines() if line.startswith(" ")}
    assert status == 0 and names >= {"ocsort", "banktweak", "guard", "yolox-nano", "osnet-x0.25"}


def test_light_commands_load_no_heavy_library(files, tmp_path):
    code = """if True:
        import sys
        from trackshake.cli import main, run

        for line in ("--help", "audit --help", "--version", "list", "score street tracks.txt"):
            assert run(line.split()) == 0
        assert not {"torch", "numba"} & sys.modules.keys()
        for source in (["street"], []):
            stored = ["--detections", "street/det/det.txt", "--out", sys.argv[1]]
            assert run(["track", *source, "--tracker", "bytetrack", *stored]) == 0
        assert not {"torch", "av"} & sys.modules.keys()
        sys.argv[1:] = ["score", "street", "absent.txt"]
        main()
    """
    done = subprocess.run(
        [sys.executable, "-c", code, tmp_path / "a.txt"], cwd=files, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr.count("\n")) == (2, 1), done.stderr
    assert (tmp_path / "a.txt").read_text() == (files / "tracks.txt").read_text()
