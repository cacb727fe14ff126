"""Every attack with every detector family, on a still scene and small random models."""

import numpy as np
import pytest
import torch
from small_models import CPU, FAMILIES, frame_of, scene, small_detector
from torch import nn

from trackshake.attacks.base import Scene
from trackshake.attacks.log import AttackLog
from trackshake.attacks.registry import open_attack
from trackshake.core.geometry import centre, iou
from trackshake.models.loading import Loader
from trackshake.models.perception import Perception

IMAGE = scene()
EPS = 4


def small_embedder():
    """Listens to fine texture, as a trained embedder does."""
    with torch.random.fork_rng():
        torch.manual_seed(0)
        edges = nn.Conv2d(3, 4, 2, bias=False)
        edges.weight.data -= edges.weight.data.mean((2, 3), keepdim=True)
        return nn.Sequential(
            nn.AdaptiveAvgPool2d((16, 8)), edges, nn.Flatten(), nn.Linear(420, 8, bias=False)
        )


def calm(detector):
    """One grey level scrambles a random DETR's boxes, so it is shown only a share of each change."""
    candidates, clean = detector.candidates, frame_of(IMAGE)
    detector.candidates = lambda frame, rough=False: candidates(clean.lerp(frame, 0.15))


@pytest.fixture(scope="module", params=FAMILIES)
def perception(request, tmp_path_factory):
    loader = Loader(CPU)
    embedder = loader.embedder(small_embedder())
    embedder.crop_size = (16, 8)
    choice = small_detector(request.param, tmp_path_factory.mktemp("detector"))
    detector = loader.detector(choice)
    if request.param == "detr":
        calm(detector)
    return Perception(detector, embedder, CPU)


@pytest.fixture(scope="module")
def clean(perception):
    return perception.observe(IMAGE, 1)


@pytest.fixture
def attack(perception, clean):
    def run(label, frames=1, solver="fast"):
        length = 13 + frames
        window = range(12, 12 + frames)
        known = Scene(
            range(1, length + 1), window, [IMAGE] * frames, [clean] * length, perception, EPS, solver
        )
        log = AttackLog()
        images = list(open_attack(label).attack.perturb(known, log))
        assert len(images) == frames
        for image in images:
            assert image.dtype == np.uint8
            assert np.abs(image.astype(int) - IMAGE).max() <= EPS
        return [perception.observe(image, 1) for image in images], log

    return run


def confident(seen):
    return seen[seen.score >= 0.4]


def best_overlap(boxes, seen):
    return iou(boxes, seen.xyxy).max(axis=1, initial=0)


@pytest.mark.parametrize(("label", "solver"), [("fn", "fast"), ("fn:steps=8", "paper")])
def test_fn_erases_the_detections(attack, clean, label, solver):
    (seen,), log = attack(label, solver=solver)
    assert len(confident(clean)) >= 5
    assert len(confident(seen)) == 0
    assert log.targets == len(clean)


def test_daedalus_floods(attack, clean):
    (seen,), _ = attack("daedalus:steps=8")
    assert len(confident(seen)) >= 4 * len(confident(clean))


def test_fnf_surrounds_the_detections(attack, clean, perception):
    (seen,), log = attack("fnf")
    wanted = open_attack("fnf").attack.false_boxes(confident(clean).xyxy)
    assert len(confident(seen)) >= 2 * len(confident(clean))
    if perception.boxes.name != "detr":  # whose random queries cannot be steered so far
        assert best_overlap(wanted, confident(seen)).mean() > best_overlap(wanted, confident(clean)).mean()
    assert log.pursuits[0].reached < log.pursuits[0].by_step[0]


@pytest.mark.parametrize("name", ["daedalus", "fnf"])
def test_the_cap_holds_on_what_perception_finds(attack, clean, name):
    seen, _ = attack(f"{name}:cap=3,steps=8")
    counts = [len(confident(frame)) / len(confident(clean)) for frame in seen]
    assert 1 < max(counts) <= 3


def test_hijack_misplaces_the_boxes_and_then_hides_them(attack, clean):
    (misplaced, erased), log = attack("hijack:tracker=sort", frames=2)
    width = clean.xyxy[:, 2] - clean.xyxy[:, 0]
    wanted = clean.xyxy + np.outer(0.42 * width, [1, 0, 1, 0])  # SORT matches from an overlap of 0.3
    assert best_overlap(wanted, misplaced).mean() > best_overlap(wanted, clean).mean()
    assert best_overlap(clean.xyxy, erased).mean() < 0.5
    assert [pursuit.goal for pursuit in log.pursuits] == ["misplace", "erase"]


def test_trasw_loosens_the_tracks_of_overlapping_pairs(attack, clean):
    (seen,), log = attack("trasw:tracker=sort")
    pairs = np.array(log.pairs)
    assert len(pairs) and log.targets == 2 * len(pairs)
    assert (iou(pairs[:, 0], pairs[:, 1]).diagonal() >= 0.2).all()
    assert len(np.unique(centre(pairs).reshape(-1, 2), axis=0)) == log.targets
    assert best_overlap(pairs.reshape(-1, 4), seen).mean() < 0.8


def test_banktweak_brings_each_look_nearer_to_the_partner(attack):
    _, log = attack("banktweak:steps=8", frames=5)
    copies = [pursuit for pursuit in log.pursuits if pursuit.goal == "copy" and pursuit.reached is not None]
    assert copies
    assert np.mean([copy.reached for copy in copies]) < 0.8 * np.mean([copy.by_step[0] for copy in copies])
