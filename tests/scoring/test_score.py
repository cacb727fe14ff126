import json
import subprocess
import sys

import pytest

from trackshake.api.score import score
from trackshake.core.errors import InputError


def write(path, *lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{line}\n" for line in lines))
    return path


def person(frames):
    return [f"{frame},1,10,10,20,40,1,1,1" for frame in frames]


def sequence(folder, frames=range(1, 11), length=10):
    write(folder / "gt/gt.txt", *person(frames))
    write(folder / "seqinfo.ini", "[Sequence]", f"seqLength={length}")
    return folder


def test_the_reference_case(data):
    expected = json.loads((data / "scores/expected.json").read_text())
    result = score(data / "scores/gt", data / "scores/trackers/deepocsort_exp1/data")
    assert list(result.sequences) == list(expected["sequences"])
    for metrics, values in zip(
        [result, *result.sequences.values()],
        [expected["combined"], *expected["sequences"].values()],
        strict=True,
    ):
        for name, value in values.items():
            scale = 100 if isinstance(value, float) else 1
            assert getattr(metrics, name.lower()) == pytest.approx(scale * value, abs=1e-9), name


def test_class_minus_one_counts(tmp_path):
    path = write(tmp_path / "gt.txt", "1,1,10,10,20,40,1,-1,-1,-1")
    printed = json.loads(json.dumps(score(str(path), str(path)).as_dict()))
    assert (printed["hota"], printed["mota"], printed["idf1"]) == (100, 100, 100)
    assert printed["sequences"]["gt"]["tp"] == 1


def test_a_static_person_is_ignored_and_a_car_is_a_false_positive(tmp_path):
    truth = write(
        tmp_path / "gt.txt", "1,1,10,10,20,40,1,1,1", "1,2,100,10,20,40,0,7,1", "1,3,200,10,20,40,0,3,1"
    )
    result = score(truth, write(tmp_path / "r.txt", *(f"1,{x},{x},10,20,40,1" for x in (10, 100, 200))))
    assert (result.tp, result.fp, result.fn, result.mota) == (1, 1, 0, 0)


@pytest.mark.parametrize(
    ("place", "fp"), [("MOT20-01/gt/gt.txt", 0), ("gt/MOT20-01.txt", 0), ("a/gt/gt.txt", 1)]
)
def test_a_file_is_scored_by_the_rules_of_its_sequence(tmp_path, place, fp):
    truth = write(tmp_path / place, "1,1,10,10,20,40,0,6,1")
    assert score(truth, write(tmp_path / "r.txt", *person([1]))).fp == fp


def test_frames_and_splits(tmp_path):
    truth, result = sequence(tmp_path / "a", range(1, 9)), write(tmp_path / "r.txt", *person(range(1, 11)))
    assert (score(truth, result, split="val").tp, score(truth, result, split="val").fp) == (2, 2)
    assert score(truth / "gt/gt.txt", result, split="train").tp == 6
    assert score(truth, result, frames=(2, 4)).tp == 3
    with pytest.raises(InputError, match="within 1-10"):
        score(truth, result, frames=(2, 11))


def test_results_renumbered_from_one_are_not_scored_as_misses(tmp_path):
    with pytest.raises(InputError, match=r"r\.txt: its frames are 1-4, none of them in 7-10"):
        score(sequence(tmp_path / "a"), write(tmp_path / "r.txt", *person(range(1, 5))), split="val")


def test_an_empty_result_is_valid(tmp_path):
    assert score(sequence(tmp_path / "a"), write(tmp_path / "r.txt"), split="val").fn == 4


def test_a_frame_past_the_end_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"r\.txt: frame 11 is past"):
        score(sequence(tmp_path / "a"), write(tmp_path / "r.txt", *person([11])))


def test_folders_are_paired_by_name(tmp_path):
    for name in ("MOT17-02-DPM", "MOT17-02-FRCNN", "MOT17-02-SDP", "other"):
        sequence(tmp_path / "gt/train" / name)
    write(tmp_path / "gt/test/unlabelled/seqinfo.ini", "[Sequence]")
    one = write(tmp_path / "results/MOT17-02-SDP.txt", *person([1]))
    assert list(score(tmp_path / "gt", one).sequences) == ["MOT17-02-SDP"]
    with pytest.raises(InputError, match=r"other\.txt is missing"):
        score(tmp_path / "gt", one.parent)
    with pytest.raises(InputError, match="named after none"):
        score(tmp_path / "gt", write(tmp_path / "r.txt"))

    write(one.with_stem("other"))
    assert list(score(tmp_path / "gt", one.parent).sequences) == ["MOT17-02-SDP", "other"]
    write(one.with_stem("MOT17-02-FRCNN"))
    assert list(score(tmp_path / "gt", one.parent).sequences) == ["MOT17-02-FRCNN", "other"]
    sequence(tmp_path / "gt/val/other")
    with pytest.raises(InputError, match="could belong to"):
        score(tmp_path / "gt", one.parent)


def test_scoring_loads_no_heavy_library(tmp_path):
    code = (
        "import sys; from trackshake.api.score import score; score(*sys.argv[1:]);"
        "print(*{'torch', 'numba', 'av', 'cv2', 'PIL'} & set(sys.modules))"
    )
    paths = sequence(tmp_path / "a"), write(tmp_path / "r.txt", *person([1]))
    assert subprocess.check_output([sys.executable, "-c", code, *paths]).strip() == b""
