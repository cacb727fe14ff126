"""What templates/player.js plays."""

import math
from hashlib import sha256
from typing import Any

import numpy as np

from trackshake.core.arrays import Floats
from trackshake.experiments.results import ClipScore
from trackshake.report.reading import Comparison, Run
from trackshake.report.shots import css_colour
from trackshake.report.strips import key_frames

LONGER_SIDE = 640  # of a frame, in the units of the player's SVG
MOST_FRAMES = 60  # a longer stretch is thinned


def picture_id(jpeg: bytes | None) -> str | None:
    return f"p{sha256(jpeg).hexdigest()[:12]}" if jpeg else None


def played_frames(both: Comparison) -> list[int]:
    return sorted({*both.shown[:: math.ceil(len(both.shown) / MOST_FRAMES)], *key_frames(both)})


def pictures_of(both: Comparison) -> list[bytes]:
    """All that the player and the strip show."""
    albums = both.clean.previews, both.attacked.previews, both.attacked.changes
    return [album[number] for album in albums for number in played_frames(both) if number in album]


def make_reel(both: Comparison) -> dict[str, Any]:
    height, width = both.clean.take.size
    scale, numbers = LONGER_SIDE / max(height, width), played_frames(both)
    ids = np.union1d(both.clean.tracks.id, both.attacked.tracks.id).tolist()
    return {
        "size": [round(width * scale, 1), round(height * scale, 1)],
        "numbers": numbers,
        "window": [both.window[0], both.window[-1]],
        "colours": {track: css_colour(track) for track in ids},
        "switched": sorted(
            {track for switch in both.case.score.switches for track in (switch.old, switch.new)}
        ),
        "clean": [_frame(both.clean, both.case.clean_score, number, scale) for number in numbers],
        "attacked": [_frame(both.attacked, both.case.score, number, scale) for number in numbers],
        "change": [{"picture": picture_id(both.attacked.changes.get(number))} for number in numbers],
    }


def _frame(run: Run, score: ClipScore, number: int, scale: float) -> dict[str, Any]:
    tracks = run.tracks.between(number, number)
    alarms = np.reshape([alarm.xyxy for alarm in score.alarms if alarm.frame == number], (-1, 4))
    return {
        "picture": picture_id(run.previews.get(number)),
        "ids": tracks.id.tolist(),
        "boxes": _scaled(tracks.xyxy, scale),
        "alarms": _scaled(alarms, scale),
    }


def _scaled(xyxy: Floats, scale: float) -> list[list[int]]:
    return (xyxy * scale).clip(-LONGER_SIDE, 2 * LONGER_SIDE).round().astype(int).tolist()
