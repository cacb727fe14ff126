"""Which result file belongs to which ground truth."""

from dataclasses import dataclass
from pathlib import Path

from trackshake.core.errors import InputError
from trackshake.sources.layout import find_sequences, sequence_around, without_copies


@dataclass(frozen=True)
class ScoredFiles:
    name: str
    truth: Path
    result: Path
    length: int | None  # of the sequence, where seqinfo.ini or the frames tell


def pair_files(truth: Path, result: Path) -> list[ScoredFiles]:
    """Pair a file, a sequence or a folder of sequences with a result file or a folder of them."""
    for path in (truth, result):
        if not path.exists():
            raise InputError(f"{path}: no such file or folder")
    if not truth.is_dir():
        sequence = sequence_around(truth)
        name, length = (sequence.name, sequence.known_length()) if sequence else (truth.stem, None)
        return [ScoredFiles(name, truth, _result_file(result, name), length)]
    candidates = {
        folder.path: ScoredFiles(
            folder.name, folder.ground_truth, _result_file(result, folder.name), folder.known_length()
        )
        for folder in find_sequences(truth)
        if folder.ground_truth is not None
    }
    if not candidates:
        raise InputError(f"{truth} holds no sequence with a gt/gt.txt")
    if len(without_copies(candidates)) > 1 and not result.is_dir():
        candidates = {path: files for path, files in candidates.items() if files.name == result.stem}
        if not candidates:
            raise InputError(f"{result} is named after none of the sequences in {truth}")
    # Of MOT17's copies, one that has results is scored.
    paired = [
        candidates[path] for path in without_copies(candidates, lambda path: candidates[path].result.exists())
    ]
    _check_one_result_each(paired)
    return paired


def _result_file(result: Path, name: str) -> Path:
    return result / f"{name}.txt" if result.is_dir() else result


def _check_one_result_each(paired: list[ScoredFiles]) -> None:
    seen: dict[Path, ScoredFiles] = {}
    for files in paired:
        if not files.result.exists():
            raise InputError(f"{files.result} is missing: every sequence with ground truth needs results")
        if (other := seen.setdefault(files.result, files)) is not files:
            raise InputError(
                f"{files.result} could belong to {other.truth} or {files.truth}; score them apart"
            )
