"""Short names for a study's rows: only what tells them apart."""

import re
from collections.abc import Collection, Sequence

from trackshake.core.choices import Choice
from trackshake.defences.registry import UNDEFENDED
from trackshake.experiments.results import CLEAN
from trackshake.experiments.studies.design import FACTORS
from trackshake.report.studies.entries import Entry

_WEIGHTS_FOLDER = re.compile(r"(?<=weights=)[^=]*[/\\]")
_WORDS = {"eps": "eps {}", "solver": "{} solver", "surrogate": "made for {}", "defence": "behind {}"}


class Namer:
    def __init__(self, entries: Sequence[Entry]) -> None:
        values = {name: dict.fromkeys(entry.factors[name] for entry in entries) for name in FACTORS}
        if all(entry.factors["surrogate"] == entry.factors["embedder"] for entry in entries):
            del values["surrogate"]
        self.varied = [name for name, seen in values.items() if len(seen) > 1]
        self.fixed = {name: next(iter(seen)) for name, seen in values.items() if len(seen) == 1}
        if self.fixed.get("defence") == UNDEFENDED:
            del self.fixed["defence"]
        self._values = {value for seen in values.values() for value in seen}

    def short(self, value: str) -> str:
        """Weights go by the name of their file, unless another's is the same."""
        if "weights=" not in value:
            return value
        shorter = _WEIGHTS_FOLDER.sub("", value)
        return (
            shorter
            if sum(_WEIGHTS_FOLDER.sub("", other) == shorter for other in self._values) <= 1
            else value
        )

    def subject(self, factors: dict[str, str]) -> str:
        """The data set and the tracker, which a figure gives a panel."""
        return ": ".join(self.short(factors[name]) for name in ("data", "tracker"))

    def variant(self, factors: dict[str, str], without: Collection[str] = ()) -> str:
        """The attack, and whatever else varies within a panel."""
        told = {"data", "tracker", "attack", *without}
        if factors["defence"] == UNDEFENDED:
            told.add("defence")
        others = [
            _WORDS.get(name, "{}").format(self.short(factors[name]))
            for name in self.varied
            if name not in told
        ]
        return ", ".join(["clean" if factors["attack"] == CLEAN else factors["attack"], *others])


def split_off(factors: dict[str, str], along: str) -> tuple[dict[str, str], str | None]:
    """The factors without the setting `along`, such as tracker.gate, and its value if they have it."""
    factor, _, setting = along.partition(".")
    if not setting:
        return factors | {factor: ""}, factors[factor]
    choice = Choice.parse(factors[factor])
    rest = ",".join(f"{key}={value}" for key, value in choice.settings.items() if key != setting)
    return factors | {factor: f"{choice.name}:{rest}" if rest else choice.name}, choice.settings.get(setting)
