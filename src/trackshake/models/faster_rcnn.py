"""torchvision's Faster R-CNN (Ren et al., 2015), called part by part to keep every refined proposal."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import torch
from torch import Tensor, nn
from torchvision.models.detection import faster_rcnn
from torchvision.models.detection.anchor_utils import AnchorGenerator
from torchvision.models.detection.backbone_utils import BackboneWithFPN
from torchvision.models.detection.image_list import ImageList
from torchvision.ops import MultiScaleRoIAlign

from trackshake.models.checkpoint import State
from trackshake.models.detector import Candidates
from trackshake.models.labels import class_names
from trackshake.models.pyramid import STAGE_WIDTHS, Backbone, PyramidDetector, PyramidNetwork, resnet
from trackshake.models.request import Size

COCO_COLUMNS = faster_rcnn.FasterRCNN_ResNet50_FPN_Weights.COCO_V1.meta["categories"]


def _pyramid(backbone: Backbone, first_stage: int, width: int) -> BackboneWithFPN:
    stages = {f"layer{stage}": str(stage - first_stage) for stage in range(first_stage, 5)}
    return BackboneWithFPN(resnet(backbone), stages, list(STAGE_WIDTHS[backbone][first_stage - 1 :]), width)


def _compact(columns: int) -> dict[str, Any]:
    """Narrow heads, no stride-4 level and upright anchors: the published parts would dwarf a ResNet-18."""
    width, hidden = 64, 512
    return {
        "backbone": _pyramid("resnet18", 2, width),
        "rpn_anchor_generator": AnchorGenerator(
            [(20, 32), (48, 68), (96, 136), (192, 272)], [(1.8, 3.2)] * 4
        ),
        "rpn_pre_nms_top_n_train": 300,
        "rpn_post_nms_top_n_train": 300,
        "rpn_pre_nms_top_n_test": 300,
        "rpn_post_nms_top_n_test": 200,
        "rpn_fg_iou_thresh": 0.6,
        "box_roi_pool": MultiScaleRoIAlign(["0", "1", "2"], 7, sampling_ratio=2, canonical_scale=96),
        "box_head": faster_rcnn.TwoMLPHead(width * 7 * 7, hidden),
        "box_predictor": faster_rcnn.FastRCNNPredictor(hidden, columns),
        "box_batch_size_per_image": 96,
        "box_positive_fraction": 0.35,
    }


class FasterRCNN(PyramidNetwork):
    renamed: ClassVar[Mapping[str, str]] = {
        r"^(backbone\.fpn\.\w+\.\d)\.(weight|bias)$": r"\1.0.\2",
        r"^rpn\.head\.conv\.(weight|bias)$": r"rpn.head.conv.0.0.\1",
    }

    def __init__(self, backbone: Backbone, columns: int) -> None:
        super().__init__(backbone, columns)
        if backbone == "resnet18":
            model = faster_rcnn.FasterRCNN(**_compact(columns))
        else:
            model = faster_rcnn.FasterRCNN(_pyramid(backbone, 1, 256), columns)
        self.backbone, self.rpn, self.roi_heads = model.backbone, model.rpn, model.roi_heads

    @staticmethod
    def column_names(classes: Sequence[str]) -> list[str]:
        return ["background", *classes]

    @staticmethod
    def published_columns(state: State) -> list[str]:
        count = len(state.get("roi_heads.box_predictor.cls_score.weight", COCO_COLUMNS))
        return COCO_COLUMNS if count == len(COCO_COLUMNS) else FasterRCNN.column_names(class_names(count - 1))

    def take_published_habits(self) -> None:
        for module in self.modules():
            if isinstance(module, nn.BatchNorm2d):
                module.eps = 1e-30  # the COCO weights were trained with 0, which torch refuses

    @property
    def trunk(self) -> nn.Module:
        return self.backbone.body

    def forward(self, images: Tensor) -> list[Tensor]:
        return list(self.backbone(images).values())

    def candidates(self, maps: list[Tensor], size: Size, columns: list[int]) -> Candidates:
        images, features = _as_torchvision(maps, size)
        heads = self.roi_heads
        with torch.no_grad():
            proposals, _ = self.rpn(images, features)
        pooled = heads.box_roi_pool(features, proposals, [images.tensors.shape[2:]])
        logits, offsets = heads.box_predictor(heads.box_head(pooled))
        scores, best = logits.softmax(1)[:, columns].max(1)
        offsets = offsets.unflatten(1, (-1, 4))[:, columns][torch.arange(len(best)), best]
        boxes = heads.box_coder.decode_single(offsets, proposals[0])
        return Candidates(boxes, scores, (proposals[0][:, :2] + proposals[0][:, 2:]) / 2)

    def loss(self, maps: list[Tensor], size: Size, people: list[Tensor]) -> Tensor:
        images, features = _as_torchvision(maps, size)
        truth = [
            {"boxes": boxes, "labels": boxes.new_ones(len(boxes), dtype=torch.int64)} for boxes in people
        ]
        proposals, first_stage = self.rpn(images, features, truth)
        _, second_stage = self.roi_heads(features, proposals, [images.tensors.shape[2:]], truth)
        return torch.stack([*first_stage.values(), *second_stage.values()]).sum()


def _as_torchvision(maps: list[Tensor], size: Size) -> tuple[ImageList, dict[str, Tensor]]:
    """The heads read only the padded batch's shape, from which they work out each level's stride."""
    padded = torch.empty(len(maps[0]), 0, *(side + -side % 32 for side in size))
    return ImageList(padded, [size] * len(padded)), {str(index): level for index, level in enumerate(maps)}


class FasterRCNNDetector(PyramidDetector):
    candidates_per_box = 4
    network_type = FasterRCNN
