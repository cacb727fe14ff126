import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from trackshake.report.shots import View

sides = st.integers(16, 4000)
shares = st.floats(-0.5, 1.5)


@given(st.tuples(sides, sides), st.lists(st.tuples(shares, shares, shares, shares), min_size=1, max_size=6))
def test_a_crop_stays_in_the_frame_and_holds_what_is_visible_of_its_boxes(size, corners):
    frame = np.array(size[::-1])
    points = np.sort(np.reshape(corners, (-1, 2, 2)), axis=1) * frame
    low, high = View.around(points.reshape(-1, 4), size).crop.reshape(2, 2)
    visible = points.clip(0, frame)
    assert (low >= 0).all() and (low < high).all() and (high <= frame + 1e-6).all()
    assert (low - 1e-6 <= visible).all() and (visible <= high + 1e-6).all()
