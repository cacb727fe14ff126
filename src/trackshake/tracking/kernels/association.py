"""Running a preset's stages. `rows` are indices of tracks and `columns` of candidates."""

import numpy as np

from trackshake.core.arrays import Features, Ints
from trackshake.tracking.kernels.assignment import assign
from trackshake.tracking.kernels.compiling import entry, kernel
from trackshake.tracking.kernels.costs import appearance_costs, overlap_costs, regions
from trackshake.tracking.kernels.gains import clear_pairs, guided_costs
from trackshake.tracking.kernels.pairs import grouped, integers, set_pair, touching
from trackshake.tracking.kernels.records import PAIR, Records, Scene, Track
from trackshake.tracking.rules import Cost, Leftovers, Pool, Solver, Stage

FORBIDDEN_MARGIN = 1e-5  # what a forbidden pair costs above the limit, as in DeepSORT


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
            if stage.solver == Solver.FULL:
                partner, count, contested = clear_pairs(pairs, len(rows), len(columns), stage.overlap)
                if not count and not stage.shortcut:
                    continue
                if not count or contested or not stage.shortcut:
                    if stage.direction_gain:
                        costs, unlisted = guided_costs(scene, stage, rows, columns, pairs), 0.0
                        unlisted = above_all(costs)
                    else:
                        costs, unlisted = negated(pairs), 0.0
                    partner = assign(costs, len(rows), len(columns), unlisted)
                pairs = overlap_costs(scene, stage, rows, columns, pairs)
            else:
                if stage.cost == Cost.APPEARANCE:
                    pairs, limit = appearance_costs(scene, stage, rows, columns, pairs), stage.appearance
                else:
                    pairs, limit = overlap_costs(scene, stage, rows, columns, pairs), stage.overlap
                partner = assign(pairs, len(rows), len(columns), limit + FORBIDDEN_MARGIN)
            for index in range(len(pairs)):
                pair = pairs[index]
                if partner[pair.row] == pair.column:
                    tracks[rows[pair.row]].candidate = columns[pair.column]
                    tracks[rows[pair.row]].stage = number
            waiting = still_waiting(scene, stage, rows, columns, partner, waiting)
    return waiting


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
        start[1], last = start[2], 0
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
def above_all(costs: Records) -> float:
    """A cost so high that no exchange of partners makes up for it."""
    largest = 1.0
    for index in range(len(costs)):
        largest = max(largest, abs(costs[index].value))
    return 4 * largest


@kernel
def still_waiting(
    scene: Scene, stage: Stage, rows: Ints, columns: Ints, partner: Ints, waiting: Ints
) -> Ints:
    """The candidates that a round leaves, in the stage's order. A pair past the limit is *discarded*."""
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
