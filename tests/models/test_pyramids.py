"""Faster R-CNN against torchvision's own, and FoveaBox against its published layout and rules."""

import math

import pytest
import safetensors.torch
import torch
import torchvision
from small_models import frame_of, scene, small_detector

from trackshake.core.errors import InputError
from trackshake.models import foveabox
from trackshake.models.checkpoint import read_state


def test_faster_rcnn_equals_torchvision_on_a_file_with_the_published_keys(load, tmp_path):
    torch.manual_seed(0)
    theirs = torchvision.models.detection.fasterrcnn_resnet50_fpn(
        weights=None, weights_backbone=None, min_size=64, box_score_thresh=0, box_detections_per_img=10**5
    ).eval()
    for module in theirs.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.eps = 1e-30
            module.running_var.fill_(1e-5)  # so that the usual eps would show
            module.weight.data.fill_(2e-3)
    theirs.roi_heads.box_predictor.cls_score.bias.data[1] = 4
    state = {
        key.replace("conv.0.0", "conv").replace(".0.weight", ".weight").replace(".0.bias", ".bias")
        if key.startswith(("rpn.head.conv", "backbone.fpn"))
        else key: value
        for key, value in theirs.state_dict().items()
        if "num_batches" not in key
    }
    assert {"backbone.fpn.inner_blocks.0.weight", "rpn.head.conv.bias"} <= state.keys()
    torch.save(state, tmp_path / "coco.pth")
    frame = frame_of(scene(size=(64, 96)))
    with torch.no_grad():
        (wanted,) = theirs([frame])
    is_person = wanted["labels"] == 1
    found = load.detector(f"faster-rcnn:weights={tmp_path / 'coco.pth'},size=64x96").candidates(frame)
    best = found.scores.argmax()
    torch.testing.assert_close(found.scores[best], wanted["scores"][is_person][0], atol=1e-5, rtol=0)
    clipped = torchvision.ops.clip_boxes_to_image(found.boxes[best], (64, 96))
    torch.testing.assert_close(clipped, wanted["boxes"][is_person][0], atol=0.01, rtol=0)


def mmdetection_state():
    """The published layout, spelt out, with the predictors under their older names."""
    resnet = torchvision.models.resnet50().state_dict()
    state = {f"backbone.{key}": value for key, value in resnet.items() if not key.startswith("fc.")}
    shapes = {"bbox_head.fovea_cls": (80, 256, 3, 3), "bbox_head.fovea_reg": (4, 256, 3, 3)}
    for index, inputs in enumerate([512, 1024, 2048]):
        shapes[f"neck.lateral_convs.{index}.conv"] = (256, inputs, 1, 1)
    for index, inputs in enumerate([256, 256, 256, 2048, 256]):
        shapes[f"neck.fpn_convs.{index}.conv"] = (256, inputs, 3, 3)
    for index in range(4):
        shapes |= {f"bbox_head.{tower}_convs.{index}.conv": (256, 256, 3, 3) for tower in ("cls", "reg")}
    for key, shape in shapes.items():
        state |= {f"{key}.weight": torch.zeros(shape), f"{key}.bias": torch.zeros(shape[0])}
    return state


def test_foveabox_loads_and_decodes_the_published_layout(load, tmp_path):
    state = mmdetection_state()
    state["bbox_head.fovea_reg.bias"] = torch.tensor([1.0, 2, 3, 4]).log()
    state["bbox_head.fovea_cls.bias"][2] = math.log(3)
    torch.save({"meta": {"epoch": 12}, "state_dict": state}, tmp_path / "coco.pth")
    detector = load.detector(f"foveabox:weights={tmp_path / 'coco.pth'},size=64x128", classes="car+person")
    found = detector.candidates(torch.zeros(3, 128, 256))
    assert len(found.scores) == 8 * 16 + 4 * 8 + 2 * 4 + 1 * 2 + 1
    torch.testing.assert_close(found.scores, torch.full_like(found.scores, 0.75))
    assert (found.points[[1, -1]] / 2).tolist() == [[12, 4], [64, 64]]
    wanted = [[12.0 - 16, 4 - 32, 12 + 48, 4 + 64], [64 - 256, 64 - 512, 64 + 768, 64 + 1024]]
    torch.testing.assert_close(found.boxes[[1, -1]] / 2, torch.tensor(wanted))


def test_foveabox_targets():
    boxes = torch.tensor([[0.0, 0, 60, 60], [20, 20, 44, 44]])
    points = torch.tensor([[32.0, 32], [20, 20], [16, 30], [32, 32], [32, 32]])
    positive, wanted = foveabox.targets(points, torch.tensor(foveabox.LEVELS)[[0, 0, 0, 1, 2]], boxes)
    # The smaller box wins; the larger's fovea; outside both; only the larger is in range; neither is.
    assert positive.tolist() == [True, True, False, True, False]
    distances = torch.tensor([[12.0, 12, 12, 12], [20, 20, 40, 40], [32, 32, 28, 28]])
    torch.testing.assert_close(wanted.exp() * torch.tensor([[16], [16], [32]]), distances)


@pytest.mark.parametrize("chance", [0.1, 0.3, 0.5, 0.7, 0.9])
def test_the_foveabox_loss_is_least_where_the_score_is_the_probability(chance):
    network = foveabox.FoveaBox.__new__(foveabox.FoveaBox)  # the loss uses no layer
    scores = torch.linspace(0.02, 0.98, 49)

    def expected_loss(score):
        maps = [torch.zeros(1, 5, 1, 1), *[torch.zeros(1, 5, 0, 0)] * 4]
        maps[0][0, 4] = score.logit()
        present, absent = (
            network.loss(maps, (8, 8), [boxes])
            for boxes in (torch.tensor([[-12.0, -12, 20, 20]]), torch.zeros(0, 4))
        )
        return chance * 2 * present + (1 - chance) * absent  # a positive doubles the divisor

    assert scores[torch.stack([*map(expected_loss, scores)]).argmin()] == pytest.approx(chance, abs=0.03)


def test_a_trained_file_describes_itself(load, tmp_path):
    small_detector("foveabox", tmp_path)
    path = tmp_path / "foveabox.safetensors"
    found = load.detector(f"foveabox:weights={path}").candidates(torch.zeros(3, 960, 1600))
    assert len(found.scores) == 12 * 20 + 6 * 10 + 3 * 5 + 2 * 3 + 1 * 2  # at the 96x160 that it states
    with pytest.raises(InputError, match="not weights for faster-rcnn: they are for 'foveabox'"):
        load.detector(f"faster-rcnn:weights={path}")
    other = tmp_path / "other.safetensors"
    safetensors.torch.save_file(read_state(path), other, {"detector": "foveabox", "backbone": "vgg"})
    with pytest.raises(InputError, match=r"other\.safetensors: backbone=vgg"):
        load.detector(f"foveabox:weights={other}")
