"""What OC-SORT's first stage maximises: IoU, agreement with a track's direction, and likeness.

Pairs that are far apart have a gain too. To avoid costing them all, the pairs that must be in the best
assignment are settled first.
"""

import math

import numpy as np

from trackshake.core.arrays import Features, Floats, Ints
from trackshake.tracking.kernels.banks import similarity_table
from trackshake.tracking.kernels.compiling import kernel
from trackshake.tracking.kernels.observations import heading, reference
from trackshake.tracking.kernels.pairs import grouped, integers, set_pair
from trackshake.tracking.kernels.records import PAIR, Candidate, Observations, Records, Scene
from trackshake.tracking.rules import Stage

WIDEST_MARGIN = 0.5
ROUNDING = 1e-9


@kernel
def guided_costs(scene: Scene, stage: Stage, rows: Ints, columns: Ints, overlaps: Records) -> Records:
    """Negated gains: of each certain pair, and of every pair of the rows and columns in doubt."""
    likeness = likeness_gains(scene, stage, rows, columns)
    swing = 0.0
    for column in range(len(columns)):
        swing = max(swing, stage.direction_gain * abs(scene.candidates[columns[column]].score))
    certain, is_taken = certain_pairs(overlaps, likeness, len(rows), len(columns), swing)
    start, by_doubt = grouped(is_taken, 2)
    doubtful, settled = start[1], len(columns) - start[1]

    costs, count = np.empty(settled + (len(rows) - settled) * doubtful, PAIR), 0
    row_start, offset = integers(len(rows), 0), integers(len(columns), 0)
    for row in range(len(rows)):
        row_start[row] = count
        if certain[row] >= 0:
            set_pair(costs[count], row, certain[row], 0.0)
            count += 1
            continue
        seen = scene.tracks[rows[row]].observations
        origin = reference(seen, scene.step)
        for index in range(doubtful):
            column = by_doubt[index]
            gain = stage.direction_gain * agreement(seen, origin, scene.candidates[columns[column]])
            set_pair(costs[count], row, column, -gain - (likeness[row, column] if len(likeness) else 0.0))
            offset[column] = index
            count += 1
    for index in range(len(overlaps)):
        pair = overlaps[index]
        if certain[pair.row] < 0 and not is_taken[pair.column]:
            costs[row_start[pair.row] + offset[pair.column]].value -= pair.value
    return costs


@kernel
def agreement(seen: Observations, origin: tuple[float, float], candidate: Candidate) -> float:
    """Half the score for a candidate straight ahead of the track, and minus that for one behind it."""
    across, down = heading(origin, candidate.box)
    cosine = max(-1.0, min(across * seen.direction_x + down * seen.direction_y, 1.0))
    return candidate.score * math.asin(cosine) / math.pi


@kernel
def likeness_gains(scene: Scene, stage: Stage, rows: Ints, columns: Ints) -> Features:
    """Deep OC-SORT trusts a likeness more when it stands out in its row and its column. Empty for OC-SORT."""
    if not stage.appearance_gain:
        return np.empty((0, 0), np.float32)
    table = similarity_table(scene, rows, columns)
    by_row, by_column, _ = extremes(table)
    for row in range(len(rows)):
        row_margin = margin(by_row, row)
        for column in range(len(columns)):
            table[row, column] *= stage.appearance_gain + (row_margin + margin(by_column, column)) / 2
    return table


@kernel
def certain_pairs(
    overlaps: Records, likeness: Features, row_count: int, column_count: int, swing: float
) -> tuple[Ints, Ints]:
    """Each row's certain column or -1, and a flag per column. The direction term spans at most `swing`.

    A pair is certain if it beats the two best pairs that would split it, even when their other ends
    then make the worst pair there is and direction is against it throughout.
    """
    by_row, by_column = top_twos(row_count, 0.0), top_twos(column_count, 0.0)
    for index in range(len(overlaps)):
        offer(by_row, overlaps[index].row, overlaps[index].value)
        offer(by_column, overlaps[index].column, overlaps[index].value)
    alike_by_row, alike_by_column, least_alike = extremes(likeness)
    certain, is_taken = integers(row_count, -1), integers(column_count, 0)
    for index in range(len(overlaps)):
        row, column, iou = overlaps[index].row, overlaps[index].column, overlaps[index].value
        lead = iou - rival(by_row, row, iou) - rival(by_column, column, iou)
        if len(likeness):
            alike = np.float64(likeness[row, column])
            lead += alike + least_alike
            lead -= max(rival(alike_by_row, row, alike), least_alike)
            lead -= max(rival(alike_by_column, column, alike), least_alike)
        if lead > 2 * swing + ROUNDING:
            certain[row], is_taken[column] = column, 1
    return certain, is_taken


@kernel
def extremes(table: Features) -> tuple[Floats, Floats, float]:
    """The top two of each row and of each column, and the least of all."""
    by_row, by_column, least = top_twos(table.shape[0], -np.inf), top_twos(table.shape[1], -np.inf), np.inf
    for row in range(table.shape[0]):
        for column in range(table.shape[1]):
            value = np.float64(table[row, column])
            offer(by_row, row, value)
            offer(by_column, column, value)
            least = min(least, value)
    return by_row, by_column, least


@kernel
def top_twos(count: int, floor: float) -> Floats:
    """The greatest (first row) and the second greatest value offered to each of `count` places."""
    tops = np.empty((2, count), np.float64)
    for index in range(count):
        tops[0, index] = tops[1, index] = floor
    return tops


@kernel
def offer(tops: Floats, index: int, value: float) -> None:
    if value > tops[1, index]:
        tops[0, index], tops[1, index] = max(tops[0, index], value), min(tops[0, index], value)


@kernel
def rival(tops: Floats, index: int, value: float) -> float:
    """The greatest of the other values offered beside `value`."""
    return tops[1, index] if value == tops[0, index] else tops[0, index]


@kernel
def margin(tops: Floats, index: int) -> float:
    return min(tops[0, index] - tops[1, index], WIDEST_MARGIN) if tops[1, index] > -np.inf else 0.0
