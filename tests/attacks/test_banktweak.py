"""BankTweak's frames, judged by what perception finds in them, and the noise control."""

from dataclasses import replace

import numpy as np
import pytest
from scenes import attack_scene, boxes_at

from trackshake.attacks.log import AttackLog
from trackshake.attacks.registry import open_attack
from trackshake.core.geometry import centre, match_boxes


@pytest.fixture(scope="module")
def scene():
    return attack_scene()


def run(label, scene):
    log = AttackLog()
    return np.array(list(open_attack(label).attack.perturb(scene, log))), log


def pairs_of(log):
    """As people of the scene."""
    return match_boxes(np.reshape(log.pairs, (-1, 4)), boxes_at(1, 6).astype(float), 0.9).reshape(-1, 2)


def looks(scene, images):
    """Frames x people x features."""
    seen = [scene.perception.observe(image, 1) for image in images]
    boxes = (boxes_at(scene.numbers[position], 6).astype(float) for position in scene.window)
    return np.array(
        [one.feature[match_boxes(at, one.xyxy, 0.9)] for one, at in zip(seen, boxes, strict=True)]
    )


@pytest.mark.parametrize(("label", "solver"), [("banktweak", "fast"), ("banktweak:steps=8", "paper")])
def test_the_five_frames_show_what_the_schedule_says(scene, label, solver):
    images, log = run(label, replace(scene, solver=solver))
    shown, true = looks(scene, images), looks(scene, scene.images)
    assert sorted(pairs_of(log).ravel()) == list(range(6))
    for a, b in pairs_of(log):
        x, y = shown[0, a], shown[0, b]
        assert min(1 - x @ true[0, a], 1 - y @ true[0, b], 1 - x @ y) > scene.match_distance
        wanted = [(true[1, b], y), (x, true[2, a]), (y, true[3, b]), (true[4, a], x)]
        assert (1 - (shown[1:, [a, b]] * np.array(wanted)).sum(2)).max() < scene.match_distance


@pytest.mark.parametrize("name", ["banktweak", "noise"])
def test_only_people_are_perturbed(scene, name):
    changed = run(name, scene)[0] != scene.images
    assert changed.any(axis=(1, 2, 3)).all()
    for position, frame in zip(scene.window, changed, strict=True):
        for left, top, right, bottom in boxes_at(scene.numbers[position], 6):
            frame[top:bottom, left:right] = False
    assert not changed.any()


def test_without_step_2_the_last_two_frames_are_clean(scene):
    whole, first_step = run("banktweak", scene)[0], run("banktweak:step2=off", scene)[0]
    assert np.array_equal(first_step[:3], whole[:3])
    assert np.array_equal(first_step[3:], scene.images[3:])


def test_neighbours_are_paired_unless_pairing_is_random(scene):
    def pairs(label, seed):
        return np.array(run(label, replace(scene, seed=seed, eps=0))[1].pairs)

    assert np.linalg.norm(np.diff(centre(pairs("banktweak", 0)), axis=1), axis=2).max() == 48
    assert np.array_equal(pairs("banktweak", 0), pairs("banktweak", 1))
    assert not np.array_equal(pairs("banktweak:pairing=random", 0), pairs("banktweak:pairing=random", 1))


@pytest.mark.parametrize(("people", "pairs"), [(0, 0), (1, 0), (3, 1)])
def test_one_without_a_partner_is_left_alone(people, pairs):
    scene = attack_scene(people)
    images, log = run("banktweak", scene)
    assert (len(log.pairs), log.had_effect) == (pairs, bool(pairs))
    assert np.array_equal(images, scene.images) == (not pairs)


def test_noise_spends_the_whole_budget_with_no_bias(scene):
    change = run("noise:region=frame", scene)[0].astype(int) - scene.images
    assert np.unique(change).tolist() == [-4, 4]
    assert abs(change.mean()) < 0.05
