import errno
import json
import random
import shutil
import signal
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from unittest.mock import Mock

import pytest
import scenes

import trackshake
from trackshake import InputError
from trackshake.attacks.banktweak import BankTweak
from trackshake.attacks.log import AttackLog
from trackshake.cli import run as command
from trackshake.cli.studying import show_studies
from trackshake.experiments.studies import design
from trackshake.sources.writing import encode_png

pytestmark = pytest.mark.usefixtures("unpublished")

METRICS = {"tracker", "attack", "defence", "idf1", "hota", "mota", "idsw", "rho_det", "pairs", "swapped"}


def test_a_cell_equals_the_audit_of_its_clips(run, root):
    lineup = {"trackers": "deepsort-paper", "attacks": "banktweak", "defences": "guard"}
    result = run(defences="guard")
    models = {"detector": scenes.DETECTOR, "embedder": scenes.EMBEDDER, **scenes.SHORT}
    audit = trackshake.audit(root / "MOT17", split="val", no_footage=True, **lineup, **models)
    rows = [row for row in result.rows if row.data == "MOT17"]
    assert [row.model_dump(include=METRICS) for row in rows] == [
        row.model_dump(include=METRICS) for row in audit.rows
    ]
    assert rows[1].swapped and rows[1].idf1 < rows[0].idf1
    written = json.loads((result.folder / "results.json").read_text())
    assert written["format"] == 1
    assert [row["data"] for row in written["rows"]] == ["MOT17"] * 4 + ["MOT20"] * 4
    assert all(any((result.folder / row["tracks"]).glob("*.txt")) for row in written["rows"])


def test_studies_and_samples_share_one_store(run, stored):
    first = run(clips=1)
    before = stored(first.folder)
    assert run(clips=2, dry_run=True).clips_left == 1
    second = run("step2", clips=1, attacks="banktweak:pairing=nearest")
    assert stored(first.folder) == before
    assert [study.name for study in second.results.studies] == ["own", "step2"]

    larger = run(clips=2)
    assert before.items() < stored(first.folder).items()
    assert (
        len(stored(first.folder)) == len(before) + 3
    )  # one clip's clean take, perturbation and attacked take
    assert len(larger.results.rows) == len(second.results.rows)
    assert trackshake.open_studies(first.folder / "earlier/1").rows == first.rows
    run(clips=2)
    assert not (first.folder / "earlier/2").exists()


def test_changed_frames_settings_and_source_are_done_again(run, own_root, tmp_path, monkeypatch):
    source = tmp_path / "own_cloth.py"
    source.write_text("import scenes\n\nclass Net(scenes.Cloth):\n    pass\n")
    monkeypatch.syspath_prepend(tmp_path)
    options = {"data": own_root, "embedder": "own_cloth:Net:size=32x32"}

    def left(**changes):
        work = run(dry_run=True, **options | changes)
        return work.clean_runs, work.attacked_runs

    run(**options)
    assert left() == left(trackers="motdt") == (0, 0)
    assert left(eps=5) == left(seeds=1) == left(attacks="banktweak:steps=3") == (0, 4)
    assert left(detector=f"{scenes.DETECTOR}:nms=0.4") == (4, 4)
    (own_root / "MOT20/train/MOT20-01/img1/000030.png").write_bytes(encode_png(scenes.render(30, 1)))
    assert left() == (1, 1)
    source.write_text(source.read_text() + "# edited\n")
    assert left() == (4, 4)


