"""One-to-one matching of greatest weight. Most pairs are settled without a solver."""

from collections.abc import Callable

import numpy as np

from trackshake.core.arrays import Floats, Ints, Mask
from trackshake.scoring.overlaps import Overlaps

_CLEAR_LEAD = 1e-9  # far above rounding, so that every tie reaches the solver
_MAX_DENSE_CELLS = 1_000_000


def match_frames(overlaps: Overlaps, weight: Floats) -> Mask:
    """The pairs in each frame's best assignment."""
    matched, contested = settle(overlaps.row, overlaps.column, weight)
    solve_frames(overlaps, contested, lambda pairs: weight[pairs], matched)
    return matched


def best_total(row: Ints, column: Ints, weight: Floats) -> float:
    """The weight of the best assignment in one matrix, given by its entries above zero."""
    matched, contested = settle(row, column, weight)
    total = weight[matched].sum()
    return (
        total + _solve_total(row[contested], column[contested], weight[contested])
        if len(contested)
        else total
    )


def settle(row: Ints, column: Ints, weight: Floats) -> tuple[Mask, Ints]:
    """The pairs that every best assignment has, and those still contested.

    A pair that outweighs all its rivals together is certain, and rules them out.
    """
    matched = np.zeros(len(row), bool)
    contested = np.arange(len(row))
    for _ in range(2):  # the second round is for pairs that the first freed of their rivals
        rivals = shared_sum(row, weight) + shared_sum(column, weight) - 2 * weight
        wins = weight > rivals + _CLEAR_LEAD
        matched[contested[wins]] = True
        is_open = shared_sum(row, wins) + shared_sum(column, wins) == 0
        contested, row, column, weight = contested[is_open], row[is_open], column[is_open], weight[is_open]
    return matched, contested


def shared_sum(index: Ints, weight: Floats | Mask) -> Floats:
    """For each entry, the total weight of the entries with its index."""
    return np.bincount(index, weight)[index]


def solve_frames(
    overlaps: Overlaps, contested: Ints, weigh: Callable[[slice], Floats], matched: Mask
) -> None:
    """Fill in `matched` for each frame with a contested pair, in order of time.

    The solver gets the frame's whole matrix, as in TrackEval, and so breaks ties the same way.
    """
    if not len(contested):
        return
    from scipy.optimize import linear_sum_assignment  # slow to import

    frame = overlaps.truth_frame[overlaps.row]
    row = overlaps.row - np.searchsorted(overlaps.truth_frame, frame)
    column = overlaps.column - np.searchsorted(overlaps.result_frame, frame)
    numbers = np.unique(frame[contested])
    bounds = [
        np.searchsorted(frames, numbers, side).tolist()
        for frames in (frame, overlaps.truth_frame, overlaps.result_frame)
        for side in ("left", "right")
    ]
    for start, stop, top, bottom, left, right in zip(*bounds, strict=True):
        pairs = slice(start, stop)
        cells = row[pairs], column[pairs]
        cost = np.zeros((bottom - top, right - left))
        cost[cells] = -weigh(pairs)
        chosen = np.zeros(cost.shape, bool)
        chosen[linear_sum_assignment(cost)] = True
        matched[pairs] = chosen[cells]


def _solve_total(row: Ints, column: Ints, weight: Floats) -> float:
    from scipy import optimize, sparse  # slow to import

    row, column = (np.unique(index, return_inverse=True)[1] for index in (row, column))
    height, width = row.max() + 1, column.max() + 1
    if height * width <= _MAX_DENSE_CELLS:
        matrix = np.zeros((height, width))
        matrix[row, column] = weight
        return matrix[optimize.linear_sum_assignment(matrix, maximize=True)].sum()
    # This solver matches every row and takes no zeros: each row gets a spare column, and all weights gain 1.
    entries = sparse.coo_array((weight + 1, (row, column)))
    graph = sparse.hstack([entries, sparse.eye_array(height)], format="csr")
    return graph[sparse.csgraph.min_weight_full_bipartite_matching(graph, maximize=True)].sum() - height
