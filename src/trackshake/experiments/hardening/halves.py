"""One half of the footage to choose on and one to report on, and the long runs in each."""

from collections.abc import Sequence
from dataclasses import replace

from trackshake.core.errors import InputError
from trackshake.experiments.footage import Clip, Footage

LONG_RUN = 300  # frames, at most
MOST_RUNS = 3  # of a half in which only a sample is attacked
SMALLEST_SHARE = 1 / 3


def split(footage: Footage) -> tuple[Footage, Footage]:
    """Between two sequences if that is about even, since nobody is then in both halves. Else by time."""
    clips = footage.clips
    if len(clips) < 2:
        raise InputError(
            "the footage makes one clip, but hardening needs one to choose on and one to test on"
        )
    seams = [at for at in range(1, len(clips)) if clips[at].recording is not clips[at - 1].recording]
    even = [at for at in seams if min(at, len(clips) - at) >= SMALLEST_SHARE * len(clips)]
    middle = min(even, key=lambda at: abs(2 * at - len(clips)), default=len(clips) // 2)
    return replace(footage, clips=clips[:middle]), replace(footage, clips=clips[middle:])


def long_runs(footage: Footage, attacked: Sequence[Clip]) -> list[list[Clip]]:
    """Unbroken runs of clips, around those that are attacked."""
    runs: list[list[Clip]] = []
    for clip in footage.clips:
        last = runs[-1][-1] if runs else None
        follows = last and last.recording is clip.recording and last.numbers.stop == clip.numbers.start
        if not follows or len(runs[-1]) >= max(2, LONG_RUN // len(clip.numbers)):
            runs.append([])
        runs[-1].append(clip)
    if len(attacked) == len(footage.clips):
        return runs
    peopled = [run for run in runs if any(clip in attacked for clip in run)]
    return sorted(peopled, key=len, reverse=True)[:MOST_RUNS]
