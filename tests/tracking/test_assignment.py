import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment

from trackshake.core.geometry import iou
from trackshake.tracking.kernels.assignment import assign
from trackshake.tracking.kernels.pairs import touching
from trackshake.tracking.kernels.records import BOX, PAIR

solve = numba.njit(lambda pairs, rows, columns, unlisted: assign(pairs, rows, columns, unlisted))
find = numba.njit(lambda rows, columns, padding: touching(rows, columns, padding))


@pytest.mark.parametrize("levels", [2, 5, 10**9], ids=["all ties", "many ties", "ties among the unlisted"])
@pytest.mark.parametrize("unlisted", [0.20001, 0.70001, 0.0])
def test_assignment_is_scipys_pair_for_pair(levels, unlisted):
    rng = np.random.default_rng(levels)
    for _ in range(400):
        shape = rng.integers(1, rng.choice([5, 15, 60]), 2)
        listed = rng.random(shape) < rng.choice([0, 0.02, 0.1, 0.4, 1])
        cost = np.where(listed, unlisted - 0.2 * rng.integers(levels, size=shape) / levels, unlisted)
        pairs = np.array([(*at, cost[tuple(at)]) for at in np.argwhere(listed)], PAIR)
        expected = np.full(shape[0], -1)
        rows, columns = linear_sum_assignment(cost)
        expected[rows] = columns
        np.testing.assert_array_equal(solve(pairs, *shape, unlisted), expected)


def test_a_cost_that_is_not_a_number_counts_as_unlisted():
    pairs = np.array([(0, 0, np.nan), (0, 1, np.nan), (1, 0, 0.1)], PAIR)
    assert solve(pairs, 2, 2, 1.0).tolist() == [1, 0]


corner, side = st.integers(-30, 30), st.integers(1, 25)
boxes = st.lists(st.builds(lambda x, y, w, h: (x, y, x + w, y + h), corner, corner, side, side), max_size=12)


@given(boxes, boxes, st.sampled_from([0.0, 1.0]))
def test_strips_miss_no_overlap(rows, columns, padding):
    pairs = find(np.array(rows, BOX), np.array(columns, BOX), padding)
    found = np.zeros((len(rows), len(columns)))
    np.add.at(found, (pairs["row"], pairs["column"]), pairs["value"])
    grown = [np.reshape(each, (-1, 4)) + np.array([0, 0, padding, padding]) for each in (rows, columns)]
    np.testing.assert_allclose(found, iou(*grown))
