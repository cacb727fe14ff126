"""Running a preset's stages. `rows` are indices of tracks and `columns` of candidates."""

import numpy as np

from trackshake.core.arrays import Features, Ints
from trackshake.tracking.kernels.assignment import assign
from trackshake.tracking.kernels.compiling import entry, kernel
from trackshake.tracking.kernels.costs import appearance_costs, overlap_costs, regions
from trackshake.tracking.kernels.gains import guided_costs
from trackshake.tracking.kernels.pairs import grouped, integers, set_pair, touching, within
from trackshake.tracking.kernels.records import PAIR, Records, Scene, Track
from trackshake.tracking.rules import Cost, Leftovers, Pool, Solver, Stage

FORBIDDEN_MARGIN = 1e-5  # what a forbidden pair costs above the limit, as in DeepSORT
OUT_OF_REACH = 1e30  # a cost that no sum of gains makes up for


@entry
def associate(
    tracks: Records,
    candidates: Records,
    features: Features,
    banks: Features,
    rules: Records,
    stages: Records,
    step: int,
) -> Ints:
    """Note each track's match on the track. Returns the candidates left over, in the order of new ids."""
    scene = Scene(tracks, candidates, features, banks, rules[0], step)
    waiting = integers(len(candidates), 0)
    for index in range(len(candidates)):
        waiting[index] = index
    for number in range(len(stages)):
        stage = stages[number]
        start, order = rounds(scene, stage)
        for turn in range(len(start) - 1):
            rows = order[start[turn] : start[turn + 1]]
            columns = columns_of(scene, stage, waiting) if len(rows) else rows
            if not len(columns):
                continue
            row_boxes, column_boxes = regions(scene, stage, rows, columns)
            pairs = touching(row_boxes, column_boxes, stage.padding)
            if stage.solver == Solver.LIMITED:
                partner, allowed = solve_limited(scene, stage, rows, columns, pairs)
            else:
                partner, allowed = solve_full(scene, stage, rows, columns, pairs)
            if len(partner):
                accept(tracks, number, rows, columns, partner, allowed)
                waiting = still_waiting(scene, stage, rows, columns, partner, waiting)
    return waiting


@kernel
def solve_limited(
    scene: Scene, stage: Stage, rows: Ints, columns: Ints, pairs: Records
) -> tuple[Ints, Records]:
    """Each row's column or -1, and the pairs within the limit. All other pairs cost the same."""
    if stage.cost == Cost.APPEARANCE:
        allowed, limit = appearance_costs(scene, stage, rows, columns, pairs), stage.appearance
    else:
        allowed, limit = overlap_costs(scene, stage, rows, columns, pairs), stage.overlap
    return assign(allowed, len(rows), len(columns), limit + FORBIDDEN_MARGIN), allowed


@kernel
def solve_full(scene: Scene, stage: Stage, rows: Ints, columns: Ints, pairs: Records) -> tuple[Ints, Records]:
    """Likewise, by the greatest sum of gains. A later stage without a close pair does not run: no rows."""
    partner, close, contested = close_pairs(pairs, len(rows), len(columns), stage.overlap)
    if not stage.shortcut and not close:
        return partner[:0], pairs
    if not stage.shortcut or not close or contested:
        costs = guided_costs(scene, stage, rows, columns, pairs) if stage.direction_gain else negated(pairs)
        partner = assign(costs, len(rows), len(columns), OUT_OF_REACH if stage.direction_gain else 0.0)
    for index in range(len(pairs)):
        pairs[index].value = 1 - pairs[index].value
    return partner, within(pairs, stage.overlap)


@kernel
def close_pairs(pairs: Records, row_count: int, column_count: int, limit: float) -> tuple[Ints, int, bool]:
    """Of the pairs strictly within the limit: each row's column, their number, and if any has a rival."""
    partner, is_taken = integers(row_count, -1), integers(column_count, 0)
    count, contested = 0, False
    for index in range(len(pairs)):
        pair = pairs[index]
        if 1 - pair.value < limit:
            contested = contested or partner[pair.row] >= 0 or is_taken[pair.column] > 0
            partner[pair.row], is_taken[pair.column] = pair.column, 1
            count += 1
    return partner, count, contested


@kernel
def accept(tracks: Records, stage: int, rows: Ints, columns: Ints, partner: Ints, allowed: Records) -> None:
    for index in range(len(allowed)):
        pair = allowed[index]
        if partner[pair.row] == pair.column:
            track = tracks[rows[pair.row]]
            track.candidate, track.stage = columns[pair.column], stage


@kernel
def takes_part(track: Track, stage: Stage, step: int) -> bool:
    pool = Pool.TENTATIVE.value
    if track.confirmed:
        pool = Pool.ACTIVE.value if step - track.last_match == 1 else Pool.LOST.value
    has_box = stage.cost != Cost.OBSERVED_OVERLAP or track.observations.latest_step > 0
    return stage.tracks & pool > 0 and track.candidate < 0 and has_box and not track.deleted


@kernel
def rounds(scene: Scene, stage: Stage) -> tuple[Ints, Ints]:
    """The stage's tracks in groups: one per gap in a cascade, else a single one with the tentative first."""
    keys, last = integers(len(scene.tracks), -1), 1
    for row in range(len(scene.tracks)):
        track = scene.tracks[row]
        gap = scene.step - track.last_match
        if takes_part(track, stage, scene.step) and (gap <= scene.rules.life.max_age or not stage.cascade):
            keys[row] = gap if stage.cascade else int(track.confirmed)
            last = max(last, keys[row])
    for row in range(len(keys)):
        if keys[row] < 0:
            keys[row] = last + 1
    start, order = grouped(keys, last + 2)
    if not stage.cascade:
        start[1], last = start[2], 0  # the two groups become one
    return start[: last + 2], order


@kernel
def columns_of(scene: Scene, stage: Stage, waiting: Ints) -> Ints:
    columns, count = np.empty(len(waiting), np.int64), 0
    for index in range(len(waiting)):
        columns[count] = waiting[index]
        count += scene.candidates[waiting[index]].kind & stage.candidates > 0
    return columns[:count]


@kernel
def negated(pairs: Records) -> Records:
    costs = np.empty(len(pairs), PAIR)
    for index in range(len(pairs)):
        set_pair(costs[index], pairs[index].row, pairs[index].column, -pairs[index].value)
    return costs


@kernel
def still_waiting(
    scene: Scene, stage: Stage, rows: Ints, columns: Ints, partner: Ints, waiting: Ints
) -> Ints:
    """The candidates that a round leaves, in the stage's order. Discarded: assigned, but not accepted."""
    matched = max(len(scene.candidates), len(rows) + 1)  # a rank after all others
    rank = integers(len(scene.candidates), 0)
    if stage.leftovers == Leftovers.INPUT_ORDER:
        for index in range(len(waiting)):
            rank[waiting[index]] = waiting[index]
    for row in range(len(rows)):
        if partner[row] < 0:
            continue
        if scene.tracks[rows[row]].candidate >= 0:
            rank[columns[partner[row]]] = matched
        elif stage.leftovers == Leftovers.DISCARDED_LAST:
            rank[columns[partner[row]]] = 1
        elif stage.leftovers == Leftovers.DISCARDED_LAST_BY_TRACK:
            rank[columns[partner[row]]] = 1 + row
    keys = np.empty(len(waiting), np.int64)
    for index in range(len(waiting)):
        keys[index] = rank[waiting[index]]
    start, order = grouped(keys, matched + 1)
    for index in range(len(order)):
        order[index] = waiting[order[index]]
    return order[: start[matched]]
