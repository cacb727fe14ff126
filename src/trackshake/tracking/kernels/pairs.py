"""Finding the few pairs of boxes that are near each other, without trying all."""

import numpy as np

from trackshake.core.arrays import Ints
from trackshake.tracking.kernels.boxes import iou
from trackshake.tracking.kernels.compiling import kernel
from trackshake.tracking.kernels.records import PAIR, Pair, Records


@kernel
def integers(count: int, value: int) -> Ints:
    """`np.full`, in the one form that is compiled."""
    numbers = np.empty(count, np.int64)
    for index in range(count):
        numbers[index] = value
    return numbers


@kernel
def grouped(keys: Ints, groups: int) -> tuple[Ints, Ints]:
    """A stable counting sort. Group g is `order[start[g]:start[g + 1]]`."""
    start, order = integers(groups + 2, 0), np.empty(len(keys), np.int64)
    for index in range(len(keys)):
        start[keys[index] + 2] += 1
    for group in range(groups):
        start[group + 2] += start[group + 1]
    for index in range(len(keys)):
        order[start[keys[index] + 1]] = index
        start[keys[index] + 1] += 1
    return start, order


@kernel
def set_pair(pair: Pair, row: int, column: int, value: float) -> None:
    pair.row, pair.column, pair.value = row, column, value


@kernel
def strip_at(x: float, origin: float, density: float, strips: int) -> int:
    position = (x - origin) * density
    return int(min(position, strips - 1.0)) if position > 0 else 0


@kernel
def touching(rows: Records, columns: Records, padding: float) -> Records:
    """The pairs of boxes at most `padding` apart, by row, each with its IoU.

    The columns are sorted into upright strips by their left edge, and a row looks at the strips it can reach.
    """
    strips = max(len(columns), 1)
    origin, end, widest = np.inf, -np.inf, 0.0
    for column in range(len(columns)):
        box = columns[column]
        origin, end, widest = min(origin, box.left), max(end, box.left), max(widest, box.right - box.left)
    density = strips / (end - origin + 1)
    keys = np.empty(len(columns), np.int64)
    for column in range(len(columns)):
        keys[column] = strip_at(columns[column].left, origin, density, strips)
    start, order = grouped(keys, strips)

    first, stop = np.empty(len(rows), np.int64), np.empty(len(rows), np.int64)
    most = 0
    for row in range(len(rows)):
        first[row] = start[strip_at(rows[row].left - widest - padding, origin, density, strips)]
        stop[row] = start[strip_at(rows[row].right + padding, origin, density, strips) + 1]
        most += max(stop[row] - first[row], 0)

    pairs, count = np.empty(most, PAIR), 0
    for row in range(len(rows)):
        box = rows[row]
        for index in range(first[row], stop[row]):
            other = columns[order[index]]
            # Written always and kept by counting: a branch here would be unpredictable.
            pairs[count].row, pairs[count].column = row, order[index]
            across = min(box.right, other.right) - max(box.left, other.left)
            down = min(box.bottom, other.bottom) - max(box.top, other.top)
            count += min(across, down) + padding >= 0
    for index in range(count):
        pair = pairs[index]
        pair.value = iou(rows[pair.row], columns[pair.column], padding)
    return pairs[:count]


@kernel
def within(pairs: Records, limit: float) -> Records:
    """Keep, in place, the pairs whose value is at most `limit`."""
    count = 0
    for index in range(len(pairs)):
        pair = pairs[index]
        if pair.value <= limit:
            set_pair(pairs[count], pair.row, pair.column, pair.value)
            count += 1
    return pairs[:count]
