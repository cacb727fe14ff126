"""Tracking as a job of its own."""

import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from trackshake.api.arguments import AnyPath, optional_path, several
from trackshake.core.arrays import BoxTable, Tracks
from trackshake.core.errors import InputError
from trackshake.core.protocols import Progress, Tracker, no_progress
from trackshake.experiments.feeding import Feeder
from trackshake.experiments.feeds import PixelFeed, StoredFeed
from trackshake.experiments.models import ModelChoice, ModelChoices
from trackshake.sources.boxes import results_writer
from trackshake.tracking.registry import open_tracker

_RESULT_LINE = re.compile(rb"\d+,\d+,.*,1,-1,-1,-1\n|")


@dataclass(frozen=True)
class TrackResult:
    """One sequence's run. Its boxes are in the file `path` if there was an `out`, else in `tracks`."""

    name: str
    frames: int
    ids: int
    path: Path | None
    tracks: BoxTable | None


def make_tracker(tracker: object) -> Tracker:
    """A fresh tracker from a name, such as "deepsort:gate=off". Call `update` once per frame."""
    return open_tracker(tracker).make()


def track(
    source: AnyPath | None = None,
    *,
    tracker: object,
    out: AnyPath | None = None,
    video: AnyPath | None = None,
    detector: ModelChoice | None = None,
    detections: AnyPath | None = None,
    embedder: ModelChoice | None = None,
    classes: str | Sequence[str] | None = None,
    frames: tuple[int, int] | None = None,
    split: str | None = None,
    device: str = "auto",
    models: AnyPath | None = None,
    progress: Progress = no_progress,
) -> list[TrackResult]:
    """Track each sequence at `source`, and return a result for each.

    `out` is a MOT text file, and `video` an MP4 with ids and trails; both are written as the frames pass.
    For several sequences, both are folders of files named after them.
    """
    recipe = open_tracker(tracker)
    chosen = ModelChoices(
        detector, optional_path(detections), embedder, several(classes), device, optional_path(models)
    )
    feeds = Feeder(recipe, chosen, frames, split, draws_video=video is not None).open(optional_path(source))
    texts, videos = _files(out, feeds, ".txt"), _files(video, feeds, ".mp4")
    _check_replaceable(texts, videos, chosen.detections)
    results = []
    for feed, text, drawn in zip(feeds, texts, videos, strict=True):
        if isinstance(feed, PixelFeed) and feed.needs_calibration:
            recipe = open_tracker(tracker, feed.distance_scale())
        results.append(_collect(feed, _steps(feed, recipe.make(), drawn, progress), text))
    return results


def _files(place: AnyPath | None, feeds: Sequence[StoredFeed | PixelFeed], suffix: str) -> list[Path | None]:
    if place is None:
        return [None] * len(feeds)
    if len(feeds) == 1 and not Path(place).is_dir():
        return [Path(place)]
    files: list[Path | None] = [Path(place, feed.name + suffix) for feed in feeds]
    if len(set(files)) < len(files):
        raise InputError(f"{place}: two sequences have the same name; track them apart")
    return files


def _check_replaceable(texts: list[Path | None], videos: list[Path | None], detections: Path | None) -> None:
    """Only an earlier result is ever replaced."""
    for path in filter(None, videos):
        if path.exists() or path in texts:
            raise InputError(f"{path} is taken: choose another name for the video")
        if path.suffix.lower() != ".mp4":
            raise InputError(f"{path}: the video is an MP4, so its name must end in .mp4")
    for path in filter(None, texts):
        if path.exists() and not _is_earlier_result(path, detections):
            raise InputError(f"{path} holds something other than an earlier result: choose another name")


def _is_earlier_result(path: Path, detections: Path | None) -> bool:
    # MOT15's ground truth has the lines of a result, so only its name tells.
    if not path.is_file() or path.match("gt*.txt"):
        return False
    if detections is not None and detections.exists() and path.samefile(detections):
        return False
    with path.open("rb") as file:
        return bool(_RESULT_LINE.fullmatch(file.readline(1000)))


def _steps(
    feed: StoredFeed | PixelFeed, tracker: Tracker, video: Path | None, progress: Progress
) -> Iterator[tuple[int, Tracks]]:
    with ExitStack() as stack:
        if video and isinstance(feed, PixelFeed):
            from trackshake.report.drawing import Painter  # OpenCV and FFmpeg, for pixels only
            from trackshake.sources.writing import video_writer

            painter = Painter()
            write = stack.enter_context(video_writer(video, feed.recording.size, feed.recording.fps))
        for done, (number, image, seen) in enumerate(feed.steps(), 1):
            tracks = tracker.update(seen.xyxy, seen.score, seen.feature, image)
            if video and image is not None:
                write(painter.paint(image, tracks))
            progress(f"Tracking {feed.name}", done, len(feed.numbers))
            yield number, tracks


def _collect(
    feed: StoredFeed | PixelFeed, steps: Iterator[tuple[int, Tracks]], out: Path | None
) -> TrackResult:
    if out is None:
        table = BoxTable.from_tracks(steps)
        return TrackResult(feed.name, len(feed.numbers), len(set(table.id.tolist())), None, table)
    ids: set[int] = set()
    with results_writer(out) as write:
        for number, tracks in steps:
            write(number, tracks)
            ids.update(tracks.id.tolist())
    return TrackResult(feed.name, len(feed.numbers), len(ids), out, None)
