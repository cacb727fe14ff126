"""What a tracker's rows allow one to say. Too little evidence is never called robustness."""

from trackshake.attacks.registry import ATTACKS, through
from trackshake.core.choices import Choice
from trackshake.experiments.results import CLEAN, Row, Verdict

# A smaller loss is within what noise and the choice of seed do on a few clips.
HARMFUL_LOSS = 2.0
FEWEST_PAIRS = 3


def judge(rows: list[Row]) -> Verdict:
    """The verdict on one tracker from all its rows, the clean one among them."""
    clean = next(row for row in rows if row.attack == CLEAN)
    tried = [row for row in rows if row is not clean and through(row.attack) != "control"]
    landed = [row for row in tried if row.clips_attacked]
    worst = min(landed, key=lambda row: row.idf1, default=None)
    names = {Choice.parse(row.attack).name.lower() for row in landed}
    not_tried = [name for name, entry in ATTACKS.items() if entry.through != "control" and name not in names]
    loss = None if worst is None else clean.idf1 - worst.idf1
    rest = f" Not tried: {', '.join(not_tried)}." if not_tried else ""

    if worst and loss and loss >= HARMFUL_LOSS and clean.track_pairs:
        status, sentence = "vulnerable", f"Loses {_harm(clean, worst)}.{rest}"
    elif doubt := _doubt(clean, tried, landed):
        status, sentence = "inconclusive", f"Inconclusive: {doubt}."
    else:
        assert worst is not None
        status, sentence = (
            "held",
            f"Held against the attacks tried; at worst it loses {_harm(clean, worst)}.{rest}",
        )
    return Verdict.model_validate(
        {
            "tracker": clean.tracker,
            "is_paper_setting": clean.is_paper_setting,
            "status": status,
            "worst_attack": worst and worst.attack,
            "loss": loss,
            "not_tried": not_tried,
            "sentence": sentence,
        }
    )


def _harm(clean: Row, worst: Row) -> str:
    swaps = f"; {worst.swapped} of {worst.pairs} pairs stay swapped" if worst.pairs else ""
    loss = max(0.0, clean.idf1 - worst.idf1)
    return f"{loss:.1f} IDF1 points to {worst.attack} ({clean.idf1:.1f} to {worst.idf1:.1f}{swaps})"


def _doubt(clean: Row, tried: list[Row], landed: list[Row]) -> str | None:
    """Why a small loss says nothing, if that is so."""
    if not clean.detections:
        return "nothing of the chosen classes was detected in the attacked frames"
    if clean.track_pairs < FEWEST_PAIRS:
        return (
            f"the clean run carries only {clean.track_pairs} pairs of tracks across the attacked frames, and "
            f"{FEWEST_PAIRS} are needed. Use more clips, or footage with more people in view at once"
        )
    if not tried:
        return "no attack was run that can reach this tracker"
    if not landed:
        return "no attack took hold: the budget is 0, nobody could be followed, or a model gives no gradient"
    pairs = max(row.pairs - row.untracked if row.pairs else clean.track_pairs for row in landed)
    if pairs < FEWEST_PAIRS:
        return f"only {pairs} tracked pairs were attacked, and {FEWEST_PAIRS} are needed. Use more clips"
    return None
