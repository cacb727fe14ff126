"""The baselines' rules, on a detector whose answers are plain, and their effect on real frames."""

import tracemalloc
from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from trackshake.attacks.base import Scene
from trackshake.attacks.hijack import farthest_match
from trackshake.attacks.log import AttackLog
from trackshake.attacks.registry import ATTACKS, open_attack
from trackshake.attacks.wanted import WantedSetLoss
from trackshake.core.arrays import BoxTable, Observation
from trackshake.core.errors import InputError
from trackshake.core.geometry import aligned_iou, boxes_at, centre, iou
from trackshake.models.detector import Candidates
from trackshake.models.loading import Loader
from trackshake.models.perception import Perception
from trackshake.tracking.registry import open_tracker

CPU = torch.device("cpu")
BASELINES = ["fn", "daedalus", "fnf", "hijack", "trasw"]
# Black and white rows put the pixel range to the test.
IMAGE = np.concatenate(
    [np.full((rows, 8, 3), level, np.uint8) for rows, level in [(6, 128), (1, 0), (1, 255)]]
)
PEOPLE = np.array([[100.0, 100, 140, 200], [120, 100, 160, 200], [300, 100, 340, 200]])


class Dials(nn.Module):
    """A candidate for each person, whose place and score are read off one row of pixels."""

    def __init__(self, fault=None):
        super().__init__()
        self.fault = fault

    def forward(self, frames):
        dials = (frames[0, :, : len(PEOPLE)].mean(2).T - 128 / 255) * 255 / 4
        if self.fault == "tiny gradient":
            dials = dials.detach() + 1e-30 * (dials - dials.detach()) + 1e-30 * frames.sum()
        if self.fault == "nan gradient":
            dials = dials + (0 * frames.sum()).sqrt()
        boxes = torch.tensor(PEOPLE) + 40 * dials[:, :2].repeat(1, 2)
        scores = (2 + 8 * dials[:, 2]).sigmoid()
        if self.fault == "phantoms":  # five more, which no pixel can remove
            phantoms = torch.tensor(PEOPLE[2]) + 200 * torch.arange(1, 6)[:, None]
            return torch.cat([boxes, phantoms]), torch.cat([scores, torch.ones(5)])
        if self.fault == "zero gradient":
            return boxes.round(), scores.round()
        if self.fault == "no gradient":
            return boxes.detach(), scores.detach()
        if self.fault == "nan outputs" and dials.any():
            return boxes * torch.nan, scores * torch.nan
        if self.fault == "no candidates" and dials.any():
            return boxes[:0], scores[:0]
        return boxes, scores


def still_scene(fault=None, frames=3, **changes):
    detector = Loader(CPU).detector(Dials(fault))
    detector.candidates_per_box = 1
    perception = Perception(detector, None, CPU)
    clean = [perception.observe(IMAGE, 1)] * (14 + frames)
    window = range(12, 12 + frames)
    return replace(Scene(range(1, len(clean) + 1), window, [IMAGE] * frames, clean, perception), **changes)


def run(label, scene):
    log = AttackLog()
    images = list(open_attack(label).attack.perturb(scene, log))
    for image, clean in zip(images, scene.images, strict=True):
        assert image.dtype == np.uint8
        assert np.abs(image.astype(int) - clean).max() <= scene.eps
    assert AttackLog.model_validate_json(log.model_dump_json()) == log
    return images, log


def as_attacked(scene, images):
    seen = [scene.perception.observe(image, 1) for image in images]
    return [*scene.clean[: scene.window.start], *seen, *scene.clean[scene.window.stop :]]


def final_ids(observations):
    """ByteTrack's id for each detection of the last frame that it reports."""
    tracker = open_tracker("bytetrack").make()
    *_, tracks = (tracker.update(seen.xyxy, seen.score) for seen in observations)
    return dict(zip(tracks.detection.tolist(), tracks.id.tolist(), strict=True))


def changed_ids(scene, images):
    clean, attacked = final_ids(scene.clean), final_ids(as_attacked(scene, images))
    return sum(attacked.get(row, id_) != id_ for row, id_ in clean.items())


def random_candidates(random, count):
    points = random.uniform(0, 1000, (count, 2))
    boxes = boxes_at(points + random.normal(0, 5, (count, 2)), random.uniform(10, 200, (count, 2)))
    return Candidates(*(torch.tensor(x, dtype=torch.float32) for x in (boxes, random.random(count), points)))


