"""How the camera moved between two frames."""

import cv2
import numpy as np

from trackshake.core.arrays import Floats, Image
from trackshake.core.errors import InputError
from trackshake.core.protocols import CameraMethod

# Frames are shrunk by a whole factor to about this many pixels on their longer side.
WORKING_SIDE = {"ecc": 192, "flow": 640}
SMALLEST_SIDE = 16
FEWEST_CORNERS = 5
LEAST_AGREEMENT = 0.15  # the share of corners behind a warp; fewer agree after a cut


class CameraMotion:
    """Estimates a warp per frame, by aligning whole frames (`ecc`) or by following corners (`flow`)."""

    def __init__(self, method: CameraMethod) -> None:
        if method not in WORKING_SIDE:
            raise InputError(f"unknown camera method {method!r}. Choose from: {', '.join(WORKING_SIDE)}")
        self.method = method
        self._previous: Image | None = None

    def warp(self, frame: Image) -> Floats:
        """The 2x3 map from the previous RGB frame to this one; the identity where none can be found."""
        frame = np.asarray(frame)
        if frame.ndim != 3 or frame.shape[2] != 3 or frame.dtype != np.uint8:
            raise InputError(
                f"a frame must be height x width x 3 of uint8, not {frame.shape} of {frame.dtype}"
            )
        factor = max(1, round(max(frame.shape[:2]) / WORKING_SIDE[self.method]))
        previous, self._previous = self._previous, _small_grey(frame, factor)
        if previous is None or self._previous is None or previous.shape != self._previous.shape:
            return np.eye(2, 3)
        found = (_align if self.method == "ecc" else _follow_corners)(previous, self._previous)
        if found is None or not np.isfinite(found).all():
            return np.eye(2, 3)
        return _at_full_size(found, factor)


def _small_grey(frame: Image, factor: int) -> Image | None:
    height, width = frame.shape[0] // factor, frame.shape[1] // factor
    if min(height, width) < SMALLEST_SIDE:
        return None
    grey = cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY)[: height * factor, : width * factor]
    return np.asarray(cv2.resize(grey, (width, height), interpolation=cv2.INTER_AREA), np.uint8)


def _at_full_size(warp: Floats, factor: int) -> Floats:
    first_centre = np.full(2, factor / 2)  # where the small image's pixel (0, 0) lies in the frame
    linear = warp[:, :2]
    return np.column_stack([linear, factor * warp[:, 2] + first_centre - linear @ first_centre])


def _align(previous: Image, current: Image) -> Floats | None:
    """Rotation and shift of the greatest correlation, as in StrongSORT."""
    stop = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 100, 1e-5)
    start = np.eye(2, 3, dtype=np.float32)
    try:
        _, warp = cv2.findTransformECC(previous, current, start, cv2.MOTION_EUCLIDEAN, stop)
    except cv2.error:  # how OpenCV says that the frames are blank or unrelated
        return None
    return warp.astype(np.float64)


def _follow_corners(previous: Image, current: Image) -> Floats | None:
    """Rotation, zoom and shift that most corners agree on, as in BoT-SORT."""
    corners = cv2.goodFeaturesToTrack(previous, maxCorners=400, qualityLevel=0.01, minDistance=5)
    if corners is None:
        return None
    moved, status, _ = cv2.calcOpticalFlowPyrLK(previous, current, corners, corners.copy())
    followed = status.ravel() == 1
    if followed.sum() < FEWEST_CORNERS:
        return None
    # Its RANSAC seeds a generator of its own on each call, so earlier work cannot change the result.
    warp, agreeing = cv2.estimateAffinePartial2D(corners[followed], moved[followed], ransacReprojThreshold=2)
    if warp is None or agreeing.sum() < max(FEWEST_CORNERS, LEAST_AGREEMENT * len(corners)):
        return None
    return warp.astype(np.float64)
