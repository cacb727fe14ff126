"""The tracker's interface, and its settings."""

import pickle
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from tracking.crowds import box, crowd, make, see

from trackshake.core.errors import InputError
from trackshake.tracking.presets import PRESETS, preset_recipe
from trackshake.tracking.settings import TrackerSettings


def replay(tracker, frames):
    results = [tracker.update(xyxy, score, feature, warp=warp) for xyxy, score, feature, warp in frames]
    return [(tracks.id.tolist(), tracks.xyxy.tolist()) for tracks in results]


@pytest.mark.parametrize("name", PRESETS)
def test_a_copy_goes_on_alike_and_apart(name):
    frames, tracker = list(crowd(0)), make(name)
    replay(tracker.copy(), frames[:5])
    start = replay(tracker, frames[:40])
    twin = tracker.copy()
    replay(tracker.copy(), crowd(1))
    assert (
        start + replay(twin, frames[40:])
        == start + replay(tracker, frames[40:])
        == replay(make(name), frames)
    )


def test_the_trace_shows_a_feature_planted_through_overlap():
    tracker = make("deepsort-paper", budget=3)
    for _ in range(4):
        see(tracker, box(0), box(300))
    see(tracker, box(600), box(0), box(300), looks=[7, 5, 1])
    trace = tracker.trace()
    assert dict(zip(trace.detection, trace.stage, strict=True)) == {0: "birth", 1: "overlap", 2: "appearance"}
    assert trace.banked.all()
    assert tracker.bank(trace.id[trace.detection == 1].item()).argmax(1).tolist() == [0, 0, 5]
    with pytest.raises(InputError, match="no live track with the id 9"):
        tracker.bank(9)


def test_banks_survive_a_flood_of_false_alarms():
    tracker, looks = make("deepsort"), np.eye(512)
    for count in 1, 1, 1, 512, 1:
        tracks = tracker.update([box(50 * index) for index in range(count)], None, looks[:count])
    assert tracks.id.tolist() == [1]
    np.testing.assert_array_equal(tracker.copy().bank(1), looks[[0] * 5])


def test_a_low_score_match_leaves_the_bank_alone():
    tracker = make("botsort-reid")
    see(tracker, box(0))
    see(tracker, box(0), score=0.3, looks=[1])
    assert (tracker.trace().stage.tolist(), tracker.trace().banked.tolist()) == (["low"], [False])
    assert tracker.bank(1).tolist() == [np.eye(8)[0].tolist()]


@pytest.mark.parametrize("name", PRESETS)
def test_live_tracks_look_one_frame_ahead(name):
    tracker = make(name)
    assert tracker.live().predicted.shape == (0, 4)
    for step in range(40):
        see(tracker, box(3 * step))
    see(tracker, box(120), box(500))
    live = tracker.live()
    assert (live.id.tolist(), live.age.tolist(), live.gap.tolist()) == ([1, 2], [40, 0], [0, 0])
    assert live.confirmed.tolist() == [True, PRESETS[name].life.streak]
    np.testing.assert_allclose(live.predicted, [box(123), box(500)], atol=0.1)
    np.testing.assert_allclose(live.velocity, [[3, 0], [0, 0]], atol=0.1)
    np.testing.assert_array_equal(tracker.live().predicted, live.predicted)


