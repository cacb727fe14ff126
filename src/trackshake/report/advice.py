"""The verdicts in plain words, and what to change, with the run's own rows as evidence."""

from collections.abc import Iterator
from typing import NamedTuple

from trackshake.attacks.registry import through
from trackshake.core.choices import Choice
from trackshake.defences.registry import UNDEFENDED
from trackshake.experiments.results import CLEAN, Results, Row, Subject, Verdict
from trackshake.experiments.verdict import HARMFUL_LOSS


class Advice(NamedTuple):
    text: str
    typed: str = ""  # an option or a command that follows the text


def headline(results: Results) -> str:
    """A tracker as it is shipped matters more than one in the paper's setting."""
    harmed = [verdict for verdict in results.verdicts if verdict.status == "vulnerable"]
    if harmed:
        worst = max(harmed, key=lambda verdict: (not verdict.is_paper_setting, verdict.loss))
        setting = " in the paper's setting" if worst.is_paper_setting else ""
        return f"{worst.subject} loses {worst.loss:.1f} IDF1 points to {worst.worst_attack}{setting}"
    held = sum(verdict.status == "held" for verdict in results.verdicts)
    if not held:
        return "This audit is inconclusive"
    if held < len(results.verdicts):
        return f"{held} of {len(results.verdicts)} held against the attacks tried; the rest is inconclusive"
    return f"{results.verdicts[0].subject if held == 1 else 'Every tracker'} held against the attacks tried"


def after_h264(verdict: Verdict) -> str | None:
    if verdict.loss_after_h264 is None:
        return None
    left = max(0.0, verdict.loss_after_h264)
    return f"After H.264 re-encoding it loses {left:.1f} points in place of {verdict.loss:.1f}."


def advise(results: Results, verdict: Verdict) -> Iterator[Advice]:
    if verdict.status != "vulnerable":
        return
    rows = _attacked_rows(results, verdict.subject)
    worst = min(rows, key=lambda row: row.idf1)
    harmful = [row.attack for row in rows if results.loss(row) >= HARMFUL_LOSS]
    on_boxes = [attack for attack in harmful if through(attack) == "boxes"]
    defences = dict.fromkeys(row.defence for row in results.rows if row.tracker == verdict.tracker)
    if verdict.is_paper_setting:
        yield _on_published_setting(results, worst)
    for defence in defences if verdict.defence == UNDEFENDED else ():
        if defence != UNDEFENDED:
            yield from _on_defence(results, worst, defence)
    has_met_guard = any(Choice.parse(defence).name.lower() == "guard" for defence in defences)
    if verdict.uses_features and on_boxes != harmful and not has_met_guard:
        yield Advice(
            "Try the guard, which checks each feature against its box's own past:", "--defence guard"
        )
    if on_boxes:
        yield Advice(f"The guard does nothing against attacks on boxes ({', '.join(on_boxes)}).")
    yield Advice("Search for settings that hold better:", "trackshake harden")


def _on_published_setting(results: Results, worst: Row) -> Advice:
    published = Subject(Choice.parse(worst.tracker).name.lower().removesuffix("-paper"), worst.defence)
    for row in _attacked_rows(results, published):
        if row.attack == worst.attack:
            helps = results.loss(worst) - results.loss(row) >= HARMFUL_LOSS
            lead = "Use the published settings" if helps else "The published settings do not help"
            return Advice(f"{lead}: {published} loses {_points(results, row)} to the same attack.")
    return Advice(
        "This preset has its motion gate off. Compare it with the published one:",
        f"--tracker {published.tracker}",
    )


def _on_defence(results: Results, worst: Row, defence: str) -> Iterator[Advice]:
    subject = Subject(worst.tracker, defence)
    rows = _attacked_rows(results, subject)
    if all(row.attack != worst.attack for row in rows):
        yield Advice(f"{defence} has not met this attack in this run.")
        return
    lowest = min(rows, key=lambda row: row.idf1)
    cost = results.row(worst.tracker).idf1 - results.clean_row(subject).idf1
    lead = (
        f"Use --defence {defence}" if lowest.idf1 - worst.idf1 >= HARMFUL_LOSS else f"{defence} does not help"
    )
    yield Advice(
        f"{lead}: the worst IDF1 goes from {worst.idf1:.1f} to {lowest.idf1:.1f} ({lowest.attack}), "
        f"and on clean frames it {'costs' if cost >= 0 else 'gains'} {abs(cost):.1f} points."
    )
    if all(through(row.attack) != "tracker" for row in rows):
        yield Advice(
            f"No attack in this run knew of {defence}. Test it with one that does:", "--attack adaptive"
        )


def _attacked_rows(results: Results, subject: Subject) -> list[Row]:
    rows = (row for row in results.rows if row.subject == subject and row.attack != CLEAN)
    return [row for row in rows if row.clips_attacked and through(row.attack) != "control"]


def _points(results: Results, row: Row) -> str:
    return f"{max(0.0, results.loss(row)):.1f} points"
