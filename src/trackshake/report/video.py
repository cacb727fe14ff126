"""One case as a short film: the clean run beside the attacked one."""

from collections.abc import Iterator
from io import BytesIO
from pathlib import Path

import cv2
import numpy as np
from PIL import Image as Picture

from trackshake.core.arrays import Image, Tracks
from trackshake.core.errors import InputError
from trackshake.report.drawing import Painter
from trackshake.report.player import LONGER_SIDE
from trackshake.report.reading import Comparison, Run
from trackshake.sources.writing import video_writer, write_gif

FRAMES_A_SECOND = 5  # slow enough to see the five frames in which it happens
HELD_AT_END = 5
CAPTION_HEIGHT = 28
DARK, RED, BLANK = (24, 28, 35), (194, 43, 49), 60


def write_video(both: Comparison, path: Path) -> None:
    suffix = path.suffix.lower()
    if suffix not in (".mp4", ".gif"):
        raise InputError(f"cannot write {path}: a video's name must end in .mp4 or .gif")
    left = _pane(both, both.clean, f"clean: {both.case.row.subject}", range(0))
    right = _pane(both, both.attacked, both.case.row.attack, both.window)
    frames = [np.hstack(panes) for panes in zip(left, right, strict=True)]
    frames += frames[-1:] * HELD_AT_END
    if suffix == ".gif":
        write_gif(path, frames, FRAMES_A_SECOND)
        return
    height, width = frames[0].shape[:2]
    with video_writer(path, (height, width), FRAMES_A_SECOND) as write:
        for frame in frames:
            write(frame)


def _pane(both: Comparison, run: Run, title: str, perturbed: range) -> Iterator[Image]:
    scale, painter = LONGER_SIDE / max(run.take.size), Painter()
    height, width = (max(1, round(side * scale)) for side in run.take.size)
    for number in both.shown:
        image = np.full((height, width, 3), BLANK, np.uint8)
        if number in run.previews:
            image = np.asarray(
                Picture.open(BytesIO(run.previews[number]), formats=["JPEG"]).resize((width, height))
            )
        tracks = run.tracks.between(number, number)
        image = painter.paint(image, Tracks(tracks.xyxy * scale, tracks.id, np.full(len(tracks), -1)))
        is_hit = number in perturbed
        caption = np.full((CAPTION_HEIGHT, width, 3), RED if is_hit else DARK, np.uint8)
        text = f"{number}  {title}{', perturbed' if is_hit else ''}"
        cv2.putText(caption, text, (8, 19), cv2.FONT_HERSHEY_SIMPLEX, 0.55, (255, 255, 255), 1, cv2.LINE_AA)
        yield np.vstack([caption, image])
