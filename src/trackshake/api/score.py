"""Scoring result files against ground truth."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from trackshake.api.arguments import AnyPath
from trackshake.core.arrays import BoxTable
from trackshake.core.errors import InputError
from trackshake.scoring.metrics import Counts, Metrics, count_sequence, is_mot20
from trackshake.sources.boxes import read_ground_truth, read_results
from trackshake.sources.clips import frame_range
from trackshake.sources.pairing import ScoredFiles, pair_files


@dataclass(frozen=True)
class ScoreResult(Metrics):
    """The metrics of all sequences combined, and those of each."""

    sequences: dict[str, Metrics]

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)


def score(
    gt: AnyPath,
    result: AnyPath,
    *,
    frames: tuple[int, int] | None = None,
    split: str | None = None,
) -> ScoreResult:
    """HOTA, CLEAR and Identity metrics under TrackEval's rules.

    `gt` is a MOT text file, a sequence or a folder of sequences. `result` is a file, or a folder of files
    named after the sequences. `frames` (first, last) or `split` ("train", "val") score part of each.
    """
    counts = {files.name: _count(files, frames, split) for files in pair_files(Path(gt), Path(result))}
    sequences = {name: counted.metrics() for name, counted in counts.items()}
    return ScoreResult(**asdict(sum(counts.values(), Counts()).metrics()), sequences=sequences)


def _count(files: ScoredFiles, frames: tuple[int, int] | None, split: str | None) -> Counts:
    truth, result = read_ground_truth(files.truth), read_results(files.result)
    if not len(truth):  # a failed export would score as a tracker that found nothing
        raise InputError(f"{files.truth} labels nothing")
    for path, table in ((files.truth, truth), (files.result, result)):
        if files.length is not None and _last_frame(table) > files.length:
            raise InputError(
                f"{path}: frame {_last_frame(table)} is past the sequence's last, {files.length}"
            )
    try:
        if frames is not None or split is not None:
            # Labels can end before the footage does, so without a stated length any range may be asked for.
            length = files.length or (frames[1] if frames else _last_frame(truth))
            first, last = frame_range(length, frames, split)
            truth, result = truth.between(first, last), _result_between(result, first, last)
        return count_sequence(truth, result, mot20=is_mot20(files.name))
    except InputError as error:
        raise InputError(f"{files.result}: {error}") from None


def _result_between(result: BoxTable, first: int, last: int) -> BoxTable:
    chosen = result.between(first, last)
    if len(result) and not len(chosen):
        raise InputError(
            f"its frames are {result.frame[0]}-{result.frame[-1]}, none of them in {first}-{last}; "
            "results must keep the frame numbers of the ground truth"
        )
    return chosen


def _last_frame(table: BoxTable) -> int:
    return int(table.frame.max(initial=0))
