"""No attack leaves its budget, whatever the pixels and however little the models give it to follow."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scenes import CPU, Faint, Spotter, attack_scene, quick_audit, render, write_sequence

from trackshake.attacks.log import AttackLog
from trackshake.attacks.registry import ATTACKS, open_attack
from trackshake.attacks.solver import Assessment, Canvas, Schedule, solve
from trackshake.models.loading import Loader
from trackshake.models.perception import Perception
from trackshake.sources.images import read_image

UNAIMED = [name for name, entry in ATTACKS.items() if entry.through != "tracker"]


def changes(label, scene):
    log, before = AttackLog(), np.array(scene.images)
    images = np.array(list(open_attack(label).attack.perturb(scene, log)))
    assert images.dtype == np.uint8 and images.shape == before.shape
    assert np.array_equal(scene.images, before)
    return np.abs(images.astype(int) - before), log


@pytest.fixture(scope="module")
def crowded():
    """Boxes of the first two people overlap, so that TraSw has a pair too."""
    scene = attack_scene(people=4)
    clean = [seen[np.lexsort(seen.xyxy.T)] for seen in scene.clean]
    for seen in clean:
        seen.xyxy[1] = seen.xyxy[0] + [6, 0, 6, 0]
    return replace(scene, clean=clean)


@pytest.mark.parametrize("name", UNAIMED)
@settings(max_examples=4)
@given(seed=st.integers(0, 999), eps=st.sampled_from([1, 2, 4, 16, 255]), is_paper=st.booleans())
def test_every_attack_keeps_to_its_budget(crowded, name, seed, eps, is_paper):
    images = np.array(crowded.images)
    draws = np.random.default_rng(seed).random(images.shape)
    images[draws < 0.02], images[draws > 0.98] = 0, 255  # where an unclipped step would wrap round
    scene = replace(crowded, images=list(images), eps=eps, seed=seed, solver="paper" if is_paper else "fast")
    changed, log = changes(name if name == "noise" else f"{name}:steps=2", scene)
    assert log.targets
    assert changed.max() <= eps


@pytest.mark.parametrize("name", UNAIMED)
def test_a_budget_of_zero_changes_no_pixel(crowded, name):
    assert not changes(name, replace(crowded, eps=0))[0].any()


@pytest.mark.parametrize("solver", ["fast", "paper"])
@pytest.mark.parametrize("slope", [0.0, 1e-30, float("nan")])
def test_an_embedder_with_nothing_to_follow(slope, solver):
    scene = attack_scene(people=2, embedder=Faint(slope), solver=solver)
    changed, log = changes("banktweak:steps=3", scene)
    assert log.pairs
    assert changed.max() <= scene.eps


class FaintSpotter(Spotter):
    def __init__(self, slope):
        super().__init__()
        self.slope = slope

    def forward(self, frames):
        return super().forward(frames.detach() + self.slope * (frames - frames.detach()))


@pytest.mark.parametrize("slope", [0.0, 1e-30])
@pytest.mark.parametrize("name", [name for name, entry in ATTACKS.items() if entry.through == "boxes"])
def test_a_detector_with_nothing_to_follow(crowded, name, slope):
    perception = Perception(Loader(CPU).detector(FaintSpotter(slope)), crowded.perception.embedder, CPU)
    changed, log = changes(f"{name}:steps=2", replace(crowded, perception=perception))
    assert log.pursuits
    assert changed.max() <= crowded.eps


def test_the_adaptive_attack_keeps_to_its_budget_and_window(tmp_path):
    street, attack = write_sequence(tmp_path / "street"), "adaptive:trials=120,bypass=off"
    result = quick_audit(street, attacks=attack, eps=3, save_frames=True)
    files = sorted((result.folder / result.rows[1].frames / "street").glob("*.png"))
    changed = [np.abs(read_image(file).astype(int) - render(int(file.stem))).max() for file in files]
    assert max(changed) == 3
    assert changed[:5] + changed[10:] == [0] * 11


class Erratic:
    """A goal whose gradients are anything at all, on windows that overlap."""

    def __init__(self, random):
        self.random = random
        self.seen = []

    def assess(self, frame, step, is_last):
        self.seen.append(frame.clone())
        values = np.array([0, 1e-38, -1e38, 1, -1, np.inf, -np.inf, np.nan], np.float32)
        windows = [
            (slice(top, top + 4), slice(left, left + 4)) for top, left in self.random.integers(5, size=(3, 2))
        ]
        gradients = [(window, torch.from_numpy(self.random.choice(values, (3, 4, 4)))) for window in windows]
        return Assessment(self.random.choice([1.0, 2.0, np.inf, np.nan]), gradients)


@given(st.integers(0, 999), st.integers(0, 255), st.floats(0.1, 300), st.floats(0, 1))
def test_every_iterate_is_an_8_bit_frame_within_the_budget(seed, eps, size, momentum):
    random = np.random.default_rng(seed)
    image = random.choice(np.array([0, 1, 128, 254, 255], np.uint8), (8, 8, 3))
    goal = Erratic(random)
    result = solve(Canvas(image, eps, CPU), goal, Schedule([size] * 4, momentum))
    iterates = torch.stack(goal.seen).permute(0, 2, 3, 1).numpy() * 255
    np.testing.assert_allclose(iterates, iterates.round().clip(0, 255), atol=1e-3)
    assert np.abs(iterates.round() - image).max() <= eps
    assert any(np.array_equal(result, iterate.round()) for iterate in iterates)