@pytest.mark.skipif(sys.platform == "win32", reason="stops a process with a signal")
def test_a_killed_run_resumes_and_no_second_run_gets_in(
    run, own_file, words, tmp_path, stored, untimed, monkeypatch
):
    whole, folder = run(seeds=[0, 1], out=tmp_path / "whole"), tmp_path / "run"
    moment = random.Random(5).randrange(2, len(stored(whole.folder)) // 2)
    monkeypatch.setenv("PYTHONPATH", str(Path(scenes.__file__).parent))
    arguments = ["study", own_file(), *words, "--seed", "0", "--seed", "1", "--out", folder]
    with subprocess.Popen([sys.executable, "-m", "trackshake", *arguments]) as process:
        try:
            while len(stored(folder)) < moment:
                assert process.poll() is None
                time.sleep(0.002)
            process.send_signal(signal.SIGSTOP)
            with pytest.raises(InputError, match="in use by another run"):
                run(seeds=[0, 1])
        finally:
            process.kill()
    finished = stored(folder)
    assert len(finished) < len(stored(whole.folder))
    (draft := folder / "store/observations/.half.1.draft.npz").write_bytes(b"PK")
    assert untimed(run(seeds=[0, 1])) == untimed(whole)
    assert finished.items() <= stored(folder).items()
    assert not draft.exists()


def test_a_full_disk_ends_the_run_and_it_resumes(run, tmp_path, stored, untimed, monkeypatch):
    replace, folder = Path.replace, tmp_path / "run"

    def until_full(draft, path):
        if len(stored(folder)) == 4:
            raise OSError(errno.ENOSPC, "No space left on device")
        return replace(draft, path)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", until_full)
        with pytest.raises(InputError, match=r"^cannot write .*No space left"):
            run()
    finished = stored(folder)
    assert untimed(run()) == untimed(run(out=tmp_path / "whole"))
    assert finished.items() < stored(folder).items()


def test_too_little_space_is_refused_before_the_start(run, tmp_path, monkeypatch):
    usage = shutil.disk_usage(tmp_path)._replace(free=100_000)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    with pytest.raises(InputError, match=r"too little free space.*0\.1 MB are free"):
        run()
    assert not (tmp_path / "run").exists()


def test_a_bad_clip_is_named_and_the_others_are_scored(run, own_file, own_root, words, tmp_path, capsys):
    frame = own_root / "MOT17/train/MOT17-02-FRCNN/img1/000060.png"
    whole = frame.read_bytes()
    frame.write_bytes(whole[:200])
    arguments = ["study", str(own_file()), *words, "--data", str(own_root), "--out", str(tmp_path / "run")]
    assert command(arguments) == 2
    assert f"without clip MOT17-02-FRCNN 51-66: cannot read {frame}" in capsys.readouterr().err
    assert [len(row.clips) for row in trackshake.open_studies(tmp_path / "run").rows] == [2, 2, 1, 1]
    frame.write_bytes(whole)
    assert run(data=own_root, dry_run=True).clips_left == 1


def test_an_audit_keeps_the_other_clips_when_a_model_fails_on_one(root, tmp_path):
    class Fussy(scenes.Cloth):
        def forward(self, crops):
            if len(crops) == 4:
                raise RuntimeError("out of memory")
            return super().forward(crops)

    sources = [root / "MOT17/train/MOT17-02-FRCNN", root / "MOT17/train/MOT17-04-FRCNN", root / "MOT20"]
    options = {"detector": scenes.DETECTOR, "embedder": Fussy(), "attacks": "noise", "trackers": "sort"}
    options |= {"split": "val", "out": tmp_path / "run", **scenes.SHORT}
    with pytest.raises(InputError, match="clip MOT17-04-FRCNN 19-34: RuntimeError: out of memory"):
        trackshake.audit(sources, **options)
    assert trackshake.audit(sources, dry_run=True, **options).clips_left == 1


@pytest.fixture
def offline(monkeypatch, tmp_path):
    monkeypatch.delenv("TRACKSHAKE_MODELS", raising=False)
    monkeypatch.setattr("pooch.os_cache", lambda _: tmp_path / "cache")
    for download in ("pooch.retrieve", "trackshake.models.hub.hf_hub_download"):
        monkeypatch.setattr(download, Mock(side_effect=ConnectionError))


def test_a_mistyped_weights_file_is_refused(run):
    with pytest.raises(trackshake.InputError, match=r"absent\.pt: no such weights file"):
        run("detectors", detector="foveabox", use="foveabox:weights=absent.pt")


def test_a_detector_without_weights_is_marked_and_skipped(run, offline):
    text = f'trackers = "sort"\nattacks = "noise"\ndetectors = ["foveabox", "{scenes.DETECTOR}"]'
    result = run(text, detector=None, clips=1)
    [(model, cause)] = result.studies[0].skipped.items()
    assert model == "foveabox"
    assert cause.startswith("cannot download the weights of foveabox")
    assert {row.detector for row in result.rows} == {scenes.DETECTOR}


def test_stored_detections_leave_out_the_attacks_on_boxes(run):
    result = run("false-alarms", detector=None, detections="det/det.txt", clips=1)
    assert {row.attack for row in result.rows} == {"none", "banktweak"}
    assert "daedalus:cap=1" in result.studies[0].notes[0]


def test_transfer_makes_one_perturbation_for_each_surrogate(run):
    blind = "scenes:Faint:size=32x32"
    result = run("transfer", embedder=[scenes.EMBEDDER, blind], trackers="deepsort-paper")
    swapped = Counter()
    for row in result.rows:
        swapped[row.surrogate, row.embedder] += row.swapped
    assert swapped[scenes.EMBEDDER, blind] == swapped[scenes.EMBEDDER, scenes.EMBEDDER] > 0  # they see alike
    assert swapped[blind, scenes.EMBEDDER] == swapped[blind, blind] == 0
    assert len(list((result.folder / "store/perturbations").iterdir())) == 2 * 4
    mot17, mot20 = result.studies[0].cells[:2]
    first, second = scenes.attack_scene(people=2).perception.observe(scenes.render(23, 2), 23).feature
    assert (mot17.people, mot20.people) == ([6, 6, 4], [2])
    assert mot20.insights["banktweak"].pair_distances == [[pytest.approx(1 - first @ second, abs=1e-3)]]


def test_the_direct_way_shows_each_the_others_look_in_every_frame():
    scene, log = scenes.attack_scene(people=2, eps=8), AttackLog()
    for position, image in zip(scene.window, BankTweak(direct=True).perturb(scene, log), strict=True):
        clean, seen = scene.clean[position], scene.perception.observe(image, scene.numbers[position])
        true, shown = (each.feature[each.xyxy[:, 0].argsort()] for each in (clean, seen))
        assert (1 - (shown * true[::-1]).sum(1) < 0.2).all()


def test_paper_goes_on_past_a_study_without_weights(run, offline, monkeypatch, capsys):
    monkeypatch.setattr(design, "STUDIES", ("detectors", "gate", "step2"))
    result = run("paper", trackers="deepsort-paper", datasets="MOT20")
    assert [(study.name, len(study.skipped)) for study in result.studies] == [
        ("detectors", 3),
        ("gate", 0),
        ("step2", 0),
    ]
    assert {row.study for row in result.rows} == {"gate", "step2"}
    # Five attacks for the gate, and two more for step2: they share BankTweak's.
    assert len(list((result.folder / "store/perturbations").iterdir())) == 7
    show_studies(result)
    assert "Other detectors: this study did not run.\nSkipped for want of weights" in capsys.readouterr().out
