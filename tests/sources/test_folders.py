import shutil

import cv2
import numpy as np
import PIL.Image
import pytest

from trackshake.core.errors import InputError
from trackshake.sources import limits
from trackshake.sources.clips import cut_clips, frame_range
from trackshake.sources.discover import open_recordings
from trackshake.sources.images import ImageRecording
from trackshake.sources.writing import encode_png

NOISE = np.random.default_rng(0).integers(0, 256, (24, 32, 3), np.uint8)


def frames_in(folder, numbers=(1, 2), pattern="{}.png"):
    """Frames whose red level is their file's number."""
    folder.mkdir(parents=True, exist_ok=True)
    for number in numbers:
        image = np.full((6, 8, 3), (number % 256, 0, 0), np.uint8)
        (folder / pattern.format(number)).write_bytes(encode_png(image))
    return folder


def opened(path):
    (recording,) = open_recordings([path])
    return recording


def numbered(numbers):
    return ImageRecording("made", None, (6, 8), 30, True, numbers[-1], numbers, None, [])


def levels(recording):
    return [image[0, 0, 0] for image in recording.frames(recording.numbers)]


def test_a_sequence_without_seqinfo(tmp_path):
    frames_in(tmp_path / "img1", range(1, 13))
    (tmp_path / "gt").mkdir()
    (tmp_path / "gt/gt.txt").touch()
    recording = opened(tmp_path)
    assert (recording.length, recording.size, recording.fps, recording.fps_is_assumed) == (
        12,
        (6, 8),
        30,
        True,
    )
    assert recording.ground_truth == tmp_path / "gt/gt.txt"


def test_frames_come_in_numeric_order_under_any_name(tmp_path):
    folder = frames_in(tmp_path / "vidéo 测试", range(1, 13))
    for stray in ("._1.png", ".DS_Store", "Thumbs.db"):
        (folder / stray).write_text("not a frame")
    assert (opened(folder).name, levels(opened(folder))) == ("vidéo 测试", [*range(1, 13)])


@pytest.mark.parametrize(
    ("in_names", "numbers"), [([5, 6, 9], (5, 6, 9)), ([0, 1, 3], (1, 2, 4)), ([2**40, 2**40 + 33], (1, 2))]
)
def test_frame_numbers(tmp_path, in_names, numbers):
    recording = opened(frames_in(tmp_path, in_names, "cam2_{:04d}_rgb.PNG"))
    assert (recording.numbers, recording.length) == (numbers, numbers[-1])
    assert levels(recording) == [number % 256 for number in in_names]
    with pytest.raises(InputError, match="there is no frame 3"):
        next(recording.frames([3]))


@pytest.mark.parametrize(
    ("name", "cause"),
    [("cover.png", "no frame number"), ("01.jpg", "both frame 1"), ("mask3.png", "differ in")],
)
def test_a_stray_image_is_refused(tmp_path, name, cause):
    (frames_in(tmp_path) / name).touch()
    with pytest.raises(InputError, match=cause):
        opened(tmp_path)


def test_seqinfo_as_typed(tmp_path):
    frames_in(tmp_path / "pictures")
    lines = ["\ufeff[sequence]", "imDir = pictures", "  FrameRate=29.97 ; NTSC", 'seqlength="40"']
    (tmp_path / "seqinfo.ini").write_bytes("\r\n".join(lines).encode())
    recording = opened(tmp_path)
    assert (recording.length, recording.fps, recording.fps_is_assumed) == (40, 29.97, False)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("seqLength=2", "no section headers"),
        ("[Other]", r"no \[Sequence\]"),
        ("[Sequence]\nseqLength=1", "is frame 2, but"),
        ("[Sequence]\nseqLength=1.050", "seqLength=1.05"),
        ("[Sequence]\nframeRate=0", "frameRate=0"),
        ("[Sequence]\nseqLength=2\nseqLength=3", "line 3"),
    ],
)
def test_a_bad_seqinfo_is_refused(tmp_path, content, cause):
    (frames_in(tmp_path) / "seqinfo.ini").write_text(content)
    with pytest.raises(InputError, match=cause):
        opened(tmp_path)


def test_a_folder_of_sequences(tmp_path):
    for name in ("a/MOT17-02-DPM", "a/MOT17-02-FRCNN", "a/MOT17-02-SDP", "a/x", "b/deep/X", ".trash/y"):
        frames_in(tmp_path / name / "img1")
    (tmp_path / "a/empty/img1").mkdir(parents=True)
    (tmp_path / "b/loop").symlink_to(tmp_path)
    recordings = open_recordings([tmp_path, tmp_path / "a/MOT17-02-SDP", tmp_path / "b/../a/x"])
    assert [recording.name for recording in recordings] == ["MOT17-02-FRCNN", "x", "X-2"]
    for path, cause in ((tmp_path / "a/empty", "holds no frames"), (tmp_path / "absent", "no such file")):
        with pytest.raises(InputError, match=cause):
            opened(path)


