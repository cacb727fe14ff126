from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from trackshake.core.arrays import BoxTable, Tracks
from trackshake.core.errors import InputError
from trackshake.sources import boxes, text
from trackshake.sources.boxes import (
    read_detections,
    read_ground_truth,
    read_results,
    results_writer,
    write_results,
)

ROW = "1,2,10,10,20,40,0.9"
ARRAYS = {"frame": [2, 1], "xyxy": [[0, 0, 5, 5], [1, 1, 6, 6]], "score": [0.5, 0.75]}


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("vidéo 测试") / "boxes.txt"

    def save(content, encoding="utf-8"):
        path.write_bytes(content.encode(encoding))
        return path

    return save


@pytest.mark.parametrize("ending", ["", "\r\n", "\n\n", "\r", "\n,,,,,,\n"])
@pytest.mark.parametrize(
    "content",
    [
        ROW,
        "1 2 10 10 20 40 0.9 -1 -1 -1",
        "1.0, 2.0, 10, 10, 20, 40, 0.9,",
        "1;2;10;10;20;40;0,9",
        "1\t2\t10\t10\t20\t40\t0,9",
        '"1","2","10","10","20","40","0.9"',
        "1e0,2.000e+00,1e1,10,20,40,9e-1",
        f"\ufeff{ROW}",
        f"# a comment\n{ROW}",
        f"Frame,ID,bb_left,bb_top,bb_width,bb_height,conf\n{ROW}",
        f"Street camera,,,,,,\n,,,,,,\nframe,id,x,y,w,h,conf\n{ROW}",
        "sep=;\nMonday, 9 am\n1;2;10;10;20;40;0.9",
    ],
)
def test_dialects_read_as_the_same_box(saved, content, ending):
    table = read_results(saved(content + ending))
    assert (table.frame.tolist(), table.id.tolist(), table.score.tolist()) == ([1], [2], [0.9])
    assert table.xyxy.tolist() == [[10, 10, 30, 50]]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("2,2.5,10,10,20,40,1", "id 2.5"),
        ("2,2,10,10", "not 4"),
        ("0,2,10,10,20,40,1", "frame 0"),
        ("1.5,2,10,10,20,40,1", "frame 1.5"),
        ("1e9,2,10,10,20,40,1", "frame 1000000000"),
        ("2,2,10,nan,20,40,1", "nan is not"),
        ("2,2,10,,20,40,1", "field 4"),
        ("2,2,10,10,20,40,inf", "score is inf"),
        ("2,1.2E+17,10,10,20,40,1", "written in full"),
        ("2;2;1.010,5;10;20;40;1", "thousands"),
        ("frame,id,x1,y1,x2,y2,score", "not a number"),
        ("0,2,2,10,10,20,40,1,-1,-1,-1", "not 11"),
    ],
)
def test_a_bad_row_is_refused_by_line(saved, line, cause):
    with pytest.raises(InputError, match=rf"boxes\.txt, line 3: .*{cause}"):
        read_results(saved(f"{ROW}\n\n{line}\n"))


@pytest.mark.parametrize(
    ("content", "line"), [("Export failed\n", 1), (f"Street camera\nframe id x1 y1 x2 y2 score\n{ROW}", 2)]
)
def test_a_title_needs_a_table_and_excuses_no_unknown_header(saved, content, line):
    with pytest.raises(InputError, match=f"line {line}: "):
        read_results(saved(content))


def test_rows_may_differ_in_length_by_filler_only(saved):
    assert len(read_results(saved(f"{ROW}\n2,2,10,10,20,40,1,-1,-1,-1"))) == 2
    with pytest.raises(InputError, match="line 1: 7 fields, but line 2 has more"):
        read_results(saved(f"{ROW}\n2,2,10,5,10,20,40,1"))


def test_a_repeated_id_is_refused_except_in_detections(saved):
    path = saved("48,1,10,10,20,40,1,-1,-1,-1\n48,1,90,10,20,40,1,-1,-1,-1\n")
    for read in (read_results, read_ground_truth):
        with pytest.raises(InputError, match="line 2: frame 48 holds id 1 twice"):
            read(path)
    assert len(read_detections(saved("1,-1,10,10,20,40,1\n1,-1,90,10,20,40,-0.5\n"))) == 2


def test_rows_are_sorted_by_frame_and_otherwise_left_in_order(saved):
    rows = [f"{frame},{id},0,0,1,1,1" for id in range(40, 0, -1) for frame in (2, 1)]
    assert read_results(saved("\n".join(rows))).id.tolist() == [*range(40, 0, -1)] * 2


