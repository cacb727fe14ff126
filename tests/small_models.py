"""A small, fast detector of each family, made without a download.

    detector = Loader(CPU).detector(small_detector("foveabox", tmp_path))

The networks are random, then scaled on one image so that a handful of candidates are confident. What they
find is no person, but it is decided by the pixels, and a perturbation of 4 levels can change it.
"""

import cv2
import numpy as np
import pytest
import safetensors.torch
import torch
from torch import nn

from trackshake.models.faster_rcnn import FasterRCNN
from trackshake.models.foveabox import FoveaBox
from trackshake.models.pixels import Standardise, as_frame, as_levels
from trackshake.models.resizing import fit
from trackshake.models.yolox_network import YOLOX

CPU = torch.device("cpu")
SIZE = (96, 160)
# For parametrize.
FAMILIES = [
    "yolox",
    "faster-rcnn",
    "foveabox",
    "detr",
    "deformable-detr",
    pytest.param("ultralytics", marks=pytest.mark.outside),
]


def scene(seed=0, size=(192, 320)):
    """An RGB image of upright blocks on a blotchy ground."""
    random = np.random.default_rng(seed)
    image = cv2.resize(random.integers(60, 200, (12, 20, 3), np.uint8), size[::-1])
    for top, left in (random.random((6, 2)) * size * 0.8).astype(int):
        image[top : top + size[0] // 3, left : left + size[1] // 12] = random.integers(20, 235, 3)
    return image


def frame_of(image):
    return as_frame(as_levels(image, CPU))


def small_detector(family, folder, image=None):
    """Save a detector in `folder` and return its choice. Pass the `image` it will see, if not `scene()`."""
    images = fit(frame_of(scene() if image is None else image), SIZE)
    images = nn.functional.pad(images, (0, -images.shape[3] % 32, 0, -images.shape[2] % 32), value=114 / 255)
    with torch.random.fork_rng(), torch.no_grad():
        torch.manual_seed(0)
        name, path = _MAKERS[family](images, folder)
    return f"{name}:weights={path},size={SIZE[0]}x{SIZE[1]}"


def _scale(network, run, wanted, lift=1.5):
    """During `run`, bring each layer's outputs to mean 0 and deviation 1, or to its `wanted` pair.

    `lift` is the mean after a norm. It keeps activations nearly linear, as a deep random network is chaotic.
    """

    def adjust(layer, inputs, outputs):
        handles.pop(layer).remove()  # a shared layer is scaled where it is first used
        is_conv = isinstance(layer, nn.Conv2d)
        values = (outputs.movedim(1, -1) if outputs.ndim == 4 else outputs).flatten(0, -2)
        mean, deviation = map(torch.as_tensor, wanted.get(layer, (0.0, 1.0)))
        if layer in wanted:
            gain = deviation / values.std(0)
            layer.bias.sub_(values.mean(0)).mul_(gain).add_(mean)
            layer.weight.mul_(gain.view(-1, *[1] * (layer.weight.ndim - 1)))
        elif is_conv and values.any():
            layer.weight.div_(values.square().mean().sqrt())
        elif not is_conv:
            layer.running_mean.copy_(values.mean(0))
            layer.running_var.fill_(values.var(0).mean())
            layer.bias.fill_(lift)
        return layer.forward(*inputs)

    layers = [
        layer
        for layer in network.modules()
        if isinstance(layer, nn.Conv2d) or hasattr(layer, "running_mean") or layer in wanted
    ]
    handles = {layer: layer.register_forward_hook(adjust) for layer in layers}
    network.eval()
    run()
    for handle in handles.values():
        handle.remove()


def _yolox(images, folder):
    network = YOLOX("yolox-nano", 1)
    head, wanted = network.head, {}
    for level in range(3):
        wanted[head.reg_preds[level]] = ([0.5, 0.5, 0.5 - 0.7 * level, 1.3 - 0.7 * level], 0.15)
        wanted[head.obj_preds[level]] = (8.0, 0.1)
        wanted[head.cls_preds[level]] = (-5.5, 3.0)
    _scale(network, lambda: network(Standardise()(images)), wanted)
    torch.save({"model": network.state_dict()}, folder / "yolox.pth")
    return "yolox-nano", folder / "yolox.pth"


def _save_pyramid(name, network, folder):
    metadata = {"detector": name, "backbone": "resnet18", "classes": '["person"]', "size": "96x160"}
    safetensors.torch.save_file(network.state_dict(), folder / f"{name}.safetensors", metadata)
    return name, folder / f"{name}.safetensors"


def _foveabox(images, folder):
    network = FoveaBox("resnet18", 1)
    head = network.bbox_head
    wanted = {head.conv_cls: (-5.5, 3.0), head.conv_reg: ([-0.9, 0.0, -0.9, 0.0], 0.15)}
    _scale(network, lambda: network(Standardise()(images)), wanted, lift=0)
    return _save_pyramid("foveabox", network, folder)


def _faster_rcnn(images, folder):
    network = FasterRCNN("resnet18", 2)
    rpn, predictor = network.rpn.head, network.roi_heads.box_predictor
    wanted = {
        rpn.bbox_pred: (0.0, 0.05),
        predictor.cls_score: ([0.0, -5.0], [0.01, 3.0]),
        predictor.bbox_pred: (0.0, 0.5),
    }
    _scale(network, lambda: network.candidates(network(Standardise()(images)), images.shape[2:], [1]), wanted)
    return _save_pyramid("faster-rcnn", network, folder)


def _save_detr(name, images, folder, **settings):
    transformers = pytest.importorskip("transformers")
    stem = name.title().replace("-", "")
    config = getattr(transformers, f"{stem}Config")(
        backbone_config=transformers.TimmBackboneConfig(backbone="test_resnet", out_indices=[2, 3]),
        id2label={0: "car", 1: "person"},
        num_queries=60,
        d_model=32,
        encoder_layers=1,
        decoder_layers=2,
        encoder_ffn_dim=64,
        decoder_ffn_dim=64,
        encoder_attention_heads=2,
        decoder_attention_heads=2,
        init_std=0.25,
        **settings,
    )
    network = getattr(transformers, f"{stem}ForObjectDetection")(config)
    for module in network.model.backbone.modules():
        if hasattr(module, "running_var"):
            module.weight.fill_(1)  # timm starts each block's last norm at 0
    if name == "detr":
        nn.init.normal_(network.model.query_position_embeddings.weight, std=3)  # each looks somewhere else
        scores, boxes = network.class_labels_classifier, network.bbox_predictor.layers[-1]
        wanted = {
            scores: ([-9.0, -3.5, 0.0], [0.1, 3.0, 0.01]),
            boxes: ([0, 0, -2.2, -0.9], [1, 0.6, 0.2, 0.2]),
        }
    else:
        scores, boxes = network.class_embed[-1], network.bbox_embed[-1].layers[-1]
        nn.init.normal_(boxes.weight)
        wanted = {scores: ([-9.0, -3.5], [0.1, 3.0]), boxes: ([0, 0, -2.2, -0.9], 0.2)}
    _scale(network, lambda: network(Standardise()(images)), wanted)
    network.save_pretrained(folder / name)
    return name, folder / name


def _ultralytics(images, folder, name="yolo11n"):
    pytest.importorskip("ultralytics")
    from ultralytics.nn.tasks import DetectionModel

    network = DetectionModel(f"{name}.yaml", nc=2, verbose=False)
    network.names = {0: "person", 1: "car"}
    head = network.model[-1]
    wanted = {branch[-1]: ([-5.5, -5.5], 3.0) for branch in head.cv3}
    if head.reg_max > 1:  # each side's distance is the mean of a histogram
        sides = -((torch.arange(head.reg_max) - torch.tensor([[1.0], [2.0], [1.0], [2.0]])) ** 2)
        wanted |= {branch[-1]: (sides.flatten(), 0.5) for branch in head.cv2}
    _scale(network, lambda: network(images), wanted)
    if head.reg_max > 1:
        head.dfl.conv.weight.view(-1).copy_(torch.arange(head.reg_max))  # fixed, and not to be scaled
    torch.save({"model": network.half(), "train_args": {}}, folder / f"{name}.pt")
    return f"ultralytics/{name}", folder / f"{name}.pt"


_MAKERS = {
    "yolox": _yolox,
    "faster-rcnn": _faster_rcnn,
    "foveabox": _foveabox,
    "detr": lambda images, folder: _save_detr("detr", images, folder),
    "deformable-detr": lambda images, folder: _save_detr(
        "deformable-detr", images, folder, num_feature_levels=2
    ),
    "ultralytics": _ultralytics,
    "ultralytics-end-to-end": lambda images, folder: _ultralytics(images, folder, "yolo26n"),
}
