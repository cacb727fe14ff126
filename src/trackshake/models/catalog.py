"""The named detectors and embedders, with the weights that each accepts in order of preference."""

from dataclasses import dataclass

from trackshake.models.weights import WeightsFile


@dataclass(frozen=True)
class Model:
    summary: str
    loader: str  # module:function, imported on use so that listing needs no torch
    weights: tuple[WeightsFile, ...] = ()


def _yolox(size: str, sha256: str, *preferred: WeightsFile) -> Model:
    name = f"yolox_{size}.pth"
    url = f"https://github.com/Megvii-BaseDetection/YOLOX/releases/download/0.1.1rc0/{name}"
    summary = f"YOLOX-{size}, COCO weights; also takes ByteTrack's checkpoints"
    return Model(
        summary, "trackshake.models.yolox:YOLOXDetector", (*preferred, WeightsFile(name, sha256, url))
    )


def _osnet(summary: str, name: str, sha256: str = "", *preferred: WeightsFile) -> Model:
    revision = "a5c5cc037c24235cda3b21085b93ad77c9616224"
    url = f"https://huggingface.co/kaiyangzhou/osnet/resolve/{revision}/{name}"
    weights = (*preferred, WeightsFile(name, sha256, url))
    return Model(f"{summary}, trained on MSMT17", "trackshake.models.osnet:load", weights)


def _published(url: str) -> tuple[WeightsFile]:
    """A file whose name ends in the start of its SHA-256."""
    name = url.rpartition("/")[2]
    return (WeightsFile(name, name.removesuffix(".pth").rpartition("-")[2], url),)


_COMBINEALL = "_msmt17_combineall_256x128_amsgrad_ep150_stp60_lr0.0015_b64_fb10_softmax_labelsmooth_flip_jitter.pth"  # fmt: skip # noqa: E501

DEFAULT_DETECTOR = "yolox-nano"
DEFAULT_EMBEDDER = "osnet-x0.25"

DETECTORS = {
    "yolox-nano": _yolox(
        "nano",
        "cd28f55fbbc1829f99d9ac9b38a16d259a22889739c8728ea877610201feff7b",
        WeightsFile(
            "yolox_nano_coco.safetensors", "453e5dfc4155e46411ae9c6610c71a1bced8f78a1306324088698d8f61d86185"
        ),
    ),
    "yolox-tiny": _yolox("tiny", "9de513de589ac98bb92d3bca53b5af7b9acfa9b0bacb831f7999d0f7afaee8f0"),
    "yolox-s": _yolox("s", "f55ded7181e1b0c13285c56e7790b8f0e8f8db590fe4edb37f0b7f345c913a30"),
    "yolox-m": _yolox("m", "60076992b32da82951c90cfa7bd6ab70eba9eda243e08b940a396f60ac2d19b6"),
    "yolox-l": _yolox("l", "1e6b7fa6240375370b2a8a8eab9066b3cdd43fd1d0bfa8d2027fd3a51def2917"),
    "yolox-x": _yolox("x", "5652330b6ae860043f091b8f550a60c10e1129f416edfdb65c259be6caf355cf"),
    "faster-rcnn": Model(
        "Faster R-CNN, torchvision's COCO weights; also takes the files of `train`",
        "trackshake.models.faster_rcnn:FasterRCNNDetector",
        _published("https://download.pytorch.org/models/fasterrcnn_resnet50_fpn_coco-258fb6c6.pth"),
    ),
    "foveabox": Model(
        "FoveaBox, mmdetection's COCO weights; also takes the files of `train`",
        "trackshake.models.foveabox:FoveaBoxDetector",
        _published(
            "https://download.openmmlab.com/mmdetection/v2.0/foveabox/fovea_r50_fpn_4x4_1x_coco/"
            "fovea_r50_fpn_4x4_1x_coco_20200219-ee4d5303.pth"
        ),
    ),
    "detr": Model("DETR, COCO weights (extra: transformers)", "trackshake.models.detr:DETRDetector"),
    "deformable-detr": Model(
        "Deformable DETR, COCO weights (extra: transformers)", "trackshake.models.detr:DETRDetector"
    ),
    "demo-detector": Model(
        "Finds only the demo's rendered figures; built in", "trackshake.models.demo:DemoDetector"
    ),
    "ultralytics/NAME": Model(
        "Ultralytics YOLO, as in ultralytics/yolo11n:weights=yolo11n.pt (extra: ultralytics)",
        "trackshake.models.ultralytics_yolo:UltralyticsDetector",
    ),
}

EMBEDDERS = {
    "osnet-x0.25": _osnet(
        "OSNet x0.25",
        f"osnet_x0_25{_COMBINEALL}",
        "cf55163d78fc44c62c82f85ab62d39f10438679b5abe8c698ae08cfa84aa6e18",
        WeightsFile(
            "osnet_x0_25_msmt17.pth", "6f57607fed9f502b9efed546108132ee715df5a5b6e6932c6269bacb47f59f99"
        ),
    ),
    "osnet-x0.5": _osnet("OSNet x0.5", f"osnet_x0_5{_COMBINEALL}"),
    "osnet-x0.75": _osnet("OSNet x0.75", f"osnet_x0_75{_COMBINEALL}"),
    "osnet-x1.0": _osnet(
        "OSNet x1.0",
        f"osnet_x1_0{_COMBINEALL}",
        "48df972f72887b95cf3b43b3a07c3a7d2398381aea0f9cae64a7ef11d512b727",
    ),
    "osnet-ibn-x1.0": _osnet("OSNet-IBN x1.0", f"osnet_ibn_x1_0{_COMBINEALL}"),
    "osnet-ain-x1.0": _osnet(
        "OSNet-AIN x1.0",
        "osnet_ain_x1_0_msmt17_256x128_amsgrad_ep50_lr0.0015_coslr_b64_fb10_softmax_labsmth_flip_jitter.pth",
        "8a07e8da38946f7cee37f4561617bf8b6d2fe8f3a4027852893ea092e46d919f",
    ),
    "demo-embedder": Model(
        "Tells only the demo's rendered figures apart; built in", "trackshake.models.demo:load_embedder"
    ),
    "timm/NAME": Model(
        "Any timm model, such as timm/resnet18.a1_in1k (extra: timm)", "trackshake.models.timm_embedder:load"
    ),
}
