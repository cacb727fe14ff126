from dataclasses import asdict

import numpy as np
import pytest

from trackshake.api.score import score

trackeval = pytest.importorskip("trackeval")

FRAMES, SEQUENCES = 14, 40
PERCENT = ("IDF1", "IDP", "IDR", "HOTA", "DetA", "AssA", "LocA", "MOTA", "MOTP")
COUNTS = ("IDSW", "Frag", "CLR_TP", "CLR_FP", "CLR_FN", "MT", "PT", "ML")


def random_rows(rng, has_classes):
    """A crowd with distractors, misses, doubled tracks and switches. On a coarse grid, ties abound."""
    people, grid = rng.integers(1, 10), rng.choice([0.01, 5, 10])
    start = np.hstack([rng.uniform(0, 40, (people, 2)), rng.uniform(20, 40, (people, 2))])
    labels = rng.choice([1, 1, 1, 1, 1, 2, 3, 6, 7, 8, 12], people) if has_classes else [-1] * people
    flags = rng.random(people) < 0.85
    ids = np.arange(2 * people)
    truth, result = [], []
    for frame in range(1, FRAMES + 1):
        boxes = np.round((start + rng.normal(0, 2, start.shape)) / grid) * grid
        found = np.round((boxes + rng.normal(0, 2, start.shape)) / grid) * grid
        if rng.random() < 0.2:
            ids = rng.permutation(ids)
        labelled, tracked = rng.choice([0, 0.9, 1], 2, p=[0.1, 0.6, 0.3])
        for person in range(people):
            if rng.random() < labelled:
                truth.append([frame, person, *boxes[person], flags[person], labels[person], 1])
            for track, chance in ((person, tracked), (person + people, tracked / 4)):
                if rng.random() < chance:
                    result.append([frame, ids[track], *found[person], 1, -1, -1, -1])
    return rng.permutation(truth), rng.permutation(result)


def trackeval_scores(root, benchmark, names):
    dataset = trackeval.datasets.MotChallenge2DBox(
        {
            "GT_FOLDER": str(root / "gt"),
            "TRACKERS_FOLDER": str(root / "trackers"),
            "BENCHMARK": benchmark,
            "SEQ_INFO": dict.fromkeys(names, FRAMES),
            "SKIP_SPLIT_FOL": True,
            "PRINT_CONFIG": False,
        }
    )
    data = {
        name: dataset.get_preprocessed_seq_data(dataset.get_raw_seq_data("one", name), "pedestrian")
        for name in names
    }
    scores = {name: {} for name in [*names, "combined"]}
    for family in (trackeval.metrics.HOTA, trackeval.metrics.CLEAR, trackeval.metrics.Identity):
        metric = family({"PRINT_CONFIG": False})
        each = {name: metric.eval_sequence(data[name]) for name in names}
        for name, values in {**each, "combined": metric.combine_sequences(each)}.items():
            scores[name] |= {key.lower(): 100 * np.mean(values[key]) for key in PERCENT if key in values}
            scores[name] |= {key.lower().removeprefix("clr_"): values[key] for key in COUNTS if key in values}
    return scores


@pytest.mark.parametrize(("seed", "benchmark"), list(enumerate(["MOT15", "MOT17", "MOT20"])))
def test_random_sequences_score_as_in_trackeval(tmp_path, seed, benchmark):
    rng = np.random.default_rng(seed)
    names = [f"{benchmark}-{number:02d}" for number in range(SEQUENCES)]
    for name in names:
        paths = tmp_path / f"gt/{name}/gt/gt.txt", tmp_path / f"trackers/one/data/{name}.txt"
        for path, rows in zip(paths, random_rows(rng, has_classes=benchmark != "MOT15"), strict=True):
            path.parent.mkdir(parents=True, exist_ok=True)
            np.savetxt(path, rows, fmt="%g", delimiter=",")

    expected = trackeval_scores(tmp_path, benchmark, names)
    combined = asdict(score(tmp_path / "gt", tmp_path / "trackers/one/data"))
    found = {**combined.pop("sequences"), "combined": combined}
    for name in expected:
        assert found[name] == pytest.approx(expected[name], abs=1e-9), name