def test_the_baselines_work_through_boxes():
    assert [name for name, entry in ATTACKS.items() if entry.through == "boxes"] == BASELINES


def test_the_wanted_set_loss_by_hand():
    boxes = torch.tensor([[1.0, 0, 21, 20], [50, 50, 60, 60]])
    candidates = Candidates(boxes, torch.tensor([0.5, 0.75]), torch.tensor([[5.0, 10], [55, 55]]))
    loss = WantedSetLoss(1)(candidates, np.array([[0.0, 0, 10, 20]]))
    assert loss.item() == pytest.approx(np.log(2) + np.log(4) + 4 * (0.6 + np.log(2)), abs=1e-4)


@given(st.integers(0, 999), st.integers(0, 40), st.sampled_from([0, 3, 300, 5000]), st.sampled_from([4, 16]))
def test_a_candidate_goes_to_its_cheapest_claimant(seed, wanted_count, count, per_box):
    random = np.random.default_rng(seed)
    candidates = random_candidates(random, count)
    wanted = random_candidates(random, wanted_count).boxes.double().numpy()
    claims = []
    for owner, box in enumerate(wanted):
        reach = (np.abs(candidates.points.numpy() - centre(box)) / (box[2:] - box[:2])).max(axis=1, initial=0)
        overlap = aligned_iou(box, candidates.boxes.numpy())
        costs = -np.log(candidates.scores.numpy()) / 2 - 3 * np.log(overlap + 1e-8)
        costs += 1e5 * np.maximum(0, reach - 0.5)
        claims += [(costs[row], row, owner) for row in costs.argsort()[:per_box]]
    owners, chosen, fades = WantedSetLoss(per_box).assign(candidates, wanted)
    assert dict(zip(chosen, owners, strict=True)) == {row: owner for _, row, owner in sorted(claims)[::-1]}
    assert np.flatnonzero(~fades).tolist() == sorted(chosen)


def test_a_crowd_is_assigned_in_little_memory():
    random = np.random.default_rng(0)
    candidates = random_candidates(random, 23_625)  # YOLOX's cells at 800 x 1440
    wanted = random_candidates(random, 4 * 200).boxes.double().numpy()
    tracemalloc.start()
    owners, _, _ = WantedSetLoss(16).assign(candidates, wanted)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert len(set(owners)) > 700
    assert peak < 10e6  # the whole matrix would take 150 MB


@pytest.mark.parametrize(("label", "overlap"), [("fnf", 0.36), ("fnf:shift=0.3,size=0.4", 0.16)])
def test_fnf_boxes_overlap_the_original_as_published(label, overlap):
    boxes = open_attack(label).attack.false_boxes(PEOPLE[:1])
    assert iou(PEOPLE[:1], boxes)[0] == pytest.approx([overlap] * 4)
    assert len(np.unique(boxes, axis=0)) == 4


@pytest.mark.parametrize(("cap", "targets"), [(1, 0), (1.9, 0), (2, 1), (3.5, 2), (4, 3), (9, 3)])
def test_under_a_cap_fnf_takes_fewer_targets(cap, targets):
    assert run(f"fnf:cap={cap},steps=1", still_scene())[1].targets == targets


@pytest.mark.parametrize("name", ["daedalus", "fnf"])
def test_a_frame_that_cannot_obey_the_cap_stays_clean(name):
    scene = still_scene()
    scene = still_scene("phantoms", clean=[seen[:1] for seen in scene.clean])
    images, log = run(f"{name}:cap=4", scene)
    assert log.targets == 1
    assert np.array_equal(images, scene.images)


@given(st.floats(0.05, 0.95), st.sampled_from([-3.0, 0.0, 3.0]))
def test_hijack_moves_a_box_against_its_motion_as_far_as_it_matches(least_overlap, speed):
    (moved,) = farthest_match(PEOPLE[:1], np.array([[speed, 0]]), least_overlap)
    shift = (moved - PEOPLE[0]) / 40 * (-1 if speed > 0 else 1)
    farthest = (1 - least_overlap) / (1 + least_overlap)
    assert farthest - 0.0201 < shift[0] <= farthest + 1e-9
    assert shift == pytest.approx([shift[0], 0, shift[0], 0])


