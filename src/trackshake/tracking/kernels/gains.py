"""What the full solver of the SORT family maximises. The pairs that come in hold their IoU."""

import math

import numpy as np

from trackshake.core.arrays import Features, Floats, Ints
from trackshake.tracking.kernels.banks import similarity_table
from trackshake.tracking.kernels.compiling import kernel
from trackshake.tracking.kernels.observations import heading, reference
from trackshake.tracking.kernels.pairs import grouped, integers, set_pair
from trackshake.tracking.kernels.records import PAIR, Records, Scene
from trackshake.tracking.rules import Stage

WIDEST_MARGIN = 0.5


@kernel
def clear_pairs(pairs: Records, row_count: int, column_count: int, limit: float) -> tuple[Ints, int, bool]:
    """Of the pairs strictly within the limit: each row's column, their number, and whether any has a rival."""
    partner, taken = integers(row_count, -1), integers(column_count, 0)
    count, contested = 0, False
    for index in range(len(pairs)):
        pair = pairs[index]
        if 1 - pair.value < limit:
            contested = contested or partner[pair.row] >= 0 or taken[pair.column] > 0
            partner[pair.row], taken[pair.column] = pair.column, 1
            count += 1
    return partner, count, contested


@kernel
def top_two(count: int, floor: float) -> Floats:
    tops = np.empty((count, 2), np.float64)
    for index in range(count):
        tops[index, 0] = tops[index, 1] = floor
    return tops


@kernel
def offer(tops: Floats, index: int, value: float) -> None:
    tops[index, 1] = max(tops[index, 1], min(tops[index, 0], value))
    tops[index, 0] = max(tops[index, 0], value)


@kernel
def appearance_gains(scene: Scene, stage: Stage, rows: Ints, columns: Ints) -> Features:
    """Deep OC-SORT trusts a likeness more when it stands out in its row and its column."""
    table = similarity_table(scene, rows, columns)
    by_row, by_column = top_two(len(rows), -np.inf), top_two(len(columns), -np.inf)
    for row in range(len(rows)):
        for column in range(len(columns)):
            offer(by_row, row, np.float64(table[row, column]))
            offer(by_column, column, np.float64(table[row, column]))
    for row in range(len(rows)):
        row_margin = min(by_row[row, 0] - by_row[row, 1], WIDEST_MARGIN) if len(columns) > 1 else 0.0
        for column in range(len(columns)):
            margin = min(by_column[column, 0] - by_column[column, 1], WIDEST_MARGIN) if len(rows) > 1 else 0.0
            table[row, column] *= stage.appearance_gain + (row_margin + margin) / 2
    return table


@kernel
def certain_pairs(pairs: Records, row_count: int, column_count: int, swing: float) -> Ints:
    """Each row's column where IoU alone decides, when the other terms of a gain span at most `swing`.

    Such a pair beats any two pairs that would split it, whatever their other partners then get.
    """
    by_row, by_column = top_two(row_count, 0.0), top_two(column_count, 0.0)
    for index in range(len(pairs)):
        offer(by_row, pairs[index].row, pairs[index].value)
        offer(by_column, pairs[index].column, pairs[index].value)
    partner = integers(row_count, -1)
    for index in range(len(pairs)):
        pair = pairs[index]
        if pair.value > by_row[pair.row, 1] + by_column[pair.column, 1] + 2 * swing:
            partner[pair.row] = pair.column
    return partner


@kernel
def guided_costs(scene: Scene, stage: Stage, rows: Ints, columns: Ints, pairs: Records) -> Records:
    """OC-SORT's gains, negated. Pairs that are apart count too, so all that are still in doubt are listed."""
    swing, looks = 0.0, np.empty((0, 0), np.float32)
    for column in range(len(columns)):
        swing = max(swing, stage.direction_gain * abs(scene.candidates[columns[column]].score))
    if stage.appearance_gain:
        swing, looks = np.inf, appearance_gains(scene, stage, rows, columns)
    certain = certain_pairs(pairs, len(rows), len(columns), swing)
    taken, settled = integers(len(columns), 0), 0
    for row in range(len(rows)):
        if certain[row] >= 0:
            taken[certain[row]] = 1
            settled += 1
    in_doubt = grouped(taken, 2)[1][: len(columns) - settled]

    costs, count = np.empty(settled + (len(rows) - settled) * len(in_doubt), PAIR), 0
    position, next_pair = integers(len(columns), 0), 0
    for row in range(len(rows)):
        if certain[row] >= 0:
            set_pair(costs[count], row, certain[row], 0.0)
            count += 1
        else:
            seen = scene.tracks[rows[row]].observations
            origin = reference(seen, scene.step)
            for column in in_doubt:
                candidate = scene.candidates[columns[column]]
                across, down = heading(origin, candidate.box)
                agreement = max(-1.0, min(across * seen.direction_x + down * seen.direction_y, 1.0))
                gain = stage.direction_gain * candidate.score * math.asin(agreement) / math.pi
                set_pair(costs[count], row, column, -gain - (looks[row, column] if len(looks) else 0.0))
                position[column] = count
                count += 1
        while next_pair < len(pairs) and pairs[next_pair].row == row:
            pair = pairs[next_pair]
            if certain[row] < 0 and not taken[pair.column]:
                costs[position[pair.column]].value -= pair.value
            next_pair += 1
    return costs
