"""A run folder saves all work that it can, and none that it must not."""

import shutil
from unittest import mock

import pytest
from scenes import Faint, contents, figures, quick_audit, render, write_sequence

import trackshake
from trackshake.attacks.banktweak import BankTweak
from trackshake.models.perception import Perception
from trackshake.sources.writing import encode_png


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    return quick_audit(write_sequence(folder / "street"), out=folder / "run")


@pytest.fixture
def again(original, tmp_path):
    """Audits a copy of the street into a copy of its finished run."""
    shutil.copytree(original.folder.parent, tmp_path, dirs_exist_ok=True)
    return lambda **options: quick_audit(tmp_path / "street", out=tmp_path / "run", **options)


@pytest.fixture
def attacks():
    with mock.patch.object(BankTweak, "perturb", autospec=True, side_effect=BankTweak.perturb) as perturb:
        yield perturb


def test_another_tracker_costs_no_attack_and_no_perception(original, again, attacks):
    with mock.patch.object(Perception, "observe", side_effect=AssertionError):
        result = again(trackers=["motdt-paper", "strongsort"])
    assert attacks.call_count == 0
    assert result.rows[:2] == original.rows
    added = result.results.row("motdt-paper", "banktweak")
    assert (added.swapped, added.attack_seconds) == (3, original.rows[1].attack_seconds)


def test_another_attack_joins_the_earlier_one(again, attacks):
    assert [row.attack for row in again(attacks="noise").rows] == ["none", "banktweak", "noise"]
    assert attacks.call_count == 0


@pytest.mark.parametrize(
    "change",
    [
        {"eps": 1},
        {"seed": 1},
        {"window": (7, 11)},
        {"embedder": "scenes:Cloth:size=64x32"},
        {"surrogates": "scenes:Detached:size=32x32"},
        {"detector": "scenes:Spotter:score=0.95"},
        {"detections": "det/det.txt"},
    ],
    ids=lambda change: next(iter(change)),
)
def test_changed_settings_give_what_a_fresh_folder_gives(original, again, attacks, tmp_path, change):
    result = again(**change)
    assert attacks.call_count == 1
    assert figures(result) == figures(quick_audit(tmp_path / "street", **change))
    assert trackshake.open_run(tmp_path / "run/earlier/1").rows == original.rows


def test_a_changed_frame_is_attacked_anew(again, attacks, tmp_path):
    (tmp_path / "street/img1/000007.png").write_bytes(encode_png(render(7, people=2)))
    assert again().rows[1].pairs == 1
    assert attacks.call_count == 1


def test_changed_labels_are_scored_anew_without_an_attack(original, again, attacks, tmp_path):
    labels = tmp_path / "street/gt/gt.txt"
    labels.write_text("\n".join(labels.read_text().splitlines()[::2]))
    assert again().rows[0].idf1 < original.rows[0].idf1 - 20
    assert attacks.call_count == 0


def test_other_weights_under_the_same_name_are_another_model(again):
    assert [again(embedder=Faint(slope)).rows[1].clips_attacked for slope in (0.0, 1.0)] == [0, 1]


def test_an_edited_tracker_is_replayed(again):
    def mine():
        return trackshake.make_tracker(preset)

    for preset, swapped in [("deepsort-paper", 3), ("deepsort", 0)]:  # noqa: B007
        assert again(trackers=mine).results.row("mine", "banktweak").swapped == swapped


def test_a_damaged_store_is_mended(original, again, tmp_path):
    for entry in (tmp_path / "run/store").rglob("*.npz"):
        entry.write_bytes(entry.read_bytes()[:1000])
    assert figures(again()) == figures(original)


def test_damaged_results_are_refused_and_left_alone(again, tmp_path):
    (tmp_path / "run/results.json").write_text('{"format": 1, "rows": [')
    before = contents(tmp_path)
    for attempt in (again, lambda: trackshake.open_run(tmp_path / "run")):
        with pytest.raises(trackshake.InputError, match=r"results\.json is damaged"):
            attempt()
    assert contents(tmp_path).items() >= before.items()