def test_hijack_changes_ids_that_erasing_does_not():
    scene = still_scene(frames=8)  # ByteTrack takes a box back at an overlap of 0.1, so the coast is long
    assert changed_ids(scene, run("hijack", scene)[0]) > changed_ids(scene, run("fn", scene)[0]) == 0


@pytest.mark.parametrize("solver", ["fast", "paper"])
def test_trasw_exchanges_the_pair_that_overlaps(solver):
    scene = still_scene(frames=5, solver=solver)
    images, log = run("trasw", scene)
    assert np.array_equal(log.pairs, [PEOPLE[:2]])
    assert final_ids(scene.clean) == {0: 1, 1: 2, 2: 3}
    assert final_ids(as_attacked(scene, images)) == {0: 2, 1: 1, 2: 3}


def test_the_paper_solver_takes_every_step_and_the_fast_one_stops_at_the_goal():
    paper, fast = (run("fn", still_scene(solver=solver))[1].pursuits for solver in ("paper", "fast"))
    assert [(pursuit.frame, len(pursuit.by_step) - 1) for pursuit in paper] == [(13, 30), (14, 30), (15, 30)]
    assert [len(pursuit.by_step) - 1 for pursuit in fast] == [1, 0, 0]


@pytest.mark.parametrize("name", BASELINES)
class TestNothingToFollow:
    @pytest.mark.parametrize(
        "fault",
        ["zero gradient", "no gradient", "tiny gradient", "nan gradient", "nan outputs", "no candidates"],
    )
    def test_a_faulty_detector_leaves_the_frames_within_budget(self, name, fault):
        scene = still_scene(fault)
        images, log = run(f"{name}:steps=3", scene)
        assert log.targets
        if fault in ("zero gradient", "no gradient", "nan gradient"):
            assert np.array_equal(images, scene.images)

    def test_a_budget_of_zero_changes_nothing(self, name):
        assert np.array_equal(run(name, still_scene(eps=0))[0], [IMAGE] * 3)

    def test_a_clip_without_people_stays_clean(self, name):
        images, log = run(name, still_scene(clean=[Observation(np.empty((0, 4)), np.empty(0))] * 17))
        assert np.array_equal(images, [IMAGE] * 3)
        assert log == AttackLog()

    def test_stored_detections_are_refused(self, name):
        table = BoxTable(np.ones(3, np.int64), np.arange(3), PEOPLE, np.ones(3))
        with pytest.raises(InputError, match="needs a live detector"):
            run(name, still_scene(perception=Perception(table, None, CPU)))


@pytest.mark.parametrize(
    ("label", "message"),
    [
        ("fnf:cap=0.5", "cap=0.5"),
        ("fn:cap=2", "no setting 'cap'"),
        ("daedalus:steps=0", "steps=0"),
        ("hijack:tracker=bytetrak", "Did you mean bytetrack"),
        ("trasw:tracker=deepsort", "deepsort needs an embedder"),
    ],
)
def test_bad_settings_are_refused(label, message):
    with pytest.raises(InputError, match=message):
        run(label, still_scene())


@pytest.fixture(scope="module")
def street(data, weights):
    folder = data / "MOT17" / "train" / "MOT17-09-FRCNN" / "img1"
    numbers = range(414, 436)
    images = [cv2.imread(str(folder / f"{number:06d}.jpg"))[..., ::-1].copy() for number in numbers]
    perception = Perception(Loader(CPU, weights).detector("yolox-nano"), None, CPU)
    clean = [perception.observe(image, 1) for image in images]
    return Scene(numbers, range(14, 19), images[14:19], clean, perception)


@pytest.mark.parametrize(
    ("label", "least", "most"), [("fn", 0, 0.05), ("daedalus:steps=6", 5, 50), ("fnf", 2.5, 4.5)]
)
def test_real_detections_multiply_as_they_should(street, label, least, most):
    scene = replace(street, window=range(14, 15), images=street.images[:1])
    attacked, clean = as_attacked(scene, run(label, scene)[0])[14], scene.clean[14]
    assert least <= (attacked.score >= 0.4).sum() / (clean.score >= 0.4).sum() <= most


@pytest.mark.parametrize("name", ["hijack", "trasw"])
def test_real_ids_change_that_noise_leaves_alone(street, name):
    assert changed_ids(street, run("noise:region=frame", street)[0]) == 0
    assert changed_ids(street, run(name, street)[0]) >= 1
