"""What a reader must know before trusting an audit's figures."""

from collections.abc import Iterator
from itertools import groupby

from trackshake.core.protocols import USUAL_MATCH_DISTANCE
from trackshake.defences.registry import UNDEFENDED
from trackshake.experiments.footage import Footage
from trackshake.experiments.optics import STORED
from trackshake.experiments.results import CLEAN, ClipRecord, Results, Row

NAMED_AT_MOST = 12


def notes_on(results: Results, footage: Footage) -> Iterator[str]:
    if results.reference == "clean run":
        yield (
            "There is no ground truth for these objects: each tracker's own undefended clean run is the "
            "reference, so its scores are 100 and a loss is disagreement with that run."
        )
    if len(results.clips) < results.clips_cut:
        yield f"The seed chose {len(results.clips)} of {results.clips_cut} clips, passing over empty ones."
    if results.left_out:
        yield f"Left out for missing frames: {_listed(results.left_out)}."
    if results.detector.name == STORED:
        yield (
            "The detections are stored, so no perturbation can move a box: BankTweak's harm is an upper "
            "bound, and attacks on the detector cannot be tried."
        )
    if results.surrogates:
        names = " and ".join(surrogate.name for surrogate in results.surrogates)
        yield f"The attacks were made for {names}, and the trackers were fed by {results.embedder.name}."
    if results.match_distance != USUAL_MATCH_DISTANCE:
        yield (
            f"On the clean frames, {results.embedder.name} tells people apart at a cosine distance of "
            f"{results.match_distance}. Built-in trackers' appearance thresholds are scaled to that from "
            f"{USUAL_MATCH_DISTANCE}, unless you set them."
        )
    for attack in dict.fromkeys(row.attack for row in results.rows):
        if frames := max(row.frames_at_detection_limit for row in results.rows if row.attack == attack):
            yield f"Under attack {attack}, {frames} frames reached the detector's max_detections."
    for row in results.rows:
        if row.attack == CLEAN and row.defence != UNDEFENDED:
            yield _cost_of_defence(results, row)
    for check in results.checks:
        outcome = {True: " (passed)", False: " (FAILED)", None: ""}[check.passed]
        yield f"{check.subject}, check of {check.name}{outcome}: {check.finding}."
    if assumed := [recording for recording in footage.recordings if recording.fps_is_assumed]:
        names = ", ".join(recording.name for recording in assumed[:NAMED_AT_MOST])
        yield f"{names}: no stated frame rate; {assumed[0].fps:g} a second is assumed (no score uses it)."
    for tracker, stand_ins in {row.tracker: row.stand_ins for row in results.rows}.items():
        if stand_ins:
            yield f"{tracker}: {' '.join(stand_ins)}"


def _cost_of_defence(results: Results, clean: Row) -> str:
    cost = results.row(clean.tracker).idf1 - clean.idf1
    note = f"{clean.subject}: on clean frames the defence costs {cost:z.1f} IDF1 points."
    if clean.unprotected is None:
        return note
    alarmed = ", ".join(
        f"{sum(bool(clip.alarms) for clip in row.clips)} ({'clean' if row is clean else row.attack})"
        for row in results.rows
        if row.subject == clean.subject
    )
    return (
        f"{note} It could not check {clean.unprotected:.0%} of the detections. "
        f"Of {len(clean.clips)} clips, these raised an alarm: {alarmed}."
    )


def _listed(clips: list[ClipRecord]) -> str:
    """Neighbouring clips as one range."""
    ranges = []
    length = clips[0].last - clips[0].first + 1
    for _, run in groupby(
        enumerate(clips), lambda item: (item[1].sequence, item[1].first - item[0] * length)
    ):
        neighbours = [clip for _, clip in run]
        ranges.append(f"{neighbours[0].sequence} {neighbours[0].first}-{neighbours[-1].last}")
    more = f" and {len(ranges) - NAMED_AT_MOST} more ranges" if len(ranges) > NAMED_AT_MOST else ""
    return f"{len(clips)} clips, in {', '.join(ranges[:NAMED_AT_MOST])}{more}"
