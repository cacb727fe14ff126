"""What a tracker's rows allow one to say. Too little evidence is never called robustness."""

from collections.abc import Sequence

from trackshake.attacks.registry import ATTACKS, through
from trackshake.core.choices import Choice
from trackshake.defences.registry import UNDEFENDED
from trackshake.experiments.results import CLEAN, Results, Row, Subject, Verdict

# A smaller loss is within what noise and the choice of seed do on a few clips.
HARMFUL_LOSS = 2.0
FEWEST_PAIRS = 3
# A clean run below this has next to nothing to lose.
LOWEST_CLEAN_IDF1 = 10.0


def judge(rows: list[Row], uses_features: bool) -> Verdict:
    """The verdict on one tracker behind one defence from all its rows, the clean one among them."""
    clean = next(row for row in rows if row.attack == CLEAN)
    tried = [row for row in rows if row is not clean and through(row.attack) != "control"]
    landed = [row for row in tried if row.clips_attacked]
    worst = min(landed, key=lambda row: row.idf1, default=None)
    names = {Choice.parse(row.attack).name.lower() for row in landed}
    not_tried = [name for name, entry in ATTACKS.items() if entry.through != "control" and name not in names]
    loss = None if worst is None else clean.idf1 - worst.idf1
    rest = f" Not tried: {', '.join(not_tried)}." if not_tried else ""
    reaching = [row for row in tried if uses_features or through(row.attack) != "features"]

    if worst and loss and loss >= HARMFUL_LOSS and clean.track_pairs:
        status, sentence = "vulnerable", f"Loses {_harm(clean, worst)}.{rest}"
    elif doubt := _doubt(clean, reaching) or _outdone_by_control(clean, rows):
        status, sentence = "inconclusive", f"Inconclusive: {doubt}.{rest}"
    else:
        assert worst is not None
        status = "held"
        sentence = f"Held against the attacks tried; at worst it loses {_harm(clean, worst)}.{rest}"
    return Verdict.model_validate(
        {
            "tracker": clean.tracker,
            "defence": clean.defence,
            "is_paper_setting": clean.is_paper_setting,
            "uses_features": uses_features,
            "status": status,
            "worst_attack": worst and worst.attack,
            "loss": loss,
            "not_tried": not_tried,
            "sentence": sentence,
        }
    )


def failures(results: Results, subjects: Sequence[Subject], under: float) -> list[str]:
    judged = [subject for subject in subjects if subject.defence != UNDEFENDED] or subjects
    reasons = []
    for verdict in results.verdicts:
        worst = min((row for row in results.rows if row.subject == verdict.subject), key=lambda row: row.idf1)
        if verdict.subject not in judged:
            continue
        if worst.idf1 < under:
            reasons.append(
                f"{worst.subject}: IDF1 {worst.idf1:.2f} (attack: {worst.attack}) is under {under:g}."
            )
        elif verdict.status == "inconclusive":
            reasons.append(f"{verdict.subject}: an inconclusive audit does not pass.")
    return reasons


def _harm(clean: Row, worst: Row) -> str:
    swaps = f"; {worst.swapped} of {worst.pairs} pairs stay swapped" if worst.pairs else ""
    loss = max(0.0, clean.idf1 - worst.idf1)
    return f"{loss:.1f} IDF1 points to {worst.attack} ({clean.idf1:.1f} to {worst.idf1:.1f}{swaps})"


def _outdone_by_control(clean: Row, rows: list[Row]) -> str | None:
    for row in rows:
        loss = clean.idf1 - row.idf1
        if loss >= HARMFUL_LOSS and through(row.attack) == "control":
            return f"{row.attack} costs {loss:.1f} IDF1 points, so the attacks missed harm that can be done"
    return None


def _doubt(clean: Row, reaching: list[Row]) -> str | None:
    """Why a small loss says nothing, if that is so."""
    if not clean.detections:
        return "nothing of the chosen classes was detected in the attacked frames"
    if clean.track_pairs < FEWEST_PAIRS:
        return (
            f"the clean run carries only {clean.track_pairs} pairs of tracks across the attacked frames, and "
            f"{FEWEST_PAIRS} are needed. Use more clips, or footage with more people in view at once"
        )
    if clean.idf1 < LOWEST_CLEAN_IDF1:
        return (
            f"the clean run scores only {clean.idf1:.1f} IDF1. Check that the ground truth fits the footage"
        )
    if not reaching:
        return "no attack was run that can reach this tracker"
    landed = [row for row in reaching if row.clips_attacked]
    # Holding against attacks on the detector says nothing of an embedder that hid its gradient.
    routes = {through(row.attack) for row in landed}
    if failed := [row.attack for row in reaching if through(row.attack) not in routes]:
        return (
            f"{', '.join(failed)} took no hold: the budget is 0, nobody could be followed, or a model gives "
            "no gradient"
        )
    pairs = max(row.pairs - row.untracked if row.pairs else clean.track_pairs for row in landed)
    if pairs < FEWEST_PAIRS:
        return f"only {pairs} tracked pairs were attacked, and {FEWEST_PAIRS} are needed. Use more clips"
    if clean.defence != UNDEFENDED and "tracker" not in routes:
        worst = min(landed, key=lambda row: row.idf1)
        return f"it loses {_harm(clean, worst)}, but only the adaptive attack can prove a defence"
    return None
