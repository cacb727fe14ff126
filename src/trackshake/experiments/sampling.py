"""Choosing the clips of a long recording without decoding all of it."""

import numpy as np

from trackshake.core.protocols import Progress
from trackshake.experiments.footage import Clip, Footage
from trackshake.experiments.optics import Optics
from trackshake.experiments.settings import AuditSettings
from trackshake.models.pixels import as_frame, as_levels

UNLABELLED_SAMPLE = 20
# Bounds the search in a recording that is empty nearly all the time.
PROBES_PER_CLIP = 30


def choose_clips(footage: Footage, settings: AuditSettings, optics: Optics, progress: Progress) -> list[Clip]:
    """All clips, or a seeded sample of those whose first attacked frame shows at least two objects."""
    wanted = settings.clips or ("all" if footage.is_labelled else UNLABELLED_SAMPLE)
    if wanted == "all" or wanted >= len(footage.clips):
        return footage.clips
    order = np.random.default_rng(settings.seed).permutation(len(footage.clips))[: wanted * PROBES_PER_CLIP]
    chosen: list[int] = []
    for probes, index in enumerate(order, 1):
        if _head_count(footage.clips[index], settings, optics) >= 2:
            chosen.append(index)
        progress("Finding clips with people", max(len(chosen) / wanted, probes / len(order)), 1)
        if len(chosen) == wanted:
            break
    # With nobody anywhere, one clip is enough for the verdict to say so.
    return [footage.clips[index] for index in sorted(chosen) or order[:1]]


def _head_count(clip: Clip, settings: AuditSettings, optics: Optics) -> int:
    number, perception = clip.numbers[settings.attacked.start], optics.perception(clip)
    [image] = clip.recording.frames([number])
    found = perception.detect(as_frame(as_levels(image, optics.device)), number)
    return int((found.score >= perception.confident_score).sum())
