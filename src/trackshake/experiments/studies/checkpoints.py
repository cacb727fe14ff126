"""What is known of ByteTrack's published weights, by the names of their files."""

import re
from pathlib import Path

from trackshake.core.choices import Choice

# The other checkpoints take the size that YOLOX gives any model of one class.
MOT20_SIZE = "896x1600"

_NAME = re.compile(r"bytetrack_(?:ablation|[a-z]+_(mot17|mot20))\b")
# MOT16 has the videos of MOT17, and several of MOT15 are among them or in ETHZ.
_SEEN = {"mot17": ("MOT15", "MOT16", "MOT17"), "mot20": ("MOT20",)}


def at_published_size(detector: object) -> object:
    if (name := _checkpoint(detector)) and name[1] == "mot20":
        assert isinstance(detector, str)
        if "size" not in Choice.parse(detector).settings:
            return f"{detector},size={MOT20_SIZE}"
    return detector


def saw_scored_frames(detector: object, dataset: str, split: str | None) -> bool:
    name = _checkpoint(detector)
    if name is None:
        return False
    if name[1] is None:  # the ablation model saw the first halves of MOT17
        return dataset in ("MOT16", "MOT17") and split != "val"
    return dataset in _SEEN[name[1]]


def _checkpoint(detector: object) -> re.Match[str] | None:
    weights = Choice.parse(detector).settings.get("weights", "") if isinstance(detector, str) else ""
    return _NAME.match(Path(weights).name.lower())
