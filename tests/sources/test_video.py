import pickle
import shutil
from fractions import Fraction
from types import SimpleNamespace

import av
import numpy as np
import pytest

from trackshake.core.errors import InputError
from trackshake.sources.discover import open_recordings
from trackshake.sources.video import VideoRecording
from trackshake.sources.writing import encode_png, video_writer

COUNT = 60
X264 = "keyint=12:bframes=3:b-adapt=0:scenecut=0"
TEXTURE = np.random.default_rng(0).integers(0, 256, (48, 64, 3), np.uint8)


def encode(
    path, codec="libx264", options=None, stamps=range(COUNT), prepare=lambda stream: None, **container
):
    with av.open(path, "w", **container) as file:
        stream = file.add_stream(codec, 25, {"x264-params": X264} if options is None else options)
        stream.codec_context.height, stream.codec_context.width = TEXTURE.shape[:2]
        stream.codec_context.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        prepare(stream)
        for index, stamp in enumerate(stamps):
            picture = av.VideoFrame.from_ndarray(np.roll(TEXTURE, index, axis=1), format="rgb24")
            picture.pts, picture.time_base = stamp, Fraction(1, 25)
            file.mux(stream.encode(picture))
        file.mux(stream.encode())
    return path


def opened(path):
    (recording,) = open_recordings([path])
    return recording


def assert_seeks_exactly(path):
    """Any choice of frames equals those of one plain pass through the decoder."""
    with av.open(str(path)) as file:
        expected = [picture.to_ndarray(format="rgb24") for picture in file.decode(video=0)]
    recording = pickle.loads(pickle.dumps(opened(path)))
    assert (recording.length, recording.size) == (len(expected), (48, 64))
    numbers = recording.numbers
    for chosen in (numbers, numbers[4::17], [30, 30, 2], *([number] for number in numbers)):
        for number, image in zip(chosen, recording.frames(chosen), strict=True):
            assert np.array_equal(image, expected[number - 1]), number
            assert image.flags.writeable and image.flags.c_contiguous
    return recording


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        *((f"vidéo 测试.{suffix}", "libx264", None) for suffix in ("mp4", "mkv", "ts", "flv", "avi", "h264")),
        ("open-gop.mp4", "libx264", {"x264-params": f"{X264}:open-gop=1"}),
        ("low-latency.mp4", "libx264", {"x264-params": "keyint=12:intra-refresh=1"}),
        ("open-gop.ts", "mpeg2video", {"g": "12", "bf": "2"}),
        ("hevc.mov", "libx265", {"x265-params": "keyint=12:log-level=none:pools=none"}),
        ("vp9.webm", "libvpx-vp9", {"g": "12", "deadline": "realtime"}),
        ("mpeg2.mpg", "mpeg2video", {"g": "12", "bf": "2"}),
        ("mpeg4.avi", "mpeg4", {"g": "12"}),
        ("b-frames.avi", "mpeg4", {"g": "12", "bf": "2"}),
        ("mjpeg.avi", "mjpeg", {}),
    ],
)
def test_formats(tmp_path, name, codec, options):
    recording = assert_seeks_exactly(encode(tmp_path / name, codec, options))
    assert recording.length == COUNT
    assert recording.fps == 25 or recording.fps_is_assumed


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
def test_variable_frame_rate(tmp_path, suffix):
    stamps = np.random.default_rng(0).integers(1, 9, COUNT).cumsum().tolist()
    assert assert_seeks_exactly(encode(tmp_path / f"a.{suffix}", stamps=stamps)).length == COUNT


def test_a_trimmed_video_starts_at_its_first_shown_frame(tmp_path):
    assert assert_seeks_exactly(encode(tmp_path / "a.mp4", stamps=range(-17, 43))).length == 43


def test_joined_streams_whose_stamps_start_over(tmp_path):
    path = encode(tmp_path / "a.ts", stamps=range(20))
    path.write_bytes(path.read_bytes() * 2)
    assert assert_seeks_exactly(path).length == 40


