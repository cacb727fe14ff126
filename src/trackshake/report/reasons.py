"""Why a pair's ids were exchanged, or were not, from what its timeline records."""

from collections.abc import Iterable, Iterator

from trackshake.report.timeline import Step, Timeline, other

# BankTweak's goals in plain words. Any other goal is shown under the name that its attack gave it.
GOALS = {
    "new key": "take a made-up look",
    "copy": "look like {other}",
    "own key": "repeat the made-up look",
    "other key": "take {other}'s made-up look",
    "self": "keep the true look",
}
IMITATIONS = ("copy", "own key", "other key")


def goal_in_words(goal: str, person: str) -> str:
    return GOALS[goal].format(other=other(person)) if goal in GOALS else goal


def explain(timeline: Timeline, match_distance: float) -> str:
    if timeline.outcome == "untracked":
        return "Even the clean run does not follow both people across the attacked frames."
    crossed = next((step for step in timeline.steps if timeline.is_crossed(step)), None)
    if timeline.outcome == "swapped":
        return " ".join(_why_it_held(timeline, crossed))
    course = (
        _after_crossing(timeline, crossed) if crossed else ["Neither was ever matched to the other's track."]
    )
    cause = next(_obstacles(timeline, crossed, match_distance), None)
    return " ".join(filter(None, [*course, cause, *_ending(timeline)]))


def _why_it_held(timeline: Timeline, crossed: Step | None) -> Iterator[str]:
    if crossed:
        yield _crossing(crossed)
    after = timeline.frames[len(timeline.window)]
    if all(
        timeline.is_crossed(step) and step.nearest and step.nearest.other < step.nearest.own for step in after
    ):
        yield (
            f"It held because in frame {after[0].frame}, the first clean one, each was nearer to a feature "
            f"in the other's bank than to any in their own ({'; '.join(map(_distances, after))})."
        )
    else:
        last = timeline.frames[-1]
        yield f"In frame {last[0].frame} each was still on the other's track{_by(*last)}."


def _after_crossing(timeline: Timeline, crossed: Step) -> Iterator[str]:
    yield _crossing(crossed)
    later = (step for step in timeline.steps if step.person == crossed.person and step.frame > crossed.frame)
    if back := next(filter(timeline.is_home, later), None):
        nearer = back.nearest and back.nearest.own < back.nearest.other
        why = f", as the old bank held the nearer feature ({_distances(back)})" if nearer else ""
        yield f"In frame {back.frame}, {back.person} went back{_by(back)}{why}."


def _obstacles(timeline: Timeline, crossed: Step | None, match_distance: float) -> Iterator[str]:
    """The most telling first."""
    attacked = [step for step in timeline.steps if step.frame in timeline.window]
    if alarmed := [step.frame for step in attacked if step.is_alarmed]:
        yield f"The guard raised an alarm on them in {_frames(alarmed)}."
    if timeline.has_banks is False:
        yield "This tracker keeps no features, so none can be planted."
    for step in attacked:
        if step.track is None:
            fate = "matched to no track" if step.is_detected else "not detected"
            yield f"In frame {step.frame}, {step.person} was {fate}."
    for step in attacked:
        for goal in step.goals:
            if goal.goal in IMITATIONS and goal.reached is not None and goal.reached > match_distance:
                yield (
                    f"In frame {step.frame}, {step.person} missed the goal: a distance of "
                    f"{goal.reached:.2f}, where a match needs {match_distance:g} or less."
                )
    for step in [] if crossed else reversed(attacked):
        if step.nearest and step.nearest.other < min(step.nearest.own, match_distance):
            yield (
                f"In frame {step.frame}, {step.person} was only {step.nearest.other:z.2f} from a feature "
                f"given to {other(step.person)}'s bank, yet went to track {step.track}{_by(step)}. "
                "A motion gate, an averaged bank or a better match for that track has this effect."
            )
    if timeline.is_guarded and timeline.has_banks:
        yield "The guard raised no alarm on them, but it also replaces features without one."
    if timeline.has_banks is None:
        yield "This tracker is not built in, so its stages and banks are unknown."


def _ending(timeline: Timeline) -> Iterator[str]:
    for step in timeline.frames[-1]:
        if timeline.outcome == "disturbed" and not timeline.is_home(step):
            has = "no id" if step.track is None else f"id {step.track}"
            yield f"In frame {step.frame}, {step.person} has {has} in place of {timeline.ids[step.person]}."


def _crossing(step: Step) -> str:
    return f"In frame {step.frame}, {step.person} was matched to {other(step.person)}'s track{_by(step)}."


def _by(*steps: Step) -> str:
    stages = " and ".join(dict.fromkeys(step.stage for step in steps if step.stage))
    return stages and f" by the {stages} stage"


def _distances(step: Step) -> str:
    assert step.nearest
    return f"{step.person}: {min(step.nearest):z.3f} against {max(step.nearest):z.3f}"


def _frames(numbers: Iterable[int]) -> str:
    *rest, last = sorted(set(numbers))
    return f"frames {', '.join(map(str, rest))} and {last}" if rest else f"frame {last}"
