"""FoveaBox (Kong et al., 2020). Attribute names follow mmdetection's files."""

import math
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional
from torchvision.models._utils import IntermediateLayerGetter
from torchvision.ops import box_area, sigmoid_focal_loss

from trackshake.models.checkpoint import State
from trackshake.models.detector import Candidates
from trackshake.models.labels import COCO, class_names
from trackshake.models.layers import named
from trackshake.models.pyramid import STAGE_WIDTHS, Backbone, PyramidDetector, PyramidNetwork, resnet
from trackshake.models.request import Size
from trackshake.models.yolox import LARGEST_LOG_SIZE

# Per level: stride, base length, and the least and greatest square root of a box's area.
LEVELS = ((8, 16, 1, 64), (16, 32, 32, 128), (32, 64, 64, 256), (64, 128, 128, 512), (128, 256, 256, 2048))
# Channels and tower depth. The published head would cost more than a whole ResNet-18.
HEADS = {"resnet18": (64, 3), "resnet50": (256, 4)}
FOVEA = 0.4  # the share of a box's width and height whose cells answer for it
ALPHA, GAMMA = 0.4, 1.5
# The focal loss is least where a cell's log odds are very nearly SLOPE * logit + SHIFT, so its own scores
# huddle around 0.5. Training undoes that line first, which makes the network's scores probabilities.
SLOPE, SHIFT = 2.23, math.log((1 - ALPHA) / ALPHA)


def _conv(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    return named(conv=nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2))


class Neck(nn.Module):
    def __init__(self, stage_widths: Sequence[int], width: int) -> None:
        super().__init__()
        self.lateral_convs = nn.ModuleList(_conv(inputs, width, 1) for inputs in stage_widths)
        self.fpn_convs = nn.ModuleList(_conv(width, width) for _ in stage_widths)
        self.fpn_convs.extend(_conv(inputs, width, stride=2) for inputs in (stage_widths[-1], width))

    def forward(self, stages: list[Tensor]) -> list[Tensor]:
        sums = [lateral(stage) for lateral, stage in zip(self.lateral_convs, stages, strict=True)]
        for coarser, finer in pairwise(reversed(sums)):
            finer += functional.interpolate(coarser, finer.shape[2:])
        levels = [conv(maps) for conv, maps in zip(self.fpn_convs[:-1], [*sums, stages[-1]], strict=True)]
        return [*levels, self.fpn_convs[-1](levels[-1])]


class Head(nn.Module):
    def __init__(self, width: int, depth: int, columns: int) -> None:
        super().__init__()
        self.cls_convs, self.reg_convs = (
            nn.Sequential(*(_conv(width, width).append(nn.ReLU(inplace=True)) for _ in range(depth)))
            for _ in range(2)
        )
        self.conv_cls, self.conv_reg = (nn.Conv2d(width, outputs, 3, padding=1) for outputs in (columns, 4))
        for name, weight in [*self.cls_convs.named_parameters(), *self.reg_convs.named_parameters()]:
            if name.endswith("weight"):  # without norm layers, a smaller start fades before the last layer
                nn.init.kaiming_normal_(weight)
        nn.init.constant_(self.conv_cls.get_parameter("bias"), SLOPE * -math.log(99) + SHIFT)

    def forward(self, maps: Tensor) -> Tensor:
        return torch.cat([self.conv_reg(self.reg_convs(maps)), self.conv_cls(self.cls_convs(maps))], 1)


def _cells(maps: list[Tensor]) -> tuple[Tensor, Tensor, Tensor]:
    """Batch x cells x (4 log distances, class logits), with each cell's point and its row of LEVELS."""
    outputs = torch.cat([level.permute(0, 2, 3, 1).flatten(1, 2) for level in maps], 1)
    grids = [torch.cartesian_prod(*map(torch.arange, level.shape[2:])).flip(1) for level in maps]
    levels = torch.tensor(LEVELS).repeat_interleave(torch.tensor([len(grid) for grid in grids]), 0)
    points = (torch.cat(grids) + 0.5) * levels[:, :1]
    return outputs, points.to(outputs), levels.to(outputs)


def targets(points: Tensor, levels: Tensor, boxes: Tensor) -> tuple[Tensor, Tensor]:
    """Which cells answer for a box, and the log distances that those should give."""
    if not len(boxes):
        return points.new_zeros(len(points), dtype=torch.bool), points.new_zeros(0, 4)
    centres, sides, scales = (
        (boxes[:, :2] + boxes[:, 2:]) / 2,
        boxes[:, 2:] - boxes[:, :2],
        box_area(boxes).sqrt(),
    )
    claims = ((points[:, None] - centres).abs() <= FOVEA * sides / 2).all(2)
    claims &= (levels[:, 2:3] <= scales) & (scales <= levels[:, 3:])
    positive = claims.any(1)
    smallest = boxes[torch.where(claims[positive], scales, math.inf).argmin(1)]
    distances = torch.cat([points[positive] - smallest[:, :2], smallest[:, 2:] - points[positive]], 1)
    return positive, (distances / levels[positive, 1:2]).clamp(1 / 16, 16).log()


class FoveaBox(PyramidNetwork):
    renamed: ClassVar[Mapping[str, str]] = {r"^bbox_head\.fovea_": "bbox_head.conv_"}

    def __init__(self, backbone: Backbone, columns: int) -> None:
        super().__init__(backbone, columns)
        width, depth = HEADS[backbone]
        self.backbone = IntermediateLayerGetter(resnet(backbone), {f"layer{n}": str(n) for n in (2, 3, 4)})
        self.neck = Neck(STAGE_WIDTHS[backbone][1:], width)
        self.bbox_head = Head(width, depth, columns)

    @staticmethod
    def column_names(classes: Sequence[str]) -> list[str]:
        return list(classes)

    @staticmethod
    def published_columns(state: State) -> list[str]:
        return class_names(len(state.get("bbox_head.conv_cls.weight", COCO)))

    @property
    def trunk(self) -> nn.Module:
        return self.backbone

    def forward(self, images: Tensor) -> list[Tensor]:
        return [self.bbox_head(level) for level in self.neck(list(self.backbone(images).values()))]

    def candidates(self, maps: list[Tensor], size: Size, columns: list[int]) -> Candidates:
        (outputs,), points, levels = _cells(maps)
        reach = outputs[:, :4].clamp(max=LARGEST_LOG_SIZE).exp() * levels[:, 1:2]
        boxes = torch.cat([points - reach[:, :2], points + reach[:, 2:]], 1)
        return Candidates(boxes, outputs[:, 4:][:, columns].amax(1).sigmoid(), points)

    def loss(self, maps: list[Tensor], size: Size, people: list[Tensor]) -> Tensor:
        outputs, points, levels = _cells(maps)
        masks, wanted = zip(*(targets(points, levels, boxes) for boxes in people), strict=True)
        positive = torch.stack(masks)
        logits = (outputs[..., 4] - SHIFT) / SLOPE
        presence = sigmoid_focal_loss(logits, positive.float(), ALPHA, GAMMA, reduction="sum")
        shape = functional.smooth_l1_loss(
            outputs[positive][:, :4], torch.cat(wanted), reduction="sum", beta=0.11
        )
        return presence / (positive.sum() + len(people)) + shape / positive.sum().clamp(min=1)


class FoveaBoxDetector(PyramidDetector):
    network_type = FoveaBox
