"""Pixels as phones, cameras and editors store them. The expected colours come from the standards."""

import av
import numpy as np
import PIL.Image
import pytest

from trackshake.core.errors import InputError
from trackshake.sources.discover import open_recordings

# Four flat quarters, so that lossy formats keep them, and any turn or mirroring shows.
COLOURS = np.array([[(220, 40, 30), (30, 200, 60)], [(40, 50, 210), (235, 235, 235)]], np.uint8)
PICTURE = COLOURS.repeat(32, 0).repeat(48, 1)
# FFmpeg's code for the matrix, and the shares of red and blue in luma.
BT601, BT709, BT2020 = (6, 0.299, 0.114), (1, 0.2126, 0.0722), (9, 0.2627, 0.0593)
LIMITED, FULL = 1, 2


def first_frame(path):
    (recording,) = open_recordings([path])
    image = next(recording.frames([1]))
    assert image.shape == (*recording.size, 3) and image.dtype == np.uint8
    return image


def assert_shows(image, colours, size=PICTURE.shape[:2]):
    assert image.shape[:2] == size
    np.testing.assert_allclose(image[12::40, 12::70].astype(int), colours, atol=3)


def as_yuv(matrix, levels, bits):
    _, red_share, blue_share = matrix
    red, green, blue = PICTURE.transpose(2, 0, 1) / 255
    luma = red_share * red + (1 - red_share - blue_share) * green + blue_share * blue
    chroma = np.array([(blue - luma) / (2 - 2 * blue_share), (red - luma) / (2 - 2 * red_share)])
    if levels == FULL:
        return [(2**bits - 1) * luma, *(2 ** (bits - 1) + (2**bits - 1) * chroma)]
    return [2 ** (bits - 8) * plane for plane in (16 + 219 * luma, *(128 + 224 * chroma))]


def encode(path, codec, picture, options=None, **tags):
    with av.open(str(path), "w") as file:
        stream = file.add_stream(codec, 25, options)
        shape = {"height": picture.height, "width": picture.width, "pix_fmt": picture.format.name}
        for name, value in (shape | tags).items():
            setattr(stream.codec_context, name, value)
        for name, value in tags.items():
            setattr(picture, name, value)
        file.mux([*stream.encode(picture), *stream.encode()])
    return path


