from itertools import pairwise
from pathlib import Path

import pytest
import scenes
from hypothesis import given
from hypothesis import strategies as st

from trackshake import InputError
from trackshake.cli import run as command
from trackshake.experiments.settings import AuditSettings
from trackshake.experiments.studies.checkpoints import at_published_size, saw_scored_frames
from trackshake.experiments.studies.datasets import dataset_of, find_datasets, spread
from trackshake.experiments.studies.design import STUDIES, expanded, open_designs
from trackshake.experiments.studies.grid import cells_of

MOT17 = {"02": 600, "04": 1050, "05": 837, "09": 525, "10": 654, "11": 900, "13": 750}
MOT20 = {"01": 429, "02": 2782, "03": 2405, "05": 3315}
VALIDATION = AuditSettings(split="val")


def write_labels(folder, length):
    (folder / "gt").mkdir(parents=True)
    (folder / "gt/gt.txt").write_text("1,1,0,0,9,9,1,1,1\n")
    (folder / "seqinfo.ini").write_text(f"[Sequence]\nseqLength={length}\n")


def records(root, settings=VALIDATION):
    return {each.record.name: each.record for each in find_datasets(root, None, settings, None)}


def test_the_lengths_give_the_papers_segments(tmp_path):
    for number, length in MOT17.items():
        for copy in ("DPM", "FRCNN", "SDP"):
            write_labels(tmp_path / f"MOT17/train/MOT17-{number}-{copy}", length)
        write_labels(tmp_path / f"scores/gt/MOT17-{number}-FRCNN", length // 2)
    for number, length in MOT20.items():
        write_labels(tmp_path / f"MOT20/train/MOT20-{number}", length)
    assert {name: each.segments for name, each in records(tmp_path).items()} == {"MOT17": 83, "MOT20": 148}


def test_the_real_data_has_its_fourteen_clips(data):
    found = records(data)
    assert (found["MOT17"].segments, len(found["MOT17"].clips), len(found["MOT20"].clips)) == (83, 14, 1)
    assert found["MOT17"].passed_over["no frames"] == ["MOT17-13-FRCNN"]


def test_what_cannot_be_scored_is_passed_over_by_name(tmp_path):
    scenes.write_sequence(tmp_path / "MOT17/train/MOT17-02-SDP", 34)
    write_labels(tmp_path / "MOT17/train/MOT17-02-FRCNN", 34)  # the copy with frames is the one that counts
    (scenes.write_sequence(tmp_path / "MOT17/train/MOT17-04-FRCNN", 34) / "img1/000025.png").unlink()
    write_labels(tmp_path / "MOT17/train/MOT17-05-FRCNN", 34)
    scenes.write_sequence(tmp_path / "MOT17/test/MOT17-01-FRCNN", 2, labelled=False)
    record = records(tmp_path, AuditSettings(split="val", **scenes.SHORT))["MOT17"]
    assert [str(clip) for clip in record.clips] == ["MOT17-02-SDP 19-34"]
    assert record.passed_over == {
        "no ground truth": ["MOT17-01-FRCNN"],
        "no whole clip": ["MOT17-04-FRCNN"],
        "no frames": ["MOT17-05-FRCNN"],
    }


def test_dancetrack_is_split_by_sequence(tmp_path):
    scenes.write_sequence(tmp_path / "train1/dancetrack0001")
    scenes.write_sequence(tmp_path / "val/dancetrack0004")
    record = records(tmp_path, AuditSettings(split="val", **scenes.SHORT))["DanceTrack"]
    assert [str(clip) for clip in record.clips] == ["dancetrack0004 1-16"]


@pytest.mark.parametrize(
    ("path", "name"),
    [("x/MOT20-01", "MOT20"), ("2DMOT2015/train/TUD-Campus", "MOT15"), ("shop/train/door", "shop")],
)
def test_a_sequence_knows_its_data_set(path, name):
    assert dataset_of(Path(path)) == name


@given(st.integers(2, 200), st.integers(1, 199))
def test_samples_are_nested_and_spread(total, count):
    small, large = spread(range(total), count), spread(range(total), count + 1)
    assert set(small) <= set(large)
    assert len(small) == min(count, total)
    assert max(b - a for a, b in pairwise([0, *small, total])) <= 2.7 * total / len(small) + 1


def test_braces_expand_as_in_a_shell():
    assert expanded("{a,b}{,-p}:x={1, off}")[:5] == ["a:x=1", "a:x=off", "a-p:x=1", "a-p:x=off", "b:x=1"]
    assert expanded("d:weights={odd}.pt,size=32x32") == ["d:weights={odd}.pt,size=32x32"]


@pytest.mark.parametrize("name", STUDIES)
def test_each_published_figure_stands_beside_a_row(name):
    design, notes = open_designs(name, {})[name], []
    rows = [
        {
            "detector": cell.detector,
            "tracker": entrant.subject.tracker,
            "attack": attack,
            **dict(cell.settings),
        }
        for cell, entrants in cells_of(design, [], notes).items()
        for entrant in entrants
        for attack in ("none", *entrant.attacks)
    ]
    assert rows and not notes
    for figures in design.paper:
        wanted = {key: value[0] if isinstance(value, list) else value for key, value in figures.where.items()}
        assert any(wanted.items() <= row.items() for row in rows), wanted


def test_options_override_a_study_but_paper_keeps_what_each_varies():
    options = {"detectors": ["yolox-s"], "eps": [8]}
    every = open_designs("paper", options)
    assert every["gate"].detectors == open_designs("detectors", options)["detectors"].detectors == ["yolox-s"]
    assert every["detectors"].detectors == ["faster-rcnn", "foveabox", "detr"]
    assert [grid.eps for grid in every["budget"].grids] == [[4], [16], [4]]
    assert [grid.eps for grid in open_designs("budget", options)["budget"].grids] == [[8]] * 3


def test_the_gate_is_swept_over_any_tracker_that_has_one():
    design, notes = open_designs("gate", {"trackers": ["strongsort:camera=off", "sort"]})["gate"], []
    [entrants] = cells_of(design, [], notes).values()
    assert [each.subject.tracker for each in entrants][-2:] == ["strongsort:camera=off,gate=off", "sort"]
    assert notes[0].startswith("sort runs as it is")


def test_bytetracks_checkpoints_are_known_by_name():
    mot17, mot20, ablation = (
        f"yolox-x:weights=w/bytetrack_{name}.pth.tar" for name in ("x_mot17", "x_mot20", "ablation")
    )
    assert at_published_size(mot20) == f"{mot20},size=896x1600"
    assert at_published_size(f"{mot20},size=64x64") == f"{mot20},size=64x64"
    assert saw_scored_frames(mot17, "MOT17", "val") and not saw_scored_frames(mot17, "MOT20", "val")
    assert saw_scored_frames(ablation, "MOT17", None) and not saw_scored_frames(ablation, "MOT17", "val")


@pytest.mark.parametrize(
    ("study", "options", "message"),
    [
        ("gates", {}, "Did you mean gate"),
        ("missing.toml", {}, "missing.toml"),
        ("trackers = [", {}, "not valid TOML.*"),
        ('tracker = "sort"', {}, "no setting 'tracker'"),
        ("trackers = []", {}, "trackers"),
        ("trackers = 3", {}, "3 is no name"),
        ('trackers = "deepsrot"', {}, "Did you mean deepsort"),
        ('attacks = "banktweak:steps={0,5}"', {}, "steps=0"),
        ("[[grid]]\nclips = 3", {}, r"\[\[grid\]\] has no setting 'clips'"),
        ("eps = [4, 300]", {}, "eps=300"),
        (f'attacks = "{"{a,b}" * 40}"', {}, "more than 1000"),
        ('paper = [{ where = { colour = "red" } }]', {}, "no 'colour'"),
        ("step2", {"against": {"attack": "fnf"}}, "no row has the attack fnf"),
        ("step2", {"datasets": "MOT16"}, "MOT16"),
        ("step2", {"clips": 0}, "clips=0"),
        ("step2", {"clip_length": 40}, "40 frames in a row in its validation half"),
        ("step2", {"use": "foveabox:weights=a.pt"}, "lists no model named foveabox"),
        ("step2", {"detector": "foveabox:weights=a.pt"}, "no such weights file"),
        ("step2", {"detector": "foveabox:sise=3"}, "no setting 'sise'"),
        ("step2", {"data": "nowhere"}, "no such folder"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(run, tmp_path, study, options, message):
    with pytest.raises(InputError, match=message):
        run(study, **options)
    assert not (tmp_path / "run").exists()


def test_a_dry_run_prints_the_work_and_writes_nothing(words, root, tmp_path, capsys):
    out = ["--out", str(tmp_path / "run"), "--dry-run"]
    assert command(["study", "step2", *words, *out]) == 0
    printed = capsys.readouterr().out
    assert "MOT17: 3 of 3 segments" in printed
    assert "Clips left: 4 of 4, in 4 clean and 12 attacked runs" in printed
    assert command(["audit", str(root / "MOT20"), *words[2:], *out]) == 0
    assert "Clips left: 2 of 2, in 2 clean and 4 attacked runs" in capsys.readouterr().out
    assert not (tmp_path / "run").exists()
