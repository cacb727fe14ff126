"""Audits of footage as users have it: unlabelled, long, incomplete or oddly named."""

import shutil
from unittest import mock

import pytest
from scenes import quick_audit, render, write_sequence, write_video

from trackshake import InputError
from trackshake.models.perception import Perception
from trackshake.sources.writing import encode_png


def spans(clips):
    return [(clip.first, clip.last) for clip in clips]


def has_note(result, words):
    return any(words in note for note in result.results.notes)


def test_an_unlabelled_video_is_judged_against_its_clean_run(tmp_path):
    # The codec flattens the faint patterns, so it takes an attack on boxes to do harm.
    result = quick_audit(write_video(tmp_path / "a.mp4", [6] * 16), trackers="sort", attacks="fn", eps=32)
    clean, attacked = result.rows
    assert (result.results.reference, clean.idf1, clean.rho_det) == ("clean run", 100, None)
    assert attacked.idf1 < 70 and result.verdicts[0].status == "vulnerable"
    assert has_note(result, "no ground truth")


def test_a_video_takes_labels_from_a_file(tmp_path):
    truth = write_sequence(tmp_path / "street") / "gt/gt.txt"
    result = quick_audit(
        write_video(tmp_path / "a.mp4", [6] * 16), trackers="bytetrack", attacks="noise", gt=truth
    )
    assert (result.results.reference, result.rows[0].idf1, result.rows[0].rho_det) == ("ground truth", 100, 1)
    with pytest.raises(InputError, match="labels frame 16, but"):
        quick_audit(write_video(tmp_path / "b.mp4", [6] * 12), gt=truth, clip_length=12)


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    """48 clips of 3 frames, of which every second shows a pair and the rest one person or nobody."""
    people = [count for count in [2, 0, 2, 1] * 12 for _ in range(3)]
    return write_video(tmp_path_factory.mktemp("footage") / "long.mp4", people)


def sampled(video, **options):
    return quick_audit(video, trackers="sort", attacks="none", clip_length=3, window=(2, 2), **options)


def test_twenty_clips_with_people_are_perceived_and_no_others(video, caplog):
    caplog.set_level("INFO", "trackshake")
    with mock.patch.object(Perception, "observe", autospec=True, side_effect=Perception.observe) as observe:
        result = sampled(video)
    clips = result.results.clips
    assert (len(clips), result.results.clips_cut) == (20, 48)
    assert all(clip.first % 6 == 1 for clip in clips)
    perceived = {call.args[2] for call in observe.call_args_list}
    assert perceived == {number for clip in clips for number in range(clip.first, clip.last + 1)}
    assert has_note(result, "20 of 48 clips") and "takes about" in caplog.text


def test_the_sample_follows_the_seed(video):
    first, again, other = (sampled(video, clips=3, seed=seed).results.clips for seed in (1, 1, 2))
    assert first == again != other


def test_clips_are_cut_from_the_first_chosen_frame_and_gaps_are_named(tmp_path):
    street = write_sequence(tmp_path / "street", length=20)
    (street / "img1/000009.png").unlink()
    result = quick_audit(street, attacks="noise", frames=(3, 20), clip_length=5, window=(2, 3))
    assert (spans(result.results.clips), spans(result.results.left_out)) == ([(3, 7), (13, 17)], [(8, 12)])
    assert has_note(result, "street 8-12")


def test_sequences_are_pooled_unless_only_some_have_labels(tmp_path):
    write_sequence(tmp_path / "a"), write_sequence(tmp_path / "b", people=4)
    row = quick_audit(tmp_path).rows[1]
    assert (row.pairs, row.swapped, row.clips_attacked, row.data) == (5, 5, 2, "a, b")
    shutil.rmtree(tmp_path / "b/gt")
    with pytest.raises(InputError, match="audit them apart"):
        quick_audit(tmp_path)


def test_a_sequence_without_seqinfo(tmp_path):
    street = write_sequence(tmp_path / "street", length=12)
    (street / "seqinfo.ini").unlink()
    result = quick_audit(street, clip_length=12, window=(5, 9))
    assert spans(result.results.clips) == [(1, 12)] and result.rows[1].swapped == 3
    assert has_note(result, "30 a second is assumed")


def test_names_in_any_script_and_numbers_without_zeros(tmp_path):
    folder = tmp_path / "vidéo 测试"
    folder.mkdir()
    for number in range(1, 13):
        (folder / f"{number}.png").write_bytes(encode_png(render(number)))
    out = tmp_path / "résultat 测试"
    result = quick_audit(folder, out=out, clip_length=12, window=(5, 9), save_frames=True)
    assert result.rows[1].swapped == 3
    for name in ("2", "10"):
        assert (out / f"frames/banktweak/vidéo 测试/{name:0>6}.png").read_bytes() == (
            folder / f"{name}.png"
        ).read_bytes()
    assert "vidéo 测试" in result.write_report().read_text(encoding="utf-8")
