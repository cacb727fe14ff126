from dataclasses import replace

import pytest

from trackshake.attacks.log import Pursuit
from trackshake.report.cases import choose_case
from trackshake.report.reading import Reader
from trackshake.report.reasons import explain, goal_in_words
from trackshake.report.timeline import Nearest, Step, Timeline, timelines, unpaired_goals


def compare(audited, tracker, defence="none"):
    case = choose_case(audited.results, tracker, "banktweak", defence, 1)
    return Reader(audited.folder, audited.results.settings, footage=False).compare(case)


def test_a_swap_follows_banktweaks_schedule(audited):
    told = timelines(compare(audited, "deepsort-paper"))
    assert [timeline.outcome for timeline in told] == ["swapped"] * 3
    for timeline in told:
        first, second, third, *later = timeline.frames
        assert [[step.stage for step in steps] for steps in (first, second, third)] == [
            ["overlap", "overlap"],
            ["overlap", "appearance"],
            ["appearance", "overlap"],
        ]
        assert [goal.goal for step in second for goal in step.goals] == ["copy", "own key"]
        assert all(timeline.is_home(step) and step.is_banked for step in first + second + third)
        assert all(timeline.is_crossed(step) for steps in later for step in steps)
        assert "It held because in frame 11" in explain(timeline, 0.2)


@pytest.mark.parametrize(
    ("tracker", "defence", "words"),
    [
        ("deepsort", "none", "A motion gate"),
        ("deepsort-paper", "guard", "The guard raised an alarm"),
        ("sort", "none", "keeps no features"),
    ],
)
def test_a_failure_names_its_cause(audited, tracker, defence, words):
    told = timelines(compare(audited, tracker, defence))
    assert len(told) == 3
    for timeline in told:
        assert timeline.outcome == "kept" and all(step.stage for step in timeline.steps)
        assert words in explain(timeline, 0.2)


def test_a_users_tracker_has_ids_but_no_stages(audited):
    own, built_in = (timelines(compare(audited, name))[0] for name in ("Wrapped", "deepsort-paper"))
    assert [step.track for step in own.steps] == [step.track for step in built_in.steps]
    assert own.has_banks is None and not any(step.stage for step in own.steps)
    assert "stage" not in explain(own, 0.2)


def test_goals_of_other_attacks_are_kept_under_their_own_names(audited):
    both = compare(audited, "deepsort-paper")
    others = [Pursuit(frame=6, goal="nudge", person=person, by_step=[]) for person in (None, 6)]
    both.attacked.take.log.pursuits += others
    assert unpaired_goals(both) == others
    assert goal_in_words("{nudge}", "A") == "{nudge}"


@pytest.mark.parametrize(
    ("outcome", "frame", "change", "words"),
    [
        ("kept", 1, {"is_detected": False, "track": None}, "In frame 1, A was not detected."),
        (
            "kept",
            1,
            {"goals": [Pursuit(frame=1, goal="copy", by_step=[], reached=0.3)]},
            "a distance of 0.30",
        ),
        ("kept", 1, {"track": 2}, "In frame 2, A went back by the overlap stage, as the old bank held"),
        ("disturbed", 2, {"track": 7}, "A has id 7 in place of 1."),
        ("untracked", 1, {}, "Even the clean run"),
    ],
)
def test_other_reasons(outcome, frame, change, words):
    def step(number, person, track):
        plain = Step(number, person, [], True, track=track, stage="overlap", nearest=Nearest(0.1, 0.5))
        return replace(plain, **change) if (number, person) == (frame, "A") else plain

    frames = [(step(number, "A", 1), step(number, "B", 2)) for number in (1, 2)]
    assert words in explain(Timeline(outcome, {"A": 1, "B": 2}, frames, range(1, 2), True, False), 0.2)
