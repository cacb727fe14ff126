"""The pairs that a limited stage may match, and their costs. `rows` are tracks, `columns` candidates."""

import math

import numpy as np

from trackshake.core.arrays import Ints
from trackshake.tracking.kernels import kalman
from trackshake.tracking.kernels.banks import similarity, similarity_table
from trackshake.tracking.kernels.boxes import centre, copy_box, set_box
from trackshake.tracking.kernels.compiling import kernel
from trackshake.tracking.kernels.pairs import integers, within
from trackshake.tracking.kernels.records import BOX, RECENT_STEPS, Candidate, Records, Rules, Scene, Track
from trackshake.tracking.rules import Cost, Stage

LEAST_IOU_FOR_APPEARANCE = 0.5  # BoT-SORT's
DENSE_SHARE = 0.3  # with this share of all pairs to compare, a matrix product is faster


@kernel
def gate_of(stage: Stage) -> float:
    """The largest squared distance that can pass. The motion term is a gate of its own."""
    return min(stage.gate * kalman.GATE_95, stage.appearance / stage.motion_weight)


@kernel
def regions(scene: Scene, stage: Stage, rows: Ints, columns: Ints) -> tuple[Records, Records]:
    """A box per row and per column, such that only those that touch can match."""
    row_boxes, column_boxes = np.empty(len(rows), BOX), np.empty(len(columns), BOX)
    for row in range(len(rows)):
        track = scene.tracks[rows[row]]
        if stage.cost == Cost.APPEARANCE:
            kalman.write_window(row_boxes[row], track.filter, scene.rules.motion.model, gate_of(stage))
        elif stage.cost == Cost.OBSERVED_OVERLAP:
            copy_box(row_boxes[row], track.observations.box[track.last_match % RECENT_STEPS])
        else:
            copy_box(row_boxes[row], track.box)
    for column in range(len(columns)):
        box = scene.candidates[columns[column]].box
        if stage.cost == Cost.APPEARANCE:
            x, y = centre(box)
            set_box(column_boxes[column], x, y, x, y)
        else:
            copy_box(column_boxes[column], box)
    return row_boxes, column_boxes


@kernel
def motion_cost(track: Track, candidate: Candidate, stage: Stage, rules: Rules) -> float:
    """The motion term, or infinity outside the gate."""
    if gate_of(stage) == np.inf:
        return 0.0
    distance = kalman.mahalanobis(track.filter, candidate.box, rules.motion.model)
    return stage.motion_weight * distance if distance <= gate_of(stage) else np.inf


@kernel
def looks_cost(cosine: float, stage: Stage, rules: Rules) -> float:
    distance = math.sqrt(max(0.0, 2 - 2 * cosine)) if rules.bank.euclidean else 1 - cosine
    return (1 - stage.motion_weight) * distance


@kernel
def overlap_costs(scene: Scene, stage: Stage, rows: Ints, columns: Ints, pairs: Records) -> Records:
    """Turn each pair's IoU into its cost. A pair that lacks a feature is judged without appearance."""
    tracks, candidates, features, banks, rules, _ = scene
    for index in range(len(pairs)):
        pair = pairs[index]
        track, candidate, iou = tracks[rows[pair.row]], candidates[columns[pair.column]], pair.value
        pair.value = 1 - iou * (candidate.score if stage.times_score else 1.0)
        comparable = candidate.has_feature and track.stored > 0
        if stage.cost == Cost.LESSER and comparable and iou >= LEAST_IOU_FOR_APPEARANCE:
            halved = max(0.0, 1 - similarity(track, candidate, features, banks, rules.bank.budget)) / 2
            if halved <= stage.appearance:
                pair.value = min(pair.value, halved)
        elif stage.cost == Cost.VETOED_OVERLAP and pair.value <= stage.overlap:
            doubt = motion_cost(track, candidate, stage, rules)
            if comparable and doubt <= stage.appearance:
                cosine = similarity(track, candidate, features, banks, rules.bank.budget)
                doubt += looks_cost(cosine, stage, rules)
            if doubt > stage.appearance:
                pair.value = np.inf
    return within(pairs, stage.overlap)


@kernel
def appearance_costs(scene: Scene, stage: Stage, rows: Ints, columns: Ints, pairs: Records) -> Records:
    """Cost the pairs that lie in their track's window. Those that lack a feature are left to overlap."""
    for index in range(len(pairs)):
        pair = pairs[index]
        track, candidate = scene.tracks[rows[pair.row]], scene.candidates[columns[pair.column]]
        comparable = candidate.has_feature and track.stored > 0
        pair.value = motion_cost(track, candidate, stage, scene.rules) if comparable else np.inf
    pairs = within(pairs, stage.appearance)
    if len(pairs) > max(DENSE_SHARE * len(columns), 2.0) * len(rows):
        table = similarity_table(scene, rows, columns)
        for index in range(len(pairs)):
            pair = pairs[index]
            pair.value += looks_cost(np.float64(table[pair.row, pair.column]), stage, scene.rules)
    else:
        add_looks_sparingly(scene, stage, rows, columns, pairs)
    return within(pairs, stage.appearance)


@kernel
def add_looks_sparingly(scene: Scene, stage: Stage, rows: Ints, columns: Ints, pairs: Records) -> None:
    """Reading galleries is most of a step, so read one only where the answer can change a match.

    A pair that passes on its track's newest entry and has no rival is matched whatever its exact cost.
    """
    tracks, candidates, features, banks, rules, _ = scene
    budget = rules.bank.budget
    in_row, in_column, unsure = integers(len(rows), 0), integers(len(columns), 0), integers(len(pairs), 0)
    looks = np.empty(len(pairs), np.float64)
    for index in range(len(pairs)):
        pair = pairs[index]
        track, candidate = tracks[rows[pair.row]], candidates[columns[pair.column]]
        looks[index] = looks_cost(similarity(track, candidate, features, banks, 1), stage, rules)
        if budget > 1 and pair.value + looks[index] > stage.appearance:
            looks[index] = looks_cost(similarity(track, candidate, features, banks, budget), stage, rules)
        else:
            unsure[index] = budget > 1
        if pair.value + looks[index] <= stage.appearance:
            in_row[pair.row] += 1
            in_column[pair.column] += 1
    for index in range(len(pairs)):
        pair = pairs[index]
        if unsure[index] and in_row[pair.row] + in_column[pair.column] > 2:
            track, candidate = tracks[rows[pair.row]], candidates[columns[pair.column]]
            looks[index] = looks_cost(similarity(track, candidate, features, banks, budget), stage, rules)
        pair.value += looks[index]
