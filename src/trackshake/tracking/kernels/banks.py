"""Each track's memory of its looks: a ring of unit vectors. A moving average is a ring of one."""

import math

import numpy as np

from trackshake.core.arrays import Features, Ints
from trackshake.tracking.kernels.compiling import kernel, vectorised
from trackshake.tracking.kernels.records import Candidate, Rules, Scene, Track


@vectorised
def normalise(vector: Features) -> bool:
    """Scale to length 1. A vector that has no direction becomes zero, and the answer is False."""
    total = 0.0
    for index in range(len(vector)):
        total += np.float64(vector[index]) * np.float64(vector[index])
    usable = 0 < total < np.inf
    scale = 1 / math.sqrt(total)
    for index in range(len(vector)):
        vector[index] = vector[index] * scale if usable else 0.0
    return usable


@kernel
def copy_vector(target: Features, source: Features) -> None:
    for index in range(len(target)):
        target[index] = source[index]


@kernel
def remember(track: Track, candidate: Candidate, features: Features, banks: Features, rules: Rules) -> None:
    feature, entry = features[candidate.detection], banks[track.slot, track.stored % banks.shape[1]]
    momentum = rules.bank.momentum
    if momentum and track.stored:
        if rules.bank.momentum_by_score and candidate.score < 1:
            trust = (candidate.score - rules.intake.score) / (1 - rules.intake.score)
            momentum += (1 - momentum) * (1 - trust)
        old, new = np.float32(momentum), np.float32(1 - momentum)
        for index in range(len(entry)):
            entry[index] = old * entry[index] + new * feature[index]
        normalise(entry)
    else:
        copy_vector(entry, feature)
    track.stored += 1


@vectorised
def similarity(track: Track, candidate: Candidate, features: Features, banks: Features, newest: int) -> float:
    """The greatest cosine between the candidate and the `newest` entries of the track's bank."""
    feature, best = features[candidate.detection], -1.0
    for written in range(max(track.stored - newest, 0), track.stored):
        entry = banks[track.slot, written % banks.shape[1]]
        total = np.float32(0)
        for index in range(len(feature)):
            total += entry[index] * feature[index]
        best = max(best, np.float64(total))
    return best


@kernel
def similarity_table(scene: Scene, rows: Ints, columns: Ints) -> Features:
    """`similarity` of all rows with all columns, by matrix products. It is 0 where a side has no feature."""
    _, budget, length = scene.banks.shape
    features = np.empty((len(columns), length), np.float32)
    for column in range(len(columns)):
        copy_vector(features[column], scene.features[scene.candidates[columns[column]].detection])
    table = np.empty((len(rows), len(columns)), np.float32)
    if budget == 1:
        averages = np.empty((len(rows), length), np.float32)
        for row in range(len(rows)):
            copy_vector(averages[row], scene.banks[scene.tracks[rows[row]].slot, 0])
        np.dot(averages, features.T, table)
    products = np.empty((budget, len(columns)), np.float32)
    for row in range(len(rows)):
        track = scene.tracks[rows[row]]
        filled = min(track.stored, budget)
        if not filled:
            for column in range(len(columns)):
                table[row, column] = 0
        elif budget > 1:
            np.dot(scene.banks[track.slot][:filled], features.T, products[:filled])
            copy_vector(table[row], products[0])
            for entry in range(1, filled):
                for column in range(len(columns)):
                    table[row, column] = max(table[row, column], products[entry, column])
    return table
