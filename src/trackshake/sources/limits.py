"""The largest inputs that are accepted."""

from trackshake.core.errors import InputError

MAX_FRAME_PIXELS = 8192 * 8192
MAX_FRAMES = 10_000_000
MAX_BOXES_A_FRAME = 5_000
MAX_ROWS = 10_000_000
MAX_COORDINATE = 1e9
MAX_TEXT_BYTES = 2**30
MAX_LINE_LENGTH = 100_000
MAX_ARCHIVE_BYTES = 2**32  # unpacked


def check_frame_size(place: object, height: int, width: int) -> None:
    if height * width > MAX_FRAME_PIXELS:
        raise InputError(
            f"{place}: {width}x{height} is over the limit of {MAX_FRAME_PIXELS:,} pixels a frame"
        )