def test_takes_an_object_shaped_like_supervisions_detections():
    frames = list(crowd(0, frames=10))
    inside, beside, plain = make("deepsort"), make("deepsort"), make("deepsort")
    for xyxy, score, feature, _ in frames:
        expected = plain.update(xyxy, score, feature).id.tolist()
        detections = SimpleNamespace(xyxy=xyxy, confidence=score, data={})
        assert beside.update(detections, feature=feature).id.tolist() == expected
        detections.data["feature"] = feature
        assert inside.update(detections).id.tolist() == expected
    assert expected


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"xyxy": np.zeros((1, 6))}, r"xyxy must have the shape \(n, 4\), not \(1, 6\)"),
        ({"xyxy": [["a"] * 4]}, "xyxy is not an array of numbers"),
        ({"xyxy": np.zeros((10_001, 4))}, "the limit is 10000"),
        ({"score": [0.9, 0.9]}, r"score must have the shape \(1,\)"),
        ({"feature": None}, "needs a feature for each box"),
        ({"feature": np.ones(8)}, r"feature must have the shape \(1, d\)"),
        ({"feature": np.ones((1, 4))}, "4 numbers, but earlier ones had 8"),
        ({"warp": np.eye(3)}, r"warp must have the shape \(2, 3\)"),
        ({"warp": np.full((2, 3), np.nan)}, "not finite"),
        ({"frame": np.zeros((40, 40, 3))}, "uint8"),
    ],
)
def test_bad_input_is_refused_and_costs_no_step(change, message):
    tracker = make("strongsort")
    see(tracker, box(0))
    with pytest.raises(InputError, match=f"^strongsort, step 2: .*{message}"):
        tracker.update(**{"xyxy": [box(0)], "score": [0.9], "feature": np.eye(1, 8)} | change)
    assert tracker.live().age.tolist() == [0]


def test_recipes_say_what_to_feed_and_survive_pickling():
    recipes = {name: pickle.loads(pickle.dumps(preset_recipe(name, name, {}))) for name in PRESETS}
    without_features = {name for name, recipe in recipes.items() if not recipe.needs_features}
    assert without_features == {"sort", "bytetrack", "botsort", "ocsort"}
    assert {name: recipe.camera for name, recipe in recipes.items() if recipe.camera} == {
        "strongsort": "ecc",
        **dict.fromkeys(["botsort", "botsort-reid", "smiletrack", "deepocsort"], "flow"),
    }
    assert all(recipe.is_paper_setting == name.endswith("-paper") for name, recipe in recipes.items())
    assert preset_recipe("b", "bytetrack", {"first_stage": "appearance"}).needs_features
    assert preset_recipe("s", "strongsort", {"camera": "off"}).camera is None


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("sort", {"gate": "off"}, "gate has no effect"),
        ("botsort-reid", {"motion_weight": "0.1"}, "motion_weight has no effect"),
        ("strongsort", {"budget": "5"}, "budget has no effect"),
        ("deepsort", {"bank": "ema", "budget": "5"}, "budget has no effect"),
        ("deepsort", {"gate": "0"}, "gate=0"),
        ("deepsort", {"gates": "1"}, "has no setting 'gates'"),
        ("bytetrack", {"score": "0.05"}, "must be under score"),
    ],
)
def test_bad_settings_are_refused(name, settings, message):
    with pytest.raises(InputError, match=f"^as typed.*{message}"):
        preset_recipe("as typed", name, settings)


@pytest.mark.parametrize("name", PRESETS)
def test_every_setting_is_refused_or_changes_the_tracks(name):
    preset, frames = PRESETS[name], list(crowd(3, people=30))
    other_values = {
        "score": "0.8",
        "low_score": "0.45",
        "birth_score": "0.95",
        "overlap": "0.1",
        "appearance": "0.02",
        "gate": "0.1",
        "motion_weight": "0.3",
        "bank": "gallery" if preset.bank.momentum else "ema",
        "budget": "1",
        "momentum": "0.1",
        "min_hits": "5",
        "max_age": "3",
        "camera": "off" if preset.camera else "ecc",
        "first_stage": "appearance",
    }
    assert other_values.keys() == TrackerSettings.model_fields.keys()
    unchanged = replay(make(name), frames)
    for setting, value in other_values.items():
        try:
            tracker = make(name, **{setting: value})
        except InputError as error:
            assert f"{setting} has no effect" in str(error)
        else:
            assert replay(tracker, frames) != unchanged, setting


def test_numba_is_loaded_only_to_track_and_torch_never():
    script = """
import sys
import trackshake.tracking.camera
from trackshake.tracking.presets import preset_recipe
recipe = preset_recipe("deepsort", "deepsort", {"gate": "off"})
assert "numba" not in sys.modules
recipe.make()
assert "numba" in sys.modules and "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
