"""Tracking as a job of its own."""

import av
import numpy as np
import pytest
from scenes import DETECTOR, EMBEDDER, HEIGHT, WIDTH, boxes_at, contents, render, write_sequence, write_video

from trackshake import InputError, score, track


@pytest.fixture
def street(tmp_path):
    return write_sequence(tmp_path / "street")


def test_a_video_gives_mot_text_and_a_video_with_ids(street, tmp_path, capfd):
    source, out, drawn = write_video(tmp_path / "a.mp4", [6] * 16), tmp_path / "a.txt", tmp_path / "ids.mp4"
    heard = []
    [result] = track(
        source,
        tracker="botsort",
        detector=DETECTOR,
        out=out,
        video=drawn,
        progress=lambda *step: heard.append(step),
    )
    assert (result.name, result.frames, result.ids, result.path) == ("a", 16, 6, out)
    assert score(street, out).idf1 == 100
    assert heard[-1][1:] == (16, 16) and capfd.readouterr() == ("", "")
    with av.open(drawn) as video:
        assert video.streams.video[0].average_rate == 10
        frames = np.array([frame.to_ndarray(format="rgb24") for frame in video.decode(video=0)])
    assert frames.shape == (16, HEIGHT, WIDTH, 3)
    painted = np.abs(frames[-1].astype(int) - render(16)).max(axis=2) > 50
    assert 0.03 < painted.mean() < 0.5


def test_live_and_stored_detections_give_the_same_tracks(street):
    [live] = track(street, tracker="deepsort", detector=DETECTOR, embedder=EMBEDDER, frames=(3, 12))
    [stored] = track(street, tracker="deepsort", detections="det/det.txt", embedder=EMBEDDER, frames=(3, 12))
    assert (live.frames, live.ids, live.tracks.frame.max()) == (stored.frames, stored.ids, 12) == (10, 6, 12)
    np.testing.assert_allclose(np.sort(live.tracks.xyxy, axis=0), np.sort(stored.tracks.xyxy, axis=0))


def test_stored_features_need_no_footage(tmp_path):
    """Two people change places in a gap, and only their features can tell."""
    frame = np.repeat([1, 2, 3, 4, 8, 9], 2)
    feature = np.eye(2)[[0, 1] * 4 + [1, 0] * 2]
    np.savez(
        tmp_path / "a.npz",
        frame=frame,
        xyxy=np.tile(boxes_at(1, 2), (6, 1)),
        score=np.ones(12),
        feature=feature,
    )
    [result] = track(tracker="deepsort-paper", detections=tmp_path / "a.npz")
    first, last = (result.tracks.between(number, number) for number in (4, 9))
    assert result.frames == 9
    assert first.id[first.xyxy[:, 0].argsort()].tolist() == last.id[last.xyxy[:, 0].argsort()][::-1].tolist()


def test_several_sequences_fill_a_folder_that_score_reads(tmp_path):
    write_sequence(tmp_path / "data/a"), write_sequence(tmp_path / "data/b", people=2)
    options = {"tracker": "bytetrack", "detections": "det/det.txt", "out": tmp_path / "out", "split": "val"}
    results = track(tmp_path / "data", **options)
    assert [(result.path.name, result.frames, result.ids) for result in results] == [
        ("a.txt", 7, 6),
        ("b.txt", 7, 2),
    ]
    assert score(tmp_path / "data", tmp_path / "out", split="val").idf1 == 100
    assert track(tmp_path / "data", **options) == results  # an earlier result may be replaced


def test_tracks_age_through_missing_frames(street):
    for number in range(6, 10):
        (street / f"img1/{number:06d}.png").unlink()
    assert track(street, tracker="sort", detector=DETECTOR)[0].ids == 12
    assert track(street, tracker="bytetrack", detector=DETECTOR)[0].ids == 6


def test_a_corrupt_frame_leaves_the_earlier_result(street, tmp_path):
    track(street, tracker="sort", detector=DETECTOR, out=tmp_path / "out.txt")
    (street / "img1/000009.png").write_bytes(b"\x89PNG")
    before = contents(tmp_path)
    with pytest.raises(InputError, match=r"000009\.png"):
        track(street, tracker="sort", detector=DETECTOR, out=tmp_path / "out.txt", video=tmp_path / "out.mp4")
    assert contents(tmp_path) == before


def test_a_video_is_never_left_out_in_silence(tmp_path):
    (tmp_path / "empty.txt").touch()
    assert track(tracker="deepsort", detections=tmp_path / "empty.txt")[0].ids == 0
    with pytest.raises(InputError, match="a video is drawn on its frames"):
        track(tracker="sort", detections=tmp_path / "empty.txt", video=tmp_path / "out.mp4")


def test_a_path_that_could_mean_two_files_is_refused(street, tmp_path, monkeypatch):
    monkeypatch.chdir(street)
    assert track(street, tracker="sort", detections="det/det.txt")[0].ids == 6
    monkeypatch.chdir(write_sequence(tmp_path / "other", length=1))
    with pytest.raises(InputError, match="both in the current folder and in"):
        track(street, tracker="sort", detections="det/det.txt")
