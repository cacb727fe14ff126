"""The rectangular assignment of least cost, for matrices in which most entries are one high value.

This is the shortest augmenting path method (Crouse, 2016). It does the sums of SciPy's
`linear_sum_assignment` and breaks ties alike, because ties decide the order of DeepSORT's and SORT's ids.
But a search looks only at the columns that could win: those listed for its rows, the free one that
wins ties, and the few whose price has been rounded above zero.
"""

import numpy as np

from trackshake.core.arrays import Ints
from trackshake.tracking.kernels.compiling import kernel
from trackshake.tracking.kernels.pairs import grouped, integers
from trackshake.tracking.kernels.records import Records, dtype_of


class Row:
    column: int
    price: float


class Column:
    row: int
    price: float
    cost: float  # from the row being scanned
    distance: float  # of the shortest path so far
    via: int  # the last row on that path
    place: int  # in SciPy's list of columns, whose order breaks ties
    is_open: bool
    is_visited: bool


ROW, COLUMN = dtype_of(Row), dtype_of(Column)


@kernel
def assign(pairs: Records, row_count: int, column_count: int, unlisted: float) -> Ints:
    """Each row's column, or -1. `unlisted` is the cost of the other pairs, and the most that any costs."""
    flipped = column_count < row_count
    keys = np.empty(len(pairs), np.int64)
    for index in range(len(pairs)):
        keys[index] = pairs[index].column if flipped else pairs[index].row
    short, long = min(row_count, column_count), max(row_count, column_count)
    start, order = grouped(keys, short)
    for index in range(len(pairs)):
        pair = pairs[order[index]]
        keys[index] = pair.row if flipped else pair.column
    rows = solve(pairs, start, order, keys, short, long, unlisted)
    partner = integers(row_count, -1)
    for row in range(short):
        if flipped:
            partner[rows[row].column] = row
        else:
            partner[row] = rows[row].column
    return partner


@kernel
def solve(
    pairs: Records,
    start: Ints,
    order: Ints,
    targets: Ints,
    row_count: int,
    column_count: int,
    unlisted: float,
) -> Records:
    """Give each row a column in turn, along the cheapest chain of rows that give theirs up."""
    rows, columns = np.empty(row_count, ROW), np.empty(column_count, COLUMN)
    listing, opened = np.empty(column_count, np.int64), np.empty(column_count, np.int64)
    for index in range(column_count):
        column = columns[index]
        column.row, column.price, column.place = -1, 0.0, column_count - 1 - index
        column.is_open = column.is_visited = False
        listing[column.place] = index
    open_count, last_free = 0, column_count - 1

    for new_row in range(row_count):
        rows[new_row].column, rows[new_row].price = -1, 0.0
        while columns[listing[last_free]].row >= 0:
            last_free -= 1
        row, unvisited, reach, best = new_row, column_count, 0.0, -1
        detour, detour_row = np.inf, -1  # the shortest path that ends with an unlisted pair
        while row >= 0:
            free = min(last_free, unvisited - 1)
            while columns[listing[free]].row >= 0:
                free -= 1
            open_count = open_column(columns, listing[free], opened, open_count, unlisted, detour, detour_row)
            for index in range(start[row], start[row + 1]):
                target = targets[index]
                open_count = open_column(columns, target, opened, open_count, unlisted, detour, detour_row)
                if pairs[order[index]].value < unlisted:  # false for NaN, on which no search would end
                    columns[target].cost = pairs[order[index]].value
            if reach + unlisted - rows[row].price < detour:
                detour, detour_row = reach + unlisted - rows[row].price, row
            best = scan(columns, opened, open_count, row, rows[row].price, reach, unlisted)
            # As in SciPy, the list's last column fills the place of the visited one.
            unvisited -= 1
            columns[best].is_visited = True
            listing[columns[best].place] = listing[unvisited]
            columns[listing[unvisited]].place = columns[best].place
            listing[unvisited] = best
            row, reach = columns[best].row, columns[best].distance
        augment(rows, columns, listing, unvisited, new_row)
        open_count = close_columns(columns, opened, open_count)
    return rows


@kernel
def open_column(
    columns: Records, index: int, opened: Ints, count: int, unlisted: float, detour: float, detour_row: int
) -> int:
    column = columns[index]
    if column.is_open:
        return count
    column.is_open, column.cost = True, unlisted
    column.distance, column.via = detour - column.price, detour_row
    opened[count] = index
    return count + 1


@kernel
def scan(
    columns: Records, opened: Ints, count: int, row: int, row_price: float, reach: float, unlisted: float
) -> int:
    """Extend the paths through `row`, and return the nearest column that is not yet visited."""
    best, best_distance, best_rank = -1, np.inf, 0
    for index in range(count):
        column = columns[opened[index]]
        distance = reach + column.cost - row_price - column.price
        column.cost = unlisted
        if column.is_visited:
            continue
        if distance < column.distance:
            column.distance, column.via = distance, row
        # Among equals the last free column of the list wins, or else the first taken one.
        rank = column.place + 1 if column.row < 0 else -column.place
        if column.distance < best_distance or (column.distance == best_distance and rank > best_rank):
            best, best_distance, best_rank = opened[index], column.distance, rank
    return best


@kernel
def augment(rows: Records, columns: Records, listing: Ints, unvisited: int, new_row: int) -> None:
    """Update the prices, restore the list, and pass each column of the path to the row before it."""
    index = listing[unvisited]
    reach = columns[index].distance
    rows[new_row].price += reach
    for place in range(unvisited, len(columns)):
        visited = listing[place]
        column = columns[visited]
        column.price -= reach - column.distance
        if column.row >= 0:
            rows[column.row].price += reach - column.distance
        filler = listing[column.place]
        listing[place], listing[column.place] = filler, visited
        columns[filler].place = place
    while index >= 0:
        row = columns[index].via
        columns[index].row = row
        rows[row].column, index = index, rows[row].column


@kernel
def close_columns(columns: Records, opened: Ints, count: int) -> int:
    """A price above zero lets a column beat the free ones from any row, so such a column stays open."""
    kept = 0
    for index in range(count):
        column = columns[opened[index]]
        column.is_open, column.is_visited, column.distance = column.price > 0, False, np.inf
        if column.is_open:
            opened[kept] = opened[index]
            kept += 1
    return kept