def test_a_stream_cut_between_key_frames_starts_at_the_next_one(tmp_path):
    path = encode(tmp_path / "a.ts")
    content = path.read_bytes()
    path.write_bytes(content[len(content) // 4 // 188 * 188 :])
    assert assert_seeks_exactly(path).length in (36, 48)


def test_a_late_frame_is_decoded_from_its_own_key_frame(tmp_path, monkeypatch):
    recording, starts = opened(encode(tmp_path / "a.mp4")), []
    decode_from = VideoRecording._decode_from
    monkeypatch.setattr(
        VideoRecording, "_decode_from", lambda *given: starts.append(given[1]) or decode_from(*given)
    )
    assert len(list(recording.frames([15, 16, 20, 59]))) == 4
    assert starts == [12, 48]


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("turns", range(4))
def test_phone_rotation(tmp_path, turns, mirrored):
    (stored,) = opened(encode(tmp_path / "plain.mp4", stamps=[0])).frames([1])
    path = encode(
        tmp_path / "a.mp4",
        stamps=[0],
        prepare=lambda stream: stream.set_display_rotation(90 * turns, hflip=mirrored),
    )
    expected = np.rot90(stored, turns)[:, :: -1 if mirrored else 1]
    assert opened(path).size == expected.shape[:2]
    assert np.array_equal(next(opened(path).frames([1])), expected)


@pytest.mark.parametrize(
    ("name", "options"), [("a.mp4", {}), ("a.mp4", {"movflags": "faststart"}), ("a.mkv", {}), ("a.avi", {})]
)
def test_a_truncated_video_is_refused_on_opening(tmp_path, name, options):
    path = encode(tmp_path / name, container_options=options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(InputError, match="cut short"):
        opened(path)


def test_an_avi_that_ends_between_two_pictures_is_refused(tmp_path):
    path = encode(tmp_path / "a.avi", "mjpeg", {})
    with av.open(str(path)) as file:
        last = list(file.demux(video=0))[COUNT // 2]
    path.write_bytes(path.read_bytes()[: last.pos + last.size])
    with pytest.raises(InputError, match=r"cut short: it ends at frame 31, 1\.2 s of 2\.4 s"):
        opened(path)


def test_an_avi_that_was_written_to_a_pipe_is_whole(tmp_path):
    with (tmp_path / "a.avi").open("wb") as file:
        encode(SimpleNamespace(write=file.write), format="avi")
    assert opened(tmp_path / "a.avi").length == COUNT


def test_a_damaged_frame_is_refused_and_the_rest_stays_readable(tmp_path):
    path = encode(tmp_path / "a.mp4")
    before = opened(path)
    with av.open(str(path)) as file:
        packet = list(file.demux(video=0))[24]
    content = bytearray(path.read_bytes())
    content[packet.pos + 60 : packet.pos + packet.size] = bytes(packet.size - 60)
    path.write_bytes(content)
    recording = opened(path)
    with pytest.raises(InputError, match=r"a\.mp4.* frame 2\d"):
        list(recording.frames([27]))
    assert len(list(recording.frames([2, 50]))) == 2
    assert recording.fingerprint([27]) != before.fingerprint([27])


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.mp4", b"", "as video"),
        ("gt.txt", b"1,1,10,10,20,40,1,1,1\n" * 500, "no video|as video"),
        ("1.png", encode_png(TEXTURE), "single image"),
    ],
    ids=["empty", "text", "image"],
)
def test_other_files_are_refused(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=cause):
        opened(tmp_path / name)


def test_the_fingerprint_follows_frames_not_place(tmp_path):
    recording = opened(encode(tmp_path / "a.mp4"))
    copy = opened(shutil.copy(recording.path, tmp_path / "b.mp4"))
    assert recording.fingerprint([1, 2]) == copy.fingerprint(range(1, 3)) != copy.fingerprint([2, 3])


def test_written_video_keeps_colours_rate_and_odd_sizes(tmp_path):
    colours = [(220, 30, 30), (30, 220, 30), (30, 30, 220), (250, 250, 250), (5, 5, 5)]
    with video_writer(tmp_path / "vidéo 测试.mp4", (33, 47), 30000 / 1001) as write:
        for colour in colours:
            write(np.full((33, 47, 3), colour, np.uint8))
    recording = opened(tmp_path / "vidéo 测试.mp4")
    assert (recording.size, recording.fps) == ((34, 48), pytest.approx(29.97, abs=0.001))
    found = [image.mean(axis=(0, 1)) for image in recording.frames(recording.numbers)]
    np.testing.assert_allclose(found, colours, atol=4)


def test_a_failed_video_leaves_no_file(tmp_path):
    with pytest.raises(InputError, match="shape"), video_writer(tmp_path / "a.mp4", (48, 64), 25) as write:
        write(TEXTURE)
        write(TEXTURE[1:])
    assert not list(tmp_path.iterdir())


def test_a_change_of_size_within_a_video_is_refused(tmp_path):
    def narrow(stream):
        stream.codec_context.width = 32

    path = encode(tmp_path / "a.h264", stamps=range(5))
    path.write_bytes(path.read_bytes() + encode(tmp_path / "b.h264", prepare=narrow).read_bytes())
    with pytest.raises(InputError, match="frame 6 is 32x48, but the first frame is 64x48"):
        list(opened(path).frames(range(1, 9)))
