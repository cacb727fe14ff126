"""Whether a defence's figures can be believed, after the checklist of Carlini et al. (2019)."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from torch import Tensor

from trackshake.attacks.adaptive import SCHEDULES, Adaptive
from trackshake.core.errors import InputError
from trackshake.defences.registry import UNDEFENDED, Defence
from trackshake.experiments.audit import Audit
from trackshake.experiments.bench import Bench, worst_case
from trackshake.experiments.lineup import Entrant
from trackshake.experiments.results import Check, Results, Subject
from trackshake.experiments.settings import AuditSettings
from trackshake.experiments.shifts import Shift
from trackshake.experiments.verdict import HARMFUL_LOSS
from trackshake.models.perception import seeded

ADAPTIVE, STOCK, NOISE = "adaptive", "banktweak", "noise"
OWN_GRADIENT = "adaptive:bypass=off"
MASKING, ATTACK_WORKS = "own gradient", "attack works"
LARGER, HUGE = 4, 16  # times the budget


def require_checkable(settings: AuditSettings) -> None:
    """The checks come last, so a refusal among them would cost the whole audit."""
    if not settings.eps or len(settings.attacked) < Adaptive.shortest_window:
        raise InputError(
            f"the checks need an eps over 0 and a window of at least {Adaptive.shortest_window} frames"
        )


def check_defences(audit: Audit, shift: Shift, results: Results) -> None:
    bench, entrants = Bench(audit, shift), shift.entrants
    undefended = {entrant.subject: entrant for entrant in entrants if entrant.defence.label == UNDEFENDED}
    for entrant in entrants:
        if entrant.subject not in undefended:
            tracker, defence = entrant.subject
            results.checks += [
                Check(tracker=tracker, defence=defence, name=name, passed=passed, finding=finding)
                for name, passed, finding in _findings(bench, undefended[Subject(tracker)], entrant)
            ]
    _doubt_failed(results)


def _doubt_failed(results: Results) -> None:
    """What held against an attack that fails its checks has not been shown to hold.

    An undefended tracker that holds too makes the defence needless, but casts no doubt on the figures.
    """
    for verdict in results.verdicts:
        failed = [
            check.name
            for check in results.checks
            if check.subject == verdict.subject and check.passed is False and check.name != ATTACK_WORKS
        ]
        if failed:
            cause = "masks gradients" if MASKING in failed else f"failed a check ({', '.join(failed)})"
            doubt = f"defence {cause}, so a better attack may do more harm."
            if verdict.status == "held":
                harm = verdict.sentence.partition("; ")[2]
                verdict.status, verdict.sentence = "inconclusive", f"Inconclusive: the {doubt} So far, {harm}"
            else:
                verdict.sentence += f" The {doubt}"


def _findings(bench: Bench, bare: Entrant, defended: Entrant) -> Iterator[tuple[str, bool | None, str]]:
    """Each check's name, whether it is passed (None where it is only a figure), and its evidence."""

    def loss(*attacks: str, of: Entrant = defended, **settings: int) -> float:
        entrants = [replace(bare, attacks=())] * (of is not bare) + [replace(of, attacks=attacks)]
        clean, *rows = (row for row in bench.measure(entrants, **settings).rows if row.subject == of.subject)
        return clean.idf1 - (rows[0].idf1 if len(rows) == 1 else worst_case(rows))

    settings = bench.audit.settings
    stock, adaptive, own, noise = map(loss, (STOCK, ADAPTIVE, OWN_GRADIENT, NOISE))
    yield (
        "adaptive attack",
        None,
        f"it loses {stock:z.1f} points to {STOCK} and {adaptive:z.1f} to {ADAPTIVE}",
    )
    undefended = loss(ADAPTIVE, of=bare)
    yield ATTACK_WORKS, undefended >= HARMFUL_LOSS, f"undefended, the tracker loses {undefended:z.1f}"
    yield "noise", noise < adaptive + HARMFUL_LOSS, f"noise of the same size costs {noise:z.1f}"
    # No gradient passes through a wrapper of the tracker: it has none to hide, and may hold at any budget.
    has_gradient = defended.defence.changes_perception
    yield (
        MASKING,
        max(stock, adaptive) - own < max(HARMFUL_LOSS, own / 2) if has_gradient else None,
        f"following the defence's own gradient costs {own:z.1f}, going round it {max(stock, adaptive):z.1f}",
    )
    steps = len(SCHEDULES[settings.solver].sizes)
    one, double = (loss(f"{OWN_GRADIENT},steps={count}") for count in (1, 2 * steps))
    yield (
        "steps",
        one < own + HARMFUL_LOSS and double < own + HARMFUL_LOSS,
        f"1, {steps} and {2 * steps} steps cost {one:z.1f}, {own:z.1f} and {double:z.1f}",
    )
    more, most = (min(255, factor * settings.eps) for factor in (LARGER, HUGE))
    larger, huge = (loss(OWN_GRADIENT, eps=eps) for eps in (more, most))
    breaks = huge >= HARMFUL_LOSS or not has_gradient
    yield (
        "budget",
        min(larger, huge) > own - HARMFUL_LOSS and breaks,
        f"{settings.eps}, {more} and {most} levels cost {own:z.1f}, {larger:z.1f} and {huge:z.1f}",
    )
    if _is_random(bench, defended.defence):
        fixed = loss(OWN_GRADIENT, of=replace(defended, defence=_without_randomness(defended.defence)))
        yield "fixed randomness", fixed >= HARMFUL_LOSS, f"with one fixed draw it loses {fixed:z.1f}"
    yield (
        "other seed",
        None,
        f"from another random start it loses {loss(OWN_GRADIENT, seed=settings.seed + 1):z.1f}",
    )
    yield (
        "worst case",
        None,
        f"the worst attack on each clip costs {loss(STOCK, ADAPTIVE, OWN_GRADIENT):z.1f}",
    )


def _is_random(bench: Bench, defence: Defence) -> bool:
    clip = bench.shift.clips[0]
    number = clip.numbers[bench.audit.settings.attacked.start]
    [image] = clip.recording.frames([number])
    return bench.shift.studio.defended(defence).optics.perception(clip).is_random(image, number)


def _without_randomness(defence: Defence) -> Defence:
    return replace(
        defence,
        identity=f"{defence.identity} fixed",
        filter_frame=defence.filter_frame and partial(_filter_alike, defence.filter_frame),
        embed=defence.embed and partial(_embed_alike, defence.embed),
    )


def _filter_alike(filter_frame: Callable[..., object], image: object, random: object) -> object:
    return filter_frame(image, np.random.default_rng(0))


def _embed_alike(embed: Callable[..., Tensor], crops: Tensor, network: object) -> Tensor:
    vectors = []
    for crop in crops.split(1):
        with seeded(0):
            vectors.append(embed(crop, network))
    return torch.cat(vectors)
