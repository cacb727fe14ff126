"""A hardening in words and as a table."""

import shlex
from collections.abc import Iterator

from trackshake.defences.registry import UNDEFENDED
from trackshake.experiments.hardening.record import Hardening

COLUMNS = ("On the held-back half", "Clean, long runs", "Clean, clips", "Worst case")
SHORTEST_TELLING_RUN = 180  # frames


def table(hardening: Hardening) -> list[list[str]]:
    trials = [hardening.before, hardening.after] if hardening.is_changed else [hardening.before]
    return [
        [str(trial.subject), *(f"{idf1:.1f}" for idf1 in (trial.long_clean, trial.clean, trial.worst))]
        for trial in trials
    ]


def sentences(hardening: Hardening) -> Iterator[str]:
    after, share = hardening.after, hardening.won_back
    reference = "ground truth" if hardening.is_labelled else "the unchanged tracker's clean run"
    yield (
        f"Settings compared: {len(hardening.trials)}. Clips to choose on: {len(hardening.chosen_on)}; held "
        f"back: {len(hardening.held_back)}. The figures are IDF1 against {reference}, under "
        f"{' and '.join(hardening.attacks)}."
    )
    if hardening.longest_run < SHORTEST_TELLING_RUN:
        yield (
            f"The clean cost rests on unbroken runs of {hardening.longest_run} frames, which may hide the "
            "cost of not finding people again."
        )
    choice_doubt = hardening.trials[0].doubt
    if choice_doubt:
        yield f"On the half that the choice was made on: {choice_doubt}"
    if after.doubt:
        yield f"On the held-back half: {after.doubt}"
    if not hardening.is_changed:
        verb = "No advice for" if choice_doubt or after.doubt else "Keep"
        yield f"{verb} {after.tracker}: nothing did better at a clean cost of {hardening.max_cost:g} or less."
        return
    won = "The unchanged tracker lost too little here to measure a gain"
    if share is not None:
        won = f"The setting wins back {share:z.0%} of the loss"
    cost = hardening.clean_cost
    yield f"{won}. On long clean runs it {'costs' if cost >= 0 else 'gains'} {abs(cost):.1f} points."
    if cost > hardening.max_cost:
        yield f"That is over the {hardening.max_cost:g} allowed, which it met on the other half."
    defence = [] if after.defence == UNDEFENDED else ["--defence", after.defence]
    verb = "Use" if after.worst > hardening.before.worst else "Chosen, but no better on the held-back half"
    if after.doubt:
        verb = "Chosen, but not shown to hold"
    yield f"{verb}: {shlex.join(['--tracker', after.tracker, *defence])}"
