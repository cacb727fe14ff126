"""The presets against the output of their authors' own code."""

import numpy as np
import pytest
from tracking.plain_trackers import plain_tracker

from trackshake.core.arrays import BoxTable
from trackshake.tracking.presets import PRESETS, preset_recipe

PUBLISHED = [(name, name, {}) for name, preset in PRESETS.items() if not preset.is_paper_setting]
UNGATED = [("deepsort-nogate", "deepsort-paper", {}), ("motdt-nogate", "motdt", {"gate": "off"})]


@pytest.fixture(scope="module")
def observations(data):
    with np.load(data / "golden/MOT17-09.npz") as stored:
        frame = stored["frame"]
        table = BoxTable(frame, frame, stored["xyxy"], stored["score"], feature=stored["feature"])
    numbers = range(264, 526)
    return list(zip(numbers, table.observations(numbers), strict=True))


@pytest.mark.parametrize(("result", "name", "settings"), PUBLISHED + UNGATED)
def test_gives_the_authors_ids_and_boxes(data, observations, result, name, settings):
    tracker = preset_recipe(name, name, settings).make()
    found = BoxTable.from_tracks(
        (number, tracker.update(seen.xyxy, seen.score, seen.feature)) for number, seen in observations
    )
    expected = np.loadtxt(data / f"golden/{result}.txt", delimiter=",")
    np.testing.assert_array_equal(np.column_stack([found.frame, found.id]), expected[:, :2])
    corner_and_size = np.hstack([found.xyxy[:, :2], found.xyxy[:, 2:] - found.xyxy[:, :2]])
    np.testing.assert_allclose(corner_and_size, expected[:, 2:6], atol=0.011)


@pytest.mark.parametrize("name", [name for name, _, _ in PUBLISHED])
def test_the_plain_rules_give_the_authors_ids_too(data, observations, name):
    plain = plain_tracker(name)
    ids = [plain.update(seen.xyxy, seen.score, seen.feature)[0] for _, seen in observations]
    expected = np.loadtxt(data / f"golden/{name}.txt", delimiter=",", usecols=1)
    np.testing.assert_array_equal(np.concatenate(ids), expected)
