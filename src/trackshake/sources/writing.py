"""Frames to PNG, JPEG, GIF and MP4."""

import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange, Colorspace
from PIL import Image as Picture

from trackshake.core.arrays import Image
from trackshake.core.errors import InputError
from trackshake.core.files import replacing

_PREVIEW_SIDE = 640
USUAL_CRF = 23  # x264's default quality
_BT709 = 1  # FFmpeg's code for its matrix, primaries and transfer alike


def encode_png(image: Image) -> bytes:
    """Lossless, with OpenCV's defaults, which favour speed over size."""
    return cv2.imencode(".png", cv2.cvtColor(image, cv2.COLOR_RGB2BGR))[1].tobytes()


def encode_preview(image: Image) -> bytes:
    """A small JPEG, to look at and never to score."""
    return _encode_jpeg(_shrunk(image, cv2.INTER_AREA), 72)


def encode_change(added: Image, changed: Image, eps: int) -> bytes:
    """A preview of what was `added`, modulo 256, to give `changed`. Grey is 0, and white is `eps`."""
    # Pixels are picked, since an average of a perturbation is close to nothing.
    added, changed = (_shrunk(image, cv2.INTER_NEAREST) for image in (added, changed))
    change = changed.astype(np.float32) - (changed - added)
    return _encode_jpeg((128 + change * (127 / max(eps, 1))).round().astype(np.uint8), 40)


def _shrunk(image: Image, interpolation: int) -> Image:
    scale = min(1, _PREVIEW_SIDE / max(image.shape[:2]))
    size = [max(1, round(side * scale)) for side in image.shape[1::-1]]
    return np.asarray(cv2.resize(image, size, interpolation=interpolation), np.uint8)


def _encode_jpeg(image: Image, quality: int) -> bytes:
    options = [cv2.IMWRITE_JPEG_QUALITY, quality, cv2.IMWRITE_JPEG_OPTIMIZE, 1]
    return cv2.imencode(".jpg", cv2.cvtColor(image, cv2.COLOR_RGB2BGR), options)[1].tobytes()


def write_gif(path: Path, images: Iterable[Image], fps: float) -> None:
    """It plays in a loop."""
    first, *rest = (Picture.fromarray(image).quantize(method=Picture.Quantize.FASTOCTREE) for image in images)
    with replacing(path) as draft:
        first.save(draft, "GIF", save_all=True, append_images=rest, duration=round(1000 / fps), loop=0)


@contextmanager
def video_writer(
    path: Path, size: tuple[int, int], fps: float, crf: int = 18
) -> Iterator[Callable[[Image], None]]:
    """Yield `write(image)` for RGB frames of `size` (height, width), to make a lossy H.264 MP4.

    The file appears once the block has succeeded. Browsers play even sizes only, so an odd side
    repeats its last row or column.
    """
    height, width = size
    with (
        replacing(path) as draft,
        av.open(str(draft.absolute()), "w", format="mp4", options={"movflags": "+faststart"}) as container,
    ):
        rate = Fraction(fps).limit_denominator(1001)
        stream = container.add_stream("libx264", rate, {"crf": str(crf), "preset": "veryfast"})
        assert isinstance(stream, av.VideoStream)
        codec = stream.codec_context
        codec.height, codec.width, codec.pix_fmt = height + height % 2, width + width % 2, "yuv420p"
        codec.colorspace = codec.color_primaries = codec.color_trc = _BT709
        codec.color_range = ColorRange.MPEG

        def write(image: Image) -> None:
            if image.shape != (height, width, 3):
                raise InputError(f"cannot write {path}: a frame has shape {image.shape}, not {(*size, 3)}")
            even = np.pad(image, ((0, height % 2), (0, width % 2), (0, 0)), mode="edge")
            picture = av.VideoFrame.from_ndarray(even, format="rgb24").reformat(
                format="yuv420p", dst_colorspace=Colorspace.ITU709, dst_color_range=ColorRange.MPEG
            )
            container.mux(stream.encode(picture))

        yield write
        container.mux(stream.encode())


def through_h264(images: Iterable[Image], size: tuple[int, int]) -> Iterator[Image]:
    """The frames as they come out of an ordinary H.264 video."""
    with tempfile.TemporaryDirectory(prefix="trackshake-") as folder:
        with video_writer(Path(folder, "clip.mp4"), size, 30, USUAL_CRF) as write:
            for image in images:
                write(image)
        with av.open(Path(folder, "clip.mp4")) as container:
            for picture in container.decode(video=0):
                decoded = picture.to_ndarray(format="rgb24", src_colorspace=Colorspace.ITU709)
                yield np.array(decoded[: size[0], : size[1]], np.uint8)
