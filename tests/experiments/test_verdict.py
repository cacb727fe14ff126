"""Too little evidence is inconclusive, with its cause, and never a pass."""

import pytest
from scenes import quick_audit, write_sequence

from trackshake.experiments.lineup import line_up
from trackshake.experiments.verdict import judge


@pytest.mark.parametrize(
    ("people", "options", "cause"),
    [
        (0, {}, "nothing of the chosen classes was detected"),
        (1, {}, "only 0 pairs of tracks"),
        (4, {"trackers": "deepsort"}, "only 2 pairs of tracks"),
        (6, {"eps": 0}, "banktweak took no hold"),
        (6, {"embedder": "scenes:Faint:size=32x32"}, "banktweak took no hold"),
        (
            6,
            {"embedder": "scenes:Detached:size=32x32", "attacks": ["banktweak", "fn"]},
            "banktweak took no hold",
        ),
        (6, {"attacks": "noise"}, "no attack was run that can reach"),
    ],
)
def test_causes(tmp_path, people, options, cause):
    result = quick_audit(write_sequence(tmp_path / "street", people=people, labelled=False), **options)
    [verdict] = result.verdicts
    assert verdict.status == "inconclusive" and cause in verdict.sentence
    assert result.failures(0) == [f"{verdict.tracker}: an inconclusive audit does not pass."]


def test_labels_of_other_footage_are_suspected(tmp_path):
    street = write_sequence(tmp_path / "street")
    (street / "gt/gt.txt").write_text("".join(f"{frame},1,500,500,16,32,1,1,1\n" for frame in range(1, 17)))
    assert "Check that the ground truth fits" in quick_audit(street).verdicts[0].sentence


@pytest.fixture(scope="module")
def held(tmp_path_factory):
    street = write_sequence(tmp_path_factory.mktemp("footage") / "street")
    return quick_audit(street, trackers="deepsort", attacks=["banktweak", "fn:steps=2", "noise"]).rows


@pytest.mark.parametrize(
    ("losses", "status", "words"),
    [
        ((0, 1.9, 0), "held", "1.9 IDF1 points to fn:steps=2"),
        ((3, 9, 0), "vulnerable", "9.0 IDF1 points to fn:steps=2"),
        ((9, 3, 20), "vulnerable", "9.0 IDF1 points to banktweak"),
        ((0, 0, 5), "inconclusive", "noise costs 5.0 IDF1 points"),
    ],
)
def test_the_worst_attack_decides_unless_noise_outdoes_it(held, losses, status, words):
    clean, *attacked = held
    rows = [
        row.model_copy(update={"idf1": clean.idf1 - loss}) for row, loss in zip(attacked, losses, strict=True)
    ]
    verdict = judge([clean, *rows], uses_features=True)
    assert verdict.status == status and words in verdict.sentence
    assert "fnf" in verdict.not_tried and not {"fn", "banktweak", "noise"} & set(verdict.not_tried)


def test_a_named_tracker_meets_the_attacks_that_can_reach_it():
    def met(tracker, has_live_detector):
        return set(line_up([tracker], [], [], has_live_detector)[0].attacks)

    on_boxes = {"fn", "daedalus", "fnf", "hijack", "trasw"}
    assert met("bytetrack", True) == {*on_boxes, "adaptive", "noise"}
    assert met("deepsort", True) == {*on_boxes, "adaptive", "noise", "banktweak"}
    assert met("deepsort", False) == {"adaptive", "noise", "banktweak"}
