"""Footage stored as a video file.

Frame n is the n-th picture shown. Opening reads the packets without decoding them; their sorted time
stamps then name each frame, whatever the frame rate does and in whatever order pictures are stored.
"""

import hashlib
from array import array
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from trackshake.core.arrays import Image, Ints
from trackshake.core.errors import InputError
from trackshake.sources.limits import MAX_FRAMES, check_frame_size
from trackshake.sources.recording import ASSUMED_FPS, Recording

_NO_STAMP = -(2**63)
_AVI_LENGTH_UNKNOWN = 2**30  # what FFmpeg states when it writes to a pipe
_MISSING_SECONDS_ALLOWED = 0.5  # a header's duration is rounded, and may include padding


@dataclass(frozen=True)
class _Timeline:
    """The time stamp of every frame, and the key frames that decoding can start from."""

    stamps: Ints
    keys: Ints

    def key_before(self, position: int) -> int:
        """The position of the last key frame up to `position`."""
        return int(self.keys[np.searchsorted(self.keys, position, side="right") - 1])


@dataclass(eq=False)
class VideoRecording(Recording):
    timeline: _Timeline | None = field(repr=False)  # None where stamps are unusable and frames are counted
    digest: bytes = field(repr=False)

    def frames(self, numbers: Iterable[int]) -> Iterator[Image]:
        converter = VideoReformatter()
        pictures: Iterator[av.VideoFrame] = iter(())
        upcoming = self.length  # the position of the next picture
        with ExitStack() as decoding:
            for number in numbers:
                position = self._position(number)
                key = self.timeline.key_before(position) if self.timeline else 0
                if not key <= upcoming <= position:
                    decoding.close()
                    pictures, upcoming = decoding.enter_context(closing(self._decode_from(key))), key
                for _ in range(upcoming, position):
                    next(pictures)
                upcoming = position + 1
                image = _upright_rgb(next(pictures), converter)
                self._check_size(f"{self.path}: frame {number}", *image.shape[:2])
                yield image

    def fingerprint(self, numbers: Iterable[int]) -> str:
        return hashlib.sha256(self.digest + np.fromiter(numbers, "<i8").tobytes()).hexdigest()

    def _decode_from(self, position: int) -> Generator[av.VideoFrame]:
        """Every picture from a key frame on. One that is damaged or missing is an error, never skipped."""
        timeline = self.timeline
        try:
            with _opened(self.path) as (container, stream):
                if timeline and position:
                    pictures = _seek(container, stream, timeline, position)
                else:
                    pictures = container.decode(stream)
                for picture in pictures:
                    if picture.is_corrupt or (timeline and picture.pts != timeline.stamps[position]):
                        break
                    yield picture
                    position += 1
        except av.FFmpegError as error:
            raise InputError(f"{self.path} is damaged near frame {position + 1}: {error.strerror}") from None
        raise InputError(f"{self.path}: frame {position + 1} is damaged or missing")


def open_video(path: Path) -> VideoRecording:
    try:
        with _opened(path) as (container, stream):
            first = next(container.decode(stream), None)
            if first is None:
                raise InputError(f"{path} holds no frame that can be decoded")
            image = _upright_rgb(first, VideoReformatter())
            is_raw = bool(container.format.flags & av.format.Flags.no_timestamps.value)
            rate = None if is_raw else stream.average_rate
            # These store display times for some pictures or none, and FFmpeg guesses the rest.
            kind, reorders = container.format.name, stream.codec_context.has_b_frames
            is_guessed = is_raw or kind == "mpeg" or (kind == "avi" and reorders)
        with _opened(path) as (container, stream):
            stamps, is_key, digest = _scan(path, container, stream)
    except av.FFmpegError as error:
        raise InputError(f"cannot read {path} as video; it may be cut short: {error.strerror}") from None
    timeline = None if is_guessed else _timeline(stamps, is_key, first.pts)
    length = len(timeline.stamps if timeline else stamps)
    return VideoRecording(
        name=path.stem,
        path=path,
        size=(image.shape[0], image.shape[1]),
        fps=float(rate or ASSUMED_FPS),
        fps_is_assumed=not rate,
        length=length,
        numbers=range(1, length + 1),
        ground_truth=None,
        timeline=timeline,
        # The first frame stands for what the container adds to the packets, such as rotation and colour.
        digest=digest + hashlib.sha256(image.data).digest(),
    )


@contextmanager
def _opened(path: Path) -> Iterator[tuple[InputContainer, av.VideoStream]]:
    # An absolute path is never taken for a URL.
    with av.open(str(path.absolute())) as container:
        kind = container.format.name
        if kind == "image2" or kind.endswith("_pipe"):
            raise InputError(f"{path} is a single image; give the folder that holds the frames")
        stream = container.streams.best("video")
        if (
            not isinstance(stream, av.VideoStream)
            or stream.codec_context is None
            # FFmpeg offers to draw text files and album covers as video.
            or kind == "tty"
            or stream.disposition & av.stream.Disposition.attached_pic
        ):
            raise InputError(f"{path} holds no video that can be decoded")
        check_frame_size(path, stream.codec_context.height, stream.codec_context.width)
        stream.codec_context.thread_type = "AUTO"
        yield container, stream


