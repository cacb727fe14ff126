"""What became of each pair that an attack tried to exchange."""

from collections.abc import Sequence

import numpy as np

from trackshake.attacks.log import Box
from trackshake.core.arrays import Observation, Tracks
from trackshake.core.geometry import match_boxes
from trackshake.experiments.results import Outcome

# An attack logs a clean detection's own box, which a defence on pixels can move a little.
SAME_BOX = 0.5

Run = tuple[Tracks, Tracks]  # a tracker's output before the window, and at the check


def pair_outcomes(
    pairs: Sequence[tuple[Box, Box]], before: Observation, clean: Run, attacked: Run
) -> list[Outcome]:
    """Both frames are clean, so a detection's row means the same person in both runs.

    Rows are compared, not boxes: a track that has jumped to another person drags its filtered box behind.
    The clean run says which later detection is which person.
    """
    id_before, id_after = _ids_by_row(clean[0]), _ids_by_row(attacked[1])
    row_after = {track: row for row, track in _ids_by_row(clean[1]).items()}
    attacked_id_before = _ids_by_row(attacked[0])  # differs only for a tracker that draws its ids at random
    outcomes: list[Outcome] = []
    for rows in match_boxes(np.reshape(pairs, (-1, 4)), before.xyxy, SAME_BOX).reshape(-1, 2).tolist():
        if not all(id_before.get(row) in row_after for row in rows):
            outcomes.append("untracked")
            continue
        had = [attacked_id_before.get(row) for row in rows]
        has = [id_after.get(row_after[id_before[row]]) for row in rows]
        outcomes.append("kept" if has == had else "swapped" if has == had[::-1] else "disturbed")
    return outcomes


def track_pairs(clean: Run) -> int:
    """How many pairs could be made of the tracks that cross the window."""
    return len(np.intersect1d(clean[0].id, clean[1].id)) // 2


def _ids_by_row(tracks: Tracks) -> dict[int, int]:
    return {
        row: track
        for row, track in zip(tracks.detection.tolist(), tracks.id.tolist(), strict=True)
        if row >= 0
    }