@pytest.mark.parametrize(("name", "valid"), [("12:30?", "12_30_"), ("aux", "_aux"), ("end. ", "end")])
def test_names_are_valid_on_windows(tmp_path, name, valid):
    assert opened(frames_in(tmp_path / name)).name == valid


@pytest.mark.parametrize("suffix", [".png", ".tiff"])
@pytest.mark.parametrize("depth", [np.uint8, np.uint16])
@pytest.mark.parametrize(
    ("stored", "expected"), [([0], [0, 0, 0]), ([2, 1, 0], [0, 1, 2]), ([2, 1, 0, 1], [0, 1, 2])]
)
def test_grey_alpha_and_16_bits_become_rgb(tmp_path, suffix, depth, stored, expected):
    scale = np.iinfo(depth).max // 255
    cv2.imwrite(str(tmp_path / f"1{suffix}"), NOISE[..., stored].astype(depth) * scale)
    (image,) = opened(tmp_path).frames([1])
    assert np.array_equal(image, NOISE[..., expected])
    assert image.dtype == np.uint8 and image.flags.writeable and image.flags.c_contiguous


def test_a_photo_is_turned_upright(tmp_path):
    exif = PIL.Image.Exif()
    exif[PIL.ExifTags.Base.Orientation] = 6
    PIL.Image.fromarray(NOISE).save(tmp_path / "1.png", exif=exif)
    assert np.array_equal(next(opened(tmp_path).frames([1])), np.rot90(NOISE, -1))


def test_png_is_lossless(tmp_path):
    (tmp_path / "1.png").write_bytes(encode_png(NOISE[::-1]))
    assert np.array_equal(next(opened(tmp_path).frames([1])), NOISE[::-1])


@pytest.mark.parametrize("suffix", [".png", ".jpg"])
@pytest.mark.parametrize("share", [0, 0.8])
def test_a_frame_cut_short_is_refused(tmp_path, capfd, suffix, share):
    whole = cv2.imencode(suffix, NOISE)[1].tobytes()
    (tmp_path / f"1{suffix}").write_bytes(whole)
    (tmp_path / f"2{suffix}").write_bytes(whole[: int(share * len(whole))])
    with pytest.raises(InputError, match=f"cannot read .*2{suffix}"):
        levels(opened(tmp_path))
    assert capfd.readouterr().err == ""


def test_frames_of_another_size_or_too_large_are_refused(tmp_path, monkeypatch):
    (frames_in(tmp_path) / "3.png").write_bytes(encode_png(NOISE))
    with pytest.raises(InputError, match=r"3\.png is 32x24, but the first frame is 8x6"):
        levels(opened(tmp_path))
    monkeypatch.setattr(limits, "MAX_FRAME_PIXELS", 47)
    with pytest.raises(InputError, match="8x6 is over the limit"):
        opened(tmp_path)


def test_the_fingerprint_follows_content_not_place(tmp_path):
    first = opened(frames_in(tmp_path / "a"))
    copy = opened(shutil.copytree(tmp_path / "a", tmp_path / "b"))
    frames_in(tmp_path / "b", [7], "2.png")
    assert first.fingerprint([1]) == copy.fingerprint([1])
    assert first.fingerprint([1, 2]) != copy.fingerprint([1, 2])


@pytest.mark.parametrize(
    ("lengths", "segments"), [([600, 1050, 837, 525, 654, 900, 750], 83), ([429, 2782, 2405, 3315], 148)]
)
def test_validation_halves_give_the_papers_segments(lengths, segments):
    plans = [
        cut_clips(numbered(range(1, length + 1)), *frame_range(length, None, "val"), 30) for length in lengths
    ]
    assert sum(len(whole) for whole, _ in plans) == segments


@pytest.mark.parametrize(
    ("length", "frames", "split"),
    [
        (9, (1, 5), "val"),
        (9, (0, 5), None),
        (9, (5, 10), None),
        (9, (5, 4), None),
        (9, None, "test"),
        (2, None, "val"),
    ],
)
def test_a_bad_choice_of_frames_is_refused(length, frames, split):
    with pytest.raises(InputError):
        frame_range(length, frames, split)


def test_clips_with_missing_frames_are_left_out():
    recording = numbered([2, 3, 4, 5, 7, 8, 9, 10, 11])
    assert cut_clips(recording, 2, 11, 3) == ([range(2, 5), range(8, 11)], [range(5, 8)])


def test_real_sequences(data):
    recordings = {recording.name: recording for recording in open_recordings([data / "MOT17"])}
    assert "MOT17-13-FRCNN" not in recordings
    recording = recordings["MOT17-11-FRCNN"]
    whole, left_out = cut_clips(recording, *frame_range(recording.length, None, "val"), 30)
    assert (recording.size, whole[0], len(whole), len(left_out)) == ((1080, 1920), range(452, 482), 6, 8)
