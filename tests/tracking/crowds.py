"""Input for the engine's tests."""

import numpy as np

from trackshake.tracking.presets import preset_recipe


def make(name, **settings):
    return preset_recipe(name, name, settings).make()


def box(left, top=100, width=40, height=80):
    return [left, top, left + width, top + height]


def see(tracker, *boxes, score=0.9, looks=None, **camera):
    """One step. Box i has the feature of person `looks[i]`, by default person i."""
    feature = np.eye(8)[list(range(len(boxes)) if looks is None else looks)]
    return tracker.update(np.reshape(boxes, (-1, 4)), np.full(len(boxes), score), feature, **camera)


def crowd(seed, people=14, frames=70):
    """Boxes, scores, features and a warp per frame: look-alikes cross and hide as the camera shakes."""
    rng = np.random.default_rng(seed)
    place, speed = rng.uniform(500, 500 + 90 * people**0.5, (people, 2)), rng.normal(0, 1.5, (people, 2))
    size = rng.uniform(0.7, 1.3, (people, 1)) * [40, 90]
    looks = rng.normal(size=(people, 16)) + rng.uniform(0, 2) * rng.normal(size=16)
    hidden_for = np.zeros(people)
    for _ in range(frames):
        angle, zoom = rng.normal(0, 0.004), rng.normal(1, 0.003)
        turn = zoom * np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
        warp = np.column_stack([turn, rng.normal(0, 1, 2)])
        place = (place + speed) @ turn.T + warp[:, 2]
        hidden_for = np.where(rng.random(people) < 0.06, rng.choice([1, 1, 2, 5, 31], people), hidden_for - 1)
        rows = rng.permutation(np.flatnonzero(hidden_for <= 0))
        rows = np.r_[rows, rng.integers(people, size=rng.integers(4))]  # some are seen twice
        xyxy = np.hstack([place, place + size])[rows] + rng.normal(0, 2, (len(rows), 4))
        xyxy += np.tile(rng.normal(0, 60, (len(rows), 2)), 2) * (rng.random((len(rows), 1)) < 0.1)
        score = np.round(1 - 0.95 * rng.random(len(rows)) ** 3, 2)
        yield xyxy, score, (looks[rows] + rng.normal(0, 0.4, (len(rows), 16))).astype(np.float32), warp
