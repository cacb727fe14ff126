"""An audit decodes little, and what it keeps in memory changes nothing."""

from collections import Counter
from unittest import mock

import numpy as np
from scenes import quick_audit, render, write_sequence, write_video

from trackshake.experiments import footage
from trackshake.experiments.settings import AuditSettings
from trackshake.experiments.store import read_arrays
from trackshake.sources import images


def test_attacks_and_warps_decode_no_frame_again(tmp_path):
    street = write_sequence(tmp_path / "street")
    with mock.patch.object(images, "read_image", side_effect=images.read_image) as read:
        quick_audit(street, trackers=["strongsort-paper", "botsort-reid"], attacks=["banktweak", "noise"])
    counts = Counter(int(call.args[0].stem) for call in read.call_args_list)
    # Once to check it and once to perceive it. The first frame also gives the size, and tries the models.
    assert [counts[number] for number in range(2, 17)] == [2] * 15


def test_warps_found_while_perceiving_equal_those_found_later(tmp_path):
    video = write_video(tmp_path / "street.mp4", [6] * 16)
    quick_audit(video, out=tmp_path / "later")
    stores = []
    for folder in ("later", "at-once"):
        quick_audit(video, out=tmp_path / folder, trackers=["strongsort", "botsort-reid"])
        stores.append({path.name: read_arrays(path) for path in tmp_path.glob(f"{folder}/store/warps/*")})
    assert len(stores[0]) == 4
    np.testing.assert_equal(*stores)


def test_kept_frames_are_fresh_and_of_one_clip(tmp_path):
    settings = AuditSettings(clip_length=4, window=(2, 3))
    first, second = footage.cut_footage([write_sequence(tmp_path, 8)], settings, None, None).clips
    for clip in (first, first, first, second, second):
        for number, image in zip(clip.numbers[1:3], clip.frames(range(1, 3), keep=range(4)), strict=True):
            assert np.array_equal(image, render(number))
            image[:] = 0
        assert list(footage._kept) == [clip]
    del clip, second
    assert not footage._kept
