"""Footage stored as one image file per frame."""

import hashlib
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import PIL.Image
import PIL.ImageOps

from trackshake.core.arrays import Image
from trackshake.core.errors import InputError
from trackshake.sources.layout import SequenceFolder
from trackshake.sources.limits import MAX_FRAME_PIXELS, check_frame_size
from trackshake.sources.recording import ASSUMED_FPS, Recording

_FORMATS = ("JPEG", "PNG", "BMP", "WEBP", "TIFF", "PPM")


@dataclass(eq=False)
class ImageRecording(Recording):
    files: list[Path] = field(repr=False)  # one for each of `numbers`

    def frames(self, numbers: Iterable[int]) -> Iterator[Image]:
        for number in numbers:
            path = self.files[self._position(number)]
            image = read_image(path)
            self._check_size(path, *image.shape[:2])
            yield image

    def fingerprint(self, numbers: Iterable[int]) -> str:
        digest = hashlib.sha256()
        for number in numbers:
            path = self.files[self._position(number)]
            try:
                with path.open("rb") as file:
                    digest.update(hashlib.file_digest(file, "sha256").digest())
            except OSError as error:
                raise InputError(f"cannot read {path}: {error.strerror}") from None
        return digest.hexdigest()


def open_images(folder: SequenceFolder, files: dict[int, Path]) -> ImageRecording:
    # A frame that would draw this warning is over the limit, and gets a message of its own.
    with warnings.catch_warnings(action="ignore", category=PIL.Image.DecompressionBombWarning):
        height, width, _ = read_image(files[min(files)]).shape
    return ImageRecording(
        name=folder.name,
        path=folder.path,
        size=(height, width),
        fps=folder.stated_fps or ASSUMED_FPS,
        fps_is_assumed=folder.stated_fps is None,
        length=folder.stated_length or max(files),
        numbers=tuple(files),
        ground_truth=folder.ground_truth,
        files=list(files.values()),
    )


def read_image(path: Path) -> Image:
    """An image as upright 8-bit RGB. Alpha is dropped."""
    try:
        with PIL.Image.open(path, formats=_FORMATS) as picture:
            check_frame_size(path, picture.height, picture.width)
            PIL.ImageOps.exif_transpose(picture, in_place=True)
            return _as_rgb(picture)
    except InputError:
        raise
    except PIL.UnidentifiedImageError:
        raise InputError(f"cannot read {path}: it is damaged, or not an image") from None
    except PIL.Image.DecompressionBombError:  # Pillow's own limit is higher
        raise InputError(f"{path} is over the limit of {MAX_FRAME_PIXELS:,} pixels a frame") from None
    except (OSError, ValueError, SyntaxError) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from None


def _as_rgb(picture: PIL.Image.Image) -> Image:
    if picture.mode.startswith("I;16") or (picture.mode, picture.format) == ("I", "PPM"):
        grey = (np.asarray(picture) >> 8).astype(np.uint8)  # Pillow's own conversion would clip
        return np.dstack([grey] * 3)
    if picture.mode in ("I", "F"):
        raise ValueError("32-bit pixels have no fixed range; save the frames with 8 or 16 bits")
    if picture.mode == "P":
        picture = picture.convert("RGBA")  # straight to RGB, a transparent palette draws a warning
    return np.array(picture if picture.mode == "RGB" else picture.convert("RGB"))
