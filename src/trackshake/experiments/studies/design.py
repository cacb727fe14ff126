"""What a study file holds, and how options override it."""

import re
import tomllib
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from trackshake.core.choices import look_up
from trackshake.core.errors import InputError
from trackshake.core.settings import Settings
from trackshake.experiments.settings import AuditSettings
from trackshake.sources.text import read_text

PAPER = "paper"
STUDIES = ("attacks", "detectors", "budget", "step2", "convergence", "gate", "false-alarms", "transfer")
# What tells the rows of a study apart, besides the seed.
FACTORS = ("data", "detector", "embedder", "surrogate", "solver", "eps", "tracker", "defence", "attack")
MOST_VALUES = 1000

_BRACES = re.compile(r"\{([^{}]*,[^{}]*)\}")


def expanded(text: str) -> list[str]:
    """As in a shell: `gate={1,off}` is `gate=1` and `gate=off`."""
    texts = [""]
    for index, part in enumerate(_BRACES.split(text)):
        endings = [word.strip() for word in part.split(",")] if index % 2 else [part]
        if len(texts) * len(endings) > MOST_VALUES:
            raise ValueError(f"it stands for more than {MOST_VALUES} values")
        texts = [start + ending for start in texts for ending in endings]
    return texts


def _listed(given: Any) -> list[Any]:
    values = given if isinstance(given, list | tuple) else [given]
    return [each for value in values for each in (expanded(value) if isinstance(value, str) else [value])]


def _named(values: list[Any]) -> list[Any]:
    for value in values:
        if isinstance(value, int | float | list | dict):
            raise ValueError(f"{value} is no name: write it in quotes, as on the command line")
    return values


_SEVERAL = BeforeValidator(_listed), Field(min_length=1, max_length=MOST_VALUES)
Texts = Annotated[list[str], *_SEVERAL]
Numbers = Annotated[list[int], *_SEVERAL]
Parts = Annotated[list[Any], *_SEVERAL, AfterValidator(_named)]  # names, or objects from Python


class Grid(Settings):
    """Every combination of these lists is run."""

    trackers: Parts | None = None
    tracker_settings: Texts | None = None  # each is added to each tracker
    attacks: Texts = ["banktweak"]  # noqa: RUF012
    defences: Parts | None = None
    detectors: Parts | None = None
    embedders: Parts | None = None
    surrogates: Parts | None = None  # "embedders" stands for each of those
    eps: Numbers = [4]  # noqa: RUF012
    solver: Texts = ["fast"]  # noqa: RUF012
    seeds: Numbers = [0]  # noqa: RUF012


class Published(Settings):
    """Figures to be shown beside the rows that `where` picks."""

    where: dict[str, Texts | int]
    idf1: float | None = None
    idsw: int | None = None
    rho_det: float | None = None
    rho_id: float | None = None


class Presentation(Settings):
    title: str = ""
    question: str = ""
    notes: list[str] = []  # noqa: RUF012
    figure: Literal["bars", "lines", "convergence", "transfer"] = "bars"
    along: str = Field("eps", pattern=r"^(eps|(tracker|attack|defence|detector)\.\w+)$")  # of the lines
    # Each row is compared with the one that has these values and is otherwise alike.
    against: dict[str, str | int] = {"attack": "none"}  # noqa: RUF012
    paper: list[Published] = []  # noqa: RUF012

    @model_validator(mode="after")
    def _check_factors(self) -> Self:
        for name in [name for figures in self.paper for name in figures.where]:
            if name not in FACTORS:
                raise ValueError(f"rows have no {name!r}. They differ in: {', '.join(FACTORS)}")
        if not self.against or not self.against.keys() <= set(FACTORS[1:]):
            raise ValueError(f"a row can be compared against another {', '.join(FACTORS[1:])}")
        return self


class Design(Grid, Presentation):
    datasets: Texts | None = None
    split: Literal["val", "train", "all"] = "val"
    frames: tuple[int, int] | None = None
    clips: Any = None
    clip_length: int = 30
    window: tuple[int, int] = (15, 19)
    detections: Path | None = None
    classes: Texts | None = None
    grid: list[Grid] = []  # noqa: RUF012
    varies: list[str] = []  # noqa: RUF012

    @property
    def grids(self) -> list[Grid]:
        """Each `[[grid]]`, with the top of the file for what it leaves out."""
        top = {name: getattr(self, name) for name in Grid.model_fields}
        return [
            Grid.model_construct(**top | {name: getattr(grid, name) for name in grid.model_fields_set})
            for grid in self.grid or [Grid()]
        ]

    @property
    def presentation(self) -> Presentation:
        return Presentation(**{name: getattr(self, name) for name in Presentation.model_fields})

    def settings(self, **attack: Any) -> AuditSettings:
        split = None if self.frames or self.split == "all" else self.split
        footage = {name: getattr(self, name) for name in ("frames", "clips", "clip_length", "window")}
        return AuditSettings.read("study", footage | {"split": split} | attack)


def open_designs(choice: str | Path, options: Mapping[str, Any]) -> dict[str, Design]:
    """By name: one shipped study, all of them, or a user's file. `options` win over what the files say."""
    if isinstance(choice, Path) or choice.lower().endswith(".toml"):
        return {Path(choice).stem: _design(str(choice), read_text(Path(choice)), options)}
    names = look_up("study", choice, {name: (name,) for name in STUDIES} | {PAPER: STUDIES})
    folder = files(__package__) / "files"
    return {
        name: _design(
            name, (folder / f"{name}.toml").read_text("utf-8"), options, keeps_subject=len(names) > 1
        )
        for name in names
    }


def _design(owner: str, text: str, options: Mapping[str, Any], keeps_subject: bool = False) -> Design:
    try:
        values = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{owner} is not valid TOML: {error}") from None
    for grid in values["grid"] if isinstance(values.get("grid"), list) else []:
        Grid.read(f"{owner}, [[grid]]", grid)
    written = Design.read(owner, values)
    varies = written.varies if keeps_subject else []
    given = {name: value for name, value in options.items() if name not in varies}
    if "detectors" in varies:
        given.pop("detections", None)
    # A detector and stored detections take each other's place, as do a range of frames and a split.
    rivals = {"detections": "detectors", "detectors": "detections", "split": "frames"}
    replaced = {*given, *(rivals[name] for name in given if name in rivals)}
    for table in (values, *values.get("grid", [])):
        for name in replaced & table.keys():
            del table[name]
    return Design.read(owner, values | given)
