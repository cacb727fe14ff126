from dataclasses import asdict, replace

import numpy as np
import pytest

from trackshake.core.arrays import BoxTable
from trackshake.core.errors import InputError
from trackshake.core.geometry import iou
from trackshake.scoring import assignment, overlaps
from trackshake.scoring.metrics import Counts, count_sequence, is_mot20, scored_truth
from trackshake.sources.boxes import read_ground_truth, read_results

CHECKED = ("hota", "deta", "assa", "mota", "idf1", "idsw", "frag", "fp", "fn")


def table(frames, ids, box=(10, 10, 30, 50)):
    frames = np.array(frames, np.int64)
    boxes = np.broadcast_to(np.array(box, float), (len(frames), 4))
    return BoxTable(frames, np.broadcast_to(np.int64(ids), frames.shape), boxes, np.ones(len(frames)))


def crowd(seed, frames=20, people=12):
    rng = np.random.default_rng(seed)
    corner = rng.uniform(-50, 50, (frames * people, 2))
    ids = np.concatenate([rng.permutation(people) for _ in range(frames)])
    boxes = np.hstack([corner, corner + rng.uniform(-5, 90, corner.shape)])
    return table(np.repeat(np.arange(1, frames + 1), people), ids, boxes)


def checked(counts):
    return [getattr(counts.metrics(), name) for name in CHECKED]


def test_a_change_of_id_across_the_gap_is_a_switch():
    frames = [*range(1, 15), *range(20, 31)]
    counts = count_sequence(table(frames, 1), table(frames, [1] * 14 + [2] * 11))
    assert checked(counts) == pytest.approx([71.2180, 100, 50.72, 96, 56, 1, 0, 0, 0], abs=5e-5)


@pytest.mark.parametrize(
    ("left_out", "expected"),
    [
        ([], [75.6355, 67.3708, 86.0852, 78.5397, 87.7665, 98, 147, 1544, 9289]),
        (range(14, 19), [75.5809, 67.3401, 86.0150, 78.4863, 87.6748, 88, 130, 1278, 7773]),
    ],
)
def test_reference_tracks_cut_into_segments(data, left_out, expected):
    segments = []
    for path in (data / "scores/trackers/deepocsort_exp1/data").iterdir():
        tables = read_ground_truth(data / "scores/gt" / path.stem / "gt/gt.txt"), read_results(path)
        for first in range(1, tables[0].frame[-1] - 28, 30):
            clips = [whole.between(first, first + 29) for whole in tables]
            segments.append(count_sequence(*(clip[~np.isin(clip.frame - first, left_out)] for clip in clips)))
    assert len(segments) == 83
    assert checked(sum(segments, Counts())) == pytest.approx(expected, abs=5e-5)


def test_empty_sides():
    nothing, person = table([], 1), table([1, 2], 1)
    missed, invented = count_sequence(person, nothing), count_sequence(nothing, person)
    assert (missed.metrics().fn, missed.metrics().ml, missed.metrics().idf1) == (2, 1, 0)
    assert (invented.metrics().fp, invented.metrics().mota) == (2, 0)
    assert (missed + invented).metrics().mota == -100
    assert count_sequence(nothing, nothing).metrics() == Counts().metrics()


@pytest.mark.parametrize("seed", range(5))
def test_scores_do_not_depend_on_how_ids_and_frames_are_named(seed):
    truth, result = crowd(seed), crowd(seed + 100)
    names = np.random.default_rng(seed).integers(-(2**63), 2**63, 12)
    renamed = [replace(side, id=names[side.id], frame=side.frame * 400_000) for side in (truth, result)]
    expected = count_sequence(truth, result).metrics()
    assert expected.tp > 0
    assert asdict(count_sequence(*renamed).metrics()) == pytest.approx(asdict(expected))


def test_the_sweep_finds_every_overlap_across_batches(monkeypatch):
    monkeypatch.setattr(overlaps, "_CANDIDATES_A_BATCH", 7)
    truth, result = crowd(1), crowd(2)
    found = overlaps.find_overlaps(truth, result)
    matrix = np.zeros((len(truth), len(result)))
    np.add.at(matrix, (found.row, found.column), found.iou)
    assert np.array_equal(matrix, iou(truth.xyxy, result.xyxy) * (truth.frame[:, None] == result.frame))


def test_too_many_overlaps_are_refused(monkeypatch):
    monkeypatch.setattr(overlaps, "MAX_PAIRS", 10)
    with pytest.raises(InputError, match="limit of 10 pairs"):
        count_sequence(crowd(1), crowd(2))


def test_a_box_that_is_not_a_number_is_a_false_positive():
    result = table([1, 1, 2], [5, 1, 1], [[np.nan] * 4, [10, 10, 30, 50], [10, 10, 30, 50]])
    metrics = count_sequence(table([1, 2], 1), result).metrics()
    assert (metrics.tp, metrics.fp) == (2, 1)


@pytest.mark.parametrize("seed", range(5))
def test_the_sparse_solver_for_many_ids_agrees_with_the_dense_one(monkeypatch, seed):
    truth, result = crowd(seed, frames=60), crowd(seed + 100, frames=60, people=9)
    expected = count_sequence(truth, result).idtp
    monkeypatch.setattr(assignment, "_MAX_DENSE_CELLS", 0)
    assert count_sequence(truth, result).idtp == expected > 0


def test_scored_truth_keeps_considered_pedestrians():
    truth = replace(table([1, 1, 1], [1, 2, 3]), score=np.array([1.0, 0, 1]))
    assert scored_truth(truth).id.tolist() == [1, 3]
    assert scored_truth(replace(truth, label=np.array([1, 1, 7]))).id.tolist() == [1]


def test_mot20_is_known_by_name():
    assert is_mot20("MOT20-01")
    assert not is_mot20("MOT17-02-FRCNN")