def _scan(path: Path, container: InputContainer, stream: av.VideoStream) -> tuple[Ints, Ints, bytes]:
    """The stamp and key flag of each stored picture, and a digest of them all."""
    stamps, is_key = array("q"), array("q")
    digest = hashlib.sha256()
    ends: dict[Any, int] = {}  # of every track, as sound can outlast the pictures
    ends_mid_picture = False
    for packet in container.demux():
        if packet.pts is not None:
            ends[packet.stream] = max(ends.get(packet.stream, 0), packet.pts + (packet.duration or 0))
        if packet.stream_index != stream.index or not packet.size:
            continue
        ends_mid_picture = packet.is_corrupt
        digest.update(packet)
        if not packet.is_discard:  # trimming without re-encoding leaves hidden pictures behind
            stamps.append(_NO_STAMP if packet.pts is None else packet.pts)
            is_key.append(packet.is_keyframe)
        if len(stamps) > MAX_FRAMES:
            raise InputError(f"{path} is over the limit of {MAX_FRAMES:,} frames")
    stated = _stated_seconds(container, stream)
    found = max((float(end * track.time_base) for track, end in ends.items()), default=stated)
    if ends_mid_picture or found < stated - _MISSING_SECONDS_ALLOWED:
        raise InputError(
            f"{path} is cut short: it ends at frame {len(stamps)}, {found:.1f} s of {stated:.1f} s"
        )
    return np.array(stamps), np.array(is_key), digest.digest()


def _stated_seconds(container: InputContainer, stream: av.VideoStream) -> float:
    if container.format.name != "avi":
        return (container.duration or 0) / av.time_base
    # FFmpeg scales an AVI's duration by the file's size, so only the header's count shows what is missing.
    return 0 if stream.frames == _AVI_LENGTH_UNKNOWN else float(stream.frames * stream.time_base)


def _timeline(stamps: Ints, is_key: Ints, first_stamp: int | None) -> _Timeline | None:
    """None where stamps are missing, repeat or start over."""
    key_stamps = stamps[is_key > 0]
    in_order = np.unique(stamps)
    if len(in_order) < len(stamps) or _NO_STAMP in in_order or (np.diff(key_stamps) < 0).any():
        return None
    if first_stamp is None or first_stamp not in in_order:
        return None
    shown = in_order[in_order >= first_stamp]  # a cut stream can begin with pictures that no decoder shows
    return _Timeline(shown, np.union1d([0], np.searchsorted(shown, key_stamps)))


def _seek(
    container: InputContainer, stream: av.VideoStream, timeline: _Timeline, key: int
) -> Iterator[av.VideoFrame]:
    """The pictures from the key frame at this position on; none if it cannot be reached."""
    wanted = timeline.stamps[key]
    # Low-latency encoders spread a key frame over many pictures, so it may need the one before.
    for start in (key, timeline.key_before(key - 1)):
        packets = _packets_from(container, stream, int(timeline.stamps[start]))
        pictures = (picture for packet in packets for picture in packet.decode())
        for picture in pictures:
            if picture.pts == wanted:
                return chain([picture], pictures)
            if picture.pts is None or picture.pts > wanted:
                break
    return iter(())


def _packets_from(
    container: InputContainer, stream: av.VideoStream, key_stamp: int
) -> Iterator[av.Packet[av.VideoStream]]:
    # Some formats land near the stamp, not on it: then go back further, until the key frame comes by.
    for seconds in (0, 1, 10, 100, 10**6):
        container.seek(int(key_stamp - seconds / stream.time_base), stream=stream)
        packets = container.demux(stream)
        for packet in packets:
            if packet.pts == key_stamp:
                return chain([packet], packets)
            if packet.is_keyframe and packet.pts is not None and packet.pts > key_stamp:
                break
    return iter(())


def _upright_rgb(picture: av.VideoFrame, converter: VideoReformatter) -> Image:
    """The picture as a player shows it: phones store it sideways or mirrored, with a matrix to undo that."""
    image = converter.reformat(picture, format="rgb24").to_ndarray()
    if (matrix := picture.side_data.get("DISPLAYMATRIX")) is not None:
        # A stored (x, y) is shown at (a x + c y, b x + d y).
        a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
        if abs(b) > abs(a):
            image, a, d = image.swapaxes(0, 1), c, b
        image = image[:: -1 if d < 0 else 1, :: -1 if a < 0 else 1]
    return np.array(image, np.uint8, order="C")
