"""An edited results.json gives a report or one message."""

import json
import random

import pytest
from fuzzing import assert_read_or_refused, edits_of

import trackshake

REMOVED = object()
VALUES = [REMOVED, REMOVED, None, 0, -1, 10**30, float("nan"), "", "x", [], {}]


def places(value):
    """Each container below, with each of its keys."""
    keys = list(value) if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    for key in keys:
        yield value, key
        yield from places(value[key])


def changed_values(text, count):
    chance = random.Random(0)
    for _ in range(count):
        results = json.loads(text)
        (container, key), value = chance.choice(list(places(results))), chance.choice(VALUES)
        if value is REMOVED:
            del container[key]
        else:
            container[key] = value
        yield json.dumps(results)


def test_edited_results_are_shown_or_refused(make_run, folder):
    def show(text):
        (folder / "results.json").write_text(text)
        trackshake.open_run(folder).write_report(no_footage=True)

    text = make_run().model_dump_json()
    assert_read_or_refused(show, [*edits_of(text, [*'"{}[],:9-', ""], 40), *changed_values(text, 60)])


@pytest.mark.parametrize(
    "edit",
    [
        lambda results: results.clips.pop(),
        lambda results: results.rows.pop(),
        lambda results: results.rows[1].clips.pop(),
        lambda results: results.verdicts.pop(),
        lambda results: setattr(results.verdicts[0], "loss", None),
    ],
)
def test_results_that_contradict_themselves_are_refused(make_run, folder, edit):
    results = make_run()
    edit(results)
    results.write(folder)
    with pytest.raises(trackshake.InputError, match=r"results\.json is damaged"):
        trackshake.open_run(folder)