@pytest.mark.parametrize(
    ("rest", "label"),
    [(",7,0.5", [7]), (",7,1,-1", [7]), (",-1,-1,-1", None), (",4.48,5.5,0", None), ("", None)],
)
def test_field_8_is_a_class_only_where_it_can_be(saved, rest, label):
    found = read_ground_truth(saved(ROW + rest)).label
    assert (None if found is None else found.tolist()) == label


def test_other_classes_are_refused(saved):
    with pytest.raises(InputError, match="line 1: class 0"):
        read_ground_truth(saved(f"{ROW},0,1"))
    with pytest.raises(InputError, match="line 1: class 2"):
        read_results(saved(f"{ROW},2,-1"))


def test_files_that_are_not_mot_text(saved, tmp_path):
    with pytest.raises(InputError, match="not UTF-8"):
        read_results(saved(ROW, "utf-16"))
    for path in (tmp_path, tmp_path / "absent.txt", tmp_path / "absent.npz"):
        with pytest.raises(InputError, match="cannot read"):
            read_detections(path)


@pytest.mark.parametrize(
    ("module", "limit"), [(text, "MAX_ROWS"), (text, "MAX_TEXT_BYTES"), (boxes, "MAX_BOXES_A_FRAME")]
)
def test_limits(saved, monkeypatch, module, limit):
    monkeypatch.setattr(module, limit, 2)
    with pytest.raises(InputError, match="over the limit"):
        read_detections(saved(f"{ROW}\n" * 3))


@given(
    st.lists(
        st.tuples(st.integers(0, 60), st.sampled_from([*',;\t \n\r"#.-e9é', "nan", "1e999"])), max_size=4
    )
)
def test_edited_text_is_read_or_refused(saved, edits):
    content = f"{ROW},1,1\n2,2,10,10,20,40,1,1,1\n"
    for place, insert in edits:
        content = content[:place] + insert + content[place + 1 :]
    for read in (read_detections, read_results, read_ground_truth):
        with suppress(InputError):
            assert np.isfinite(read(saved(content)).xyxy).all()


@given(st.sets(st.integers(-(2**63), 2**63 - 1), max_size=6))
def test_results_survive_a_round_trip(saved, ids):
    xyxy = np.random.default_rng(len(ids)).uniform(-500, 4000, (len(ids), 4))
    tracks = Tracks(xyxy, np.array(list(ids), np.int64), np.arange(len(ids)))
    table, path = BoxTable.from_tracks([(3, tracks), (7, tracks)]), saved("")
    write_results(path, table)
    again, at_once = read_results(path), path.read_text()
    assert (again.frame.tolist(), again.id.tolist()) == (table.frame.tolist(), table.id.tolist())
    np.testing.assert_allclose(again.xyxy, table.xyxy, atol=1e-5)
    with results_writer(path) as write:
        write(3, tracks)
        write(7, tracks)
    assert path.read_text() == at_once


def test_a_failed_run_leaves_the_old_results(saved):
    path = saved(ROW)
    with pytest.raises(KeyboardInterrupt), results_writer(path) as write:
        write(1, Tracks(np.ones((1, 4)), np.array([5]), np.array([0])))
        raise KeyboardInterrupt
    assert [file.read_text() for file in path.parent.iterdir()] == [ROW]


def test_detections_from_an_archive(tmp_path):
    np.savez_compressed(tmp_path / "d.npz", **ARRAYS, feature=np.eye(2))
    first, second = read_detections(tmp_path / "d.npz").observations([1, 2])
    assert (first.xyxy.tolist(), first.score.tolist()) == ([[1, 1, 6, 6]], [0.75])
    assert (second.feature.tolist(), second.feature.dtype) == ([[1, 0]], np.float32)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"score": None}, "no array 'score'"),
        ({"xyxy": np.zeros((2, 5))}, r"xyxy must be numbers of shape \(2, 4\)"),
        ({"feature": np.zeros(2)}, "feature must be"),
        ({"frame": ["a", "b"]}, "frame must be"),
        ({"frame": [1, 0]}, "row 1: frame 0"),
        ({"feature": np.array([{}, {}])}, "allow_pickle"),
    ],
)
def test_a_bad_archive_is_refused(tmp_path, change, cause):
    np.savez(
        tmp_path / "d.npz", **{name: array for name, array in (ARRAYS | change).items() if array is not None}
    )
    with pytest.raises(InputError, match=cause):
        read_detections(tmp_path / "d.npz")
