"""A study's rows as its tables show them: pooled over seeds, and each beside the row it is compared with."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from statistics import fmean, stdev

from trackshake.core.choices import Choice
from trackshake.defences.registry import UNDEFENDED
from trackshake.experiments.intervals import loss_interval
from trackshake.experiments.results import CLEAN, ClipRecord
from trackshake.experiments.studies.design import FACTORS, Published
from trackshake.experiments.studies.records import StudyRecord, StudyRow

# What the paper's figures assume where their `where` is silent.
_PAPER_DEFAULTS = {"defence": [UNDEFENDED], "eps": 4}


@dataclass(eq=False)
class Entry:
    """Rows that differ only in their seed, over all their clips or over those of one sequence."""

    factors: dict[str, str]
    rows: dict[int, StudyRow]  # by seed
    clips: list[ClipRecord]  # of the data set
    sequence: str | None = None
    paper: Published | None = None
    base: Entry | None = field(default=None, repr=False)

    @property
    def first(self) -> StudyRow:
        return next(iter(self.rows.values()))

    @property
    def is_clean(self) -> bool:
        return self.factors["attack"] == CLEAN

    @cached_property
    def places(self) -> list[int]:
        """Of its clips, in a row's list."""
        return [place for place, clip in enumerate(self.clips) if self.sequence in (None, clip.sequence)]

    def by_seed(self, metric: str) -> dict[int, float]:
        scores = {
            seed: row.by_sequence[self.sequence] if self.sequence else row for seed, row in self.rows.items()
        }
        values = {seed: getattr(score, metric, None) for seed, score in scores.items()}
        return {seed: value for seed, value in values.items() if value is not None}

    def mean(self, metric: str) -> float | None:
        return fmean(values.values()) if (values := self.by_seed(metric)) else None

    @property
    def idf1(self) -> float:
        return fmean(self.by_seed("idf1").values())

    @property
    def spread(self) -> float | None:
        """The standard deviation of IDF1 over the seeds."""
        return stdev(self.by_seed("idf1").values()) if len(self.rows) > 1 else None

    @cached_property
    def outcomes(self) -> list[str]:
        return [
            each for row in self.rows.values() for place in self.places for each in row.clips[place].outcomes
        ]

    @property
    def shared_seeds(self) -> list[int]:
        return [seed for seed in self.rows if self.base and seed in self.base.rows]

    @cached_property
    def loss(self) -> float | None:
        """The IDF1 points by which it falls short of its base."""
        if not self.base or not self.shared_seeds:
            return None
        base, own = self.base.by_seed("idf1"), self.by_seed("idf1")
        return fmean(base[seed] - own[seed] for seed in self.shared_seeds)

    @cached_property
    def interval(self) -> tuple[float, float] | None:
        if not self.base:
            return None
        drawn = [(seed, place) for seed in self.shared_seeds for place in self.places]
        base, own = ([entry.rows[seed].clips[place] for seed, place in drawn] for entry in (self.base, self))
        return loss_interval([self.clips[place] for _, place in drawn], base, own)

    @property
    def paper_loss(self) -> float | None:
        base, own = (entry.paper.idf1 if entry and entry.paper else None for entry in (self.base, self))
        return None if base is None or own is None else base - own


def entries_of(study: StudyRecord, rows: Sequence[StudyRow], by_sequence: bool = False) -> list[Entry]:
    """By data set, with the paper's settings of the trackers after their own."""
    clips = {dataset.name: dataset.clips for dataset in study.datasets}
    found: dict[tuple[str | None, ...], Entry] = {}
    for row in sorted(rows, key=lambda row: (list(clips).index(row.data), row.is_paper_setting)):
        factors = {name: str(getattr(row, name)) for name in FACTORS}
        for sequence in [*row.by_sequence] if by_sequence else [None]:
            entry = found.setdefault(
                (sequence, *factors.values()), Entry(factors, {}, clips[row.data], sequence)
            )
            entry.rows[row.seed] = row
    for entry in found.values():
        base = found.get((entry.sequence, *_base_of(entry.factors, study.presentation.against).values()))
        entry.base = None if base is entry else base
        if not by_sequence:
            entry.paper = next(
                (each for each in study.presentation.paper if _picks(each, entry.factors)), None
            )
    return sorted(
        found.values(), key=lambda entry: (list(clips).index(entry.first.data), entry.sequence or "")
    )


def grouped[Item, Key](items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups: dict[Key, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def _base_of(factors: dict[str, str], against: Mapping[str, str | int]) -> dict[str, str]:
    changed = {name: str(value) for name, value in against.items()}
    if "embedder" in changed and factors["surrogate"] == factors["embedder"]:
        changed.setdefault("surrogate", changed["embedder"])
    return factors | changed


def _picks(figures: Published, factors: dict[str, str]) -> bool:
    """A model's name picks it whatever its weights and settings."""
    for name, wanted in (_PAPER_DEFAULTS | figures.where).items():
        known = {factors[name]}
        if name in ("detector", "embedder", "surrogate"):
            known.add(Choice.parse(factors[name]).name)
        if known.isdisjoint(wanted if isinstance(wanted, list) else [str(wanted)]):
            return False
    return True