@pytest.mark.parametrize("matrix", [BT601, BT709, BT2020])
@pytest.mark.parametrize(
    ("name", "codec", "layout", "levels"),
    [
        ("camera.mp4", "libx264", "yuv420p", LIMITED),
        ("phone.mp4", "libx264", "yuv420p", FULL),
        ("screen.mkv", "libx264", "yuv444p", FULL),
        ("phone.mov", "libx265", "yuv420p10le", LIMITED),
        ("drone.mov", "libx265", "yuv420p10le", FULL),
        ("browser.webm", "libvpx-vp9", "yuv420p", FULL),
        ("editor.mov", "prores_ks", "yuv422p10le", LIMITED),
    ],
)
def test_video_colours_follow_matrix_range_and_depth(tmp_path, name, codec, layout, levels, matrix):
    picture = av.VideoFrame(*PICTURE.shape[1::-1], layout)
    bits = picture.format.components[0].bits
    for plane, values in zip(picture.planes, as_yuv(matrix, levels, bits), strict=True):
        stored = np.frombuffer(plane, np.uint8 if bits == 8 else "<u2").reshape(plane.height, -1)
        stored[:, : plane.width] = values[:: 64 // plane.height, :: 96 // plane.width].round()
    options = {"libx265": {"x265-params": "lossless=1:log-level=none:pools=none"}, "prores_ks": {}}
    path = encode(
        tmp_path / name,
        codec,
        picture,
        options.get(codec, {"crf": "1"}),
        colorspace=matrix[0],
        color_range=levels,
    )
    assert_shows(first_frame(path), COLOURS)


@pytest.mark.parametrize(
    ("name", "codec", "layout"),
    [
        ("a.webm", "libvpx-vp9", "yuv420p"),
        ("a.mp4", "libx264", "yuv444p"),
        ("a.avi", "mjpeg", "yuvj420p"),
        ("a.avi", "rawvideo", "bgr24"),
        ("a.mov", "qtrle", "argb"),
        ("a.mov", "prores_ks", "yuva444p10le"),
        ("a.mkv", "ffv1", "gbrp16le"),
    ],
)
def test_video_of_odd_size_with_or_without_alpha(tmp_path, name, codec, layout):
    half_clear = np.dstack([PICTURE[:63, :95], np.full((63, 95), 128, np.uint8)])
    picture = av.VideoFrame.from_ndarray(half_clear, format="rgba").reformat(format=layout)
    assert_shows(first_frame(encode(tmp_path / name, codec, picture)), COLOURS, (63, 95))


@pytest.mark.parametrize(("layout", "depth"), [("gray", np.uint8), ("gray16le", np.uint16)])
def test_grey_video(tmp_path, layout, depth):
    grey = PICTURE[..., 0].astype(depth) * depth(np.iinfo(depth).max // 255)
    path = encode(tmp_path / "a.mkv", "ffv1", av.VideoFrame.from_ndarray(grey, format=layout))
    assert_shows(first_frame(path), COLOURS[..., [0, 0, 0]])


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tiff", ".webp"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_exif_orientation(tmp_path, suffix, orientation):
    # EXIF names the sides of the scene that the first stored row and column show.
    from_bottom, from_right = orientation in (3, 4, 7, 8), orientation in (2, 3, 6, 7)
    flipped = PICTURE[:: -1 if from_bottom else 1, :: -1 if from_right else 1]
    stored = flipped if orientation < 5 else flipped.swapaxes(0, 1)
    exif = PIL.Image.Exif()
    exif[PIL.ExifTags.Base.Orientation] = orientation
    PIL.Image.fromarray(stored).save(tmp_path / f"1{suffix}", exif=exif, lossless=True)
    assert_shows(first_frame(tmp_path), COLOURS)


@pytest.mark.parametrize(
    ("name", "mode", "options"),
    [
        ("1.jpg", "CMYK", {"quality": 95}),
        ("1.tif", "CMYK", {}),
        ("1.JPEG", "RGB", {"progressive": True}),
        ("1.jpg", "RGB", {"format": "PNG"}),
        (
            "1.jpg",
            "RGB",
            {"format": "MPO", "save_all": True, "append_images": [PIL.Image.new("RGB", (8, 8))]},
        ),
        ("1.png", "P", {"transparency": b"\x80\xff"}),
        ("1.webp", "RGBA", {"lossless": True}),
        ("1.tif", "RGB", {"compression": "tiff_lzw"}),
        ("1.bmp", "RGB", {}),
        ("1.ppm", "RGB", {}),
    ],
)
def test_image_modes(tmp_path, name, mode, options):
    picture = PIL.Image.fromarray(PICTURE).convert(mode, palette=PIL.Image.Palette.ADAPTIVE)
    picture.save(tmp_path / name, **options)
    assert_shows(first_frame(tmp_path), COLOURS)


@pytest.mark.parametrize(("name", "mode"), [("1.jpg", "L"), ("1.png", "LA"), ("1.pgm", "L")])
def test_grey_images(tmp_path, name, mode):
    PIL.Image.fromarray(PICTURE[..., 0]).convert(mode).save(tmp_path / name)
    assert_shows(first_frame(tmp_path), COLOURS[..., [0, 0, 0]])


def test_floating_point_pixels_are_refused(tmp_path):
    PIL.Image.fromarray(PICTURE[..., 0].astype(np.float32)).save(tmp_path / "1.tif")
    with pytest.raises(InputError, match="32-bit pixels"):
        first_frame(tmp_path)
