"""Audits with surrogates, with an embedder that needs calibrating, and of other classes than people."""

import numpy as np
import pytest
import safetensors.torch
import torch
from scenes import EMBEDDER, Cloth, quick_audit, write_sequence

import trackshake
from trackshake.core.arrays import Observation
from trackshake.experiments.calibration import calibrated_distance
from trackshake.models.yolox_network import YOLOX


@pytest.fixture(scope="module")
def street(tmp_path_factory):
    return write_sequence(tmp_path_factory.mktemp("footage") / "street")


class OneChannel(Cloth):
    def __init__(self, channel):
        super().__init__()
        self.register_buffer("channel", torch.tensor([channel]))

    def forward(self, crops):
        return super().forward(crops[:, self.channel, ::8, ::8])


def test_an_attack_transfers_only_from_surrogates_that_see_what_the_embedder_sees(street):
    red, green = OneChannel(0), OneChannel(1)
    unlike, both = (
        quick_audit(street, embedder=red, surrogates=made_for) for made_for in (green, [green, EMBEDDER])
    )
    assert unlike.rows[1].clips_attacked == 1
    assert unlike.rows[1].swapped == 0 < both.rows[1].swapped
    assert [model.name for model in both.results.surrogates] == ["OneChannel", "scenes:Cloth"]
    assert any("made for OneChannel and scenes:Cloth" in note for note in both.results.notes)


def frames_at(one, two, people=6):
    """Frames in which a person's successive looks are `one` apart, and two people's `two`."""
    axes = np.eye(1 + people * 7)
    boxes = np.array([[0.0, 0, 10, 10]]) + 20 * np.arange(people)[:, None]
    for frame in axes[1 + people :].reshape(6, people, -1):
        feature = (1 - two) ** 0.5 * axes[0] + (two - one) ** 0.5 * axes[1 : 1 + people] + one**0.5 * frame
        yield Observation(boxes, np.ones(people), feature)


def test_the_matching_distance_lies_between_one_person_and_two():
    assert calibrated_distance([list(frames_at(0.01, 0.05))], 0.4) == 0.03
    assert calibrated_distance([list(frames_at(0.01, 0.05, people=1))], 0.4) == 0.2
    assert calibrated_distance([list(frames_at(0.01, 0.05))], 1.5) == calibrated_distance([], 0.4) == 0.2


def test_a_timm_embedder_is_calibrated_in_audit_and_track(tmp_path):
    timm = pytest.importorskip("timm")
    torch.manual_seed(0)
    safetensors.torch.save_file(timm.create_model("test_resnet").state_dict(), tmp_path / "a.safetensors")
    embedder = f"timm/test_resnet:weights={tmp_path / 'a.safetensors'},size=32x32"
    # This random network puts everyone within 0.2 of everyone, so unscaled, a newcomer inherits an id.
    street = write_sequence(tmp_path / "street", labelled=False)
    boxes = (street / "det/det.txt").read_text().splitlines()
    del boxes[6 * 12 :: 6], boxes[1 : 6 * 12 : 6]  # one leaves in frame 13, and another comes
    (street / "det/det.txt").write_text("\n".join(boxes))
    given = {"embedder": embedder, "detections": "det/det.txt"}
    trackers = ["deepsort-paper", "deepsort-paper:appearance=0.2"]

    result = quick_audit(street, trackers=trackers, attacks="none", **given)
    assert 0 < result.results.match_distance < 0.02
    assert any("tells people apart" in note for note in result.results.notes)
    audited = [np.loadtxt(next((result.folder / row.tracks).iterdir()), delimiter=",") for row in result.rows]
    assert [len(set(tracks[:, 1])) for tracks in audited] == [6, 5]
    assert [trackshake.track(street, tracker=name, **given)[0].ids for name in trackers] == [6, 5]


@pytest.fixture(scope="module")
def sees_cars(tmp_path_factory):
    """A YOLOX that finds a car in each cell of its coarsest grid, and nothing else."""
    network, path = YOLOX("yolox-nano", 80), tmp_path_factory.mktemp("weights") / "cars.pth"
    for name, values in network.head.state_dict().items():
        if "_preds" in name:
            values.fill_(-9 if name.endswith("bias") and "reg" not in name else 0)
    network.head.obj_preds[2].bias.data.fill_(9)
    network.head.cls_preds[2].bias.data[2] = 9
    torch.save({"model": network.state_dict()}, path)
    return f"yolox-nano:weights={path},size=64x96"


def test_other_classes_are_not_scored_against_pedestrians(street, sees_cars):
    short = {"trackers": "bytetrack", "attacks": "none", "frames": (1, 3), "clip_length": 3, "window": (2, 2)}
    cars, people = (
        quick_audit(street, detector=sees_cars, classes=name, **short) for name in (["car", "bus"], None)
    )
    assert (cars.results.reference, cars.rows[0].detections) == ("clean run", 6)
    assert (people.results.reference, people.rows[0].detections) == ("ground truth", 0)
    [tracked] = trackshake.track(
        street, tracker="bytetrack", detector=sees_cars, classes="car", frames=(1, 2)
    )
    assert tracked.ids == 6
