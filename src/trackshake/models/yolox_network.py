"""The layers of YOLOX (Ge et al., 2021). Attribute names follow the official files."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from trackshake.models.layers import named

STRIDES = (8, 16, 32)


def base(inputs: int, outputs: int, kernel: int = 1, stride: int = 1, groups: int = 1) -> nn.Sequential:
    return named(
        conv=nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=False),
        bn=nn.BatchNorm2d(outputs, eps=1e-3, momentum=0.03),  # the files do not store this eps
        act=nn.SiLU(inplace=True),
    )


@dataclass(frozen=True)
class Scale:
    depth: int
    width: int
    depthwise: bool = False

    def conv(self, inputs: int, outputs: int, stride: int = 1) -> nn.Sequential:
        if self.depthwise:
            return named(dconv=base(inputs, inputs, 3, stride, groups=inputs), pconv=base(inputs, outputs))
        return base(inputs, outputs, 3, stride)


SCALES = {
    "yolox-nano": Scale(1, 16, depthwise=True),
    "yolox-tiny": Scale(1, 24),
    "yolox-s": Scale(1, 32),
    "yolox-m": Scale(2, 48),
    "yolox-l": Scale(3, 64),
    "yolox-x": Scale(4, 80),
}


class CrossStage(nn.Module):
    def __init__(self, scale: Scale, inputs: int, outputs: int, repeats: int = 1, shortcut: bool = False):
        super().__init__()
        half = outputs // 2
        self.shortcut = shortcut
        self.conv1, self.conv2 = base(inputs, half), base(inputs, half)
        self.conv3 = base(outputs, outputs)
        self.m = nn.ModuleList(
            named(conv1=base(half, half), conv2=scale.conv(half, half)) for _ in range(repeats * scale.depth)
        )

    def forward(self, maps: Tensor) -> Tensor:
        deep = self.conv1(maps)
        for bottleneck in self.m:
            deep = bottleneck(deep) + deep if self.shortcut else bottleneck(deep)
        return self.conv3(torch.cat([deep, self.conv2(maps)], 1))


class Focus(nn.Module):
    def __init__(self, outputs: int) -> None:
        super().__init__()
        self.conv = base(12, outputs, 3)

    def forward(self, images: Tensor) -> Tensor:
        grids = [images[..., row::2, column::2] for column in (0, 1) for row in (0, 1)]
        return self.conv(torch.cat(grids, 1))

    def as_strided(self) -> nn.Sequential:
        """The same function as one 6x6 convolution of stride 2, which spares shuffling the pixels."""
        shuffled = self.conv.get_parameter("conv.weight")
        outputs = len(shuffled)
        strided = nn.Conv2d(3, outputs, 6, stride=2, padding=2, bias=False)
        by_parity = shuffled.detach().reshape(outputs, 2, 2, 3, 3, 3)  # column, row, colour, y, x
        strided.weight.data = by_parity.permute(0, 3, 4, 2, 5, 1).reshape(outputs, 3, 6, 6)
        return nn.Sequential(strided, *list(self.conv)[1:])


class PyramidPool(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.conv1, self.conv2 = base(width, width // 2), base(2 * width, width)

    def forward(self, maps: Tensor) -> Tensor:
        pooled = [self.conv1(maps)]
        for _ in range(3):  # pools of 5 in a row equal the published pools of 5, 9 and 13
            pooled.append(functional.max_pool2d(pooled[-1], 5, stride=1, padding=2))
        return self.conv2(torch.cat(pooled, 1))


class Darknet(nn.Module):
    def __init__(self, scale: Scale) -> None:
        super().__init__()
        b = scale.width
        self.stem: nn.Module = Focus(b)
        self.dark2, self.dark3, self.dark4 = (
            nn.Sequential(scale.conv(out // 2, out, 2), CrossStage(scale, out, out, repeats, shortcut=True))
            for out, repeats in [(2 * b, 1), (4 * b, 3), (8 * b, 3)]
        )
        self.dark5 = nn.Sequential(
            scale.conv(8 * b, 16 * b, 2), PyramidPool(16 * b), CrossStage(scale, 16 * b, 16 * b)
        )

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        fine = self.dark3(self.dark2(self.stem(images)))
        middle = self.dark4(fine)
        return fine, middle, self.dark5(middle)


class Neck(nn.Module):
    def __init__(self, scale: Scale) -> None:
        super().__init__()
        b = scale.width
        self.backbone = Darknet(scale)
        self.lateral_conv0, self.C3_p4 = base(16 * b, 8 * b), CrossStage(scale, 16 * b, 8 * b)
        self.reduce_conv1, self.C3_p3 = base(8 * b, 4 * b), CrossStage(scale, 8 * b, 4 * b)
        self.bu_conv2, self.C3_n3 = scale.conv(4 * b, 4 * b, 2), CrossStage(scale, 8 * b, 8 * b)
        self.bu_conv1, self.C3_n4 = scale.conv(8 * b, 8 * b, 2), CrossStage(scale, 16 * b, 16 * b)

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        def merge_down(coarser: Tensor, finer: Tensor) -> Tensor:
            return torch.cat([functional.interpolate(coarser, scale_factor=2), finer], 1)

        fine, middle, coarse = self.backbone(images)
        coarse = self.lateral_conv0(coarse)
        middle = self.reduce_conv1(self.C3_p4(merge_down(coarse, middle)))
        fine = self.C3_p3(merge_down(middle, fine))
        middle = self.C3_n3(torch.cat([self.bu_conv2(fine), middle], 1))
        return fine, middle, self.C3_n4(torch.cat([self.bu_conv1(middle), coarse], 1))


class Head(nn.Module):
    def __init__(self, scale: Scale, classes: int) -> None:
        super().__init__()
        width = 4 * scale.width
        self.stems = nn.ModuleList(base(width << level, width) for level in range(3))
        self.cls_convs, self.reg_convs = (
            nn.ModuleList(nn.Sequential(scale.conv(width, width), scale.conv(width, width)) for _ in STRIDES)
            for _ in range(2)
        )
        self.cls_preds, self.reg_preds, self.obj_preds = (
            nn.ModuleList(nn.Conv2d(width, outputs, 1) for _ in STRIDES) for outputs in (classes, 4, 1)
        )

    def forward(self, levels: tuple[Tensor, ...]) -> Tensor:
        """Batch x cells x (4 box numbers, objectness logit, class logits), undecoded."""
        cells = []
        for level, maps in enumerate(levels):
            maps = self.stems[level](maps)
            shape = self.reg_convs[level](maps)
            classes = self.cls_preds[level](self.cls_convs[level](maps))
            outputs = torch.cat([self.reg_preds[level](shape), self.obj_preds[level](shape), classes], 1)
            cells.append(outputs.permute(0, 2, 3, 1).flatten(1, 2))
        return torch.cat(cells, 1)


class YOLOX(nn.Module):
    def __init__(self, name: str, classes: int) -> None:
        super().__init__()
        self.backbone = Neck(SCALES[name])
        self.head = Head(SCALES[name], classes)

    def forward(self, images: Tensor) -> Tensor:
        return self.head(self.backbone(images))
