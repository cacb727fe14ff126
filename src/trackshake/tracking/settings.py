"""What a user may change in a preset."""

from dataclasses import replace
from math import inf
from typing import Annotated, Any, Literal

from pydantic import Field

from trackshake.core.errors import InputError
from trackshake.core.settings import Settings
from trackshake.tracking.rules import Bank, Cost, Intake, Pool, Preset, Stage

GALLERY = Bank(budget=100)
AVERAGE = Bank(budget=1, momentum=0.9)

# The costs that read each setting of a stage.
_READ_BY = {
    "gate": (Cost.APPEARANCE, Cost.VETOED_OVERLAP),
    "motion_weight": (Cost.APPEARANCE, Cost.VETOED_OVERLAP),
    "appearance": (Cost.APPEARANCE, Cost.VETOED_OVERLAP, Cost.LESSER),
}


class TrackerSettings(Settings):
    """A setting that is left out keeps the preset's value."""

    score: float | None = None
    low_score: float | None = None
    birth_score: float | None = None
    overlap: float | None = Field(None, gt=0, lt=1)
    appearance: float | None = Field(None, gt=0, le=2)
    gate: Annotated[float, Field(gt=0)] | Literal["off"] | None = None
    motion_weight: float | None = Field(None, ge=0, lt=1)
    bank: Literal["gallery", "ema"] | None = None
    budget: int | None = Field(None, ge=1, le=1000)
    momentum: float | None = Field(None, gt=0, le=1)
    min_hits: int | None = Field(None, ge=1, le=1000)
    max_age: int | None = Field(None, ge=1, le=100_000)
    camera: Literal["off", "ecc", "flow"] | None = None
    first_stage: Literal["overlap", "appearance"] | None = None

    def applied_to(self, preset: Preset, label: str) -> Preset:
        """The changed preset. A setting that it would not read is refused."""
        read = {"first_stage"} if preset.life.byte_rules and not preset.bank.budget else set()
        if read and self.first_stage == "appearance":
            preset = _led_by_appearance(preset)
        changed = replace(
            preset,
            intake=self._intake(preset.intake),
            stages=self._stages(preset.stages),
            bank=self._bank(preset.bank),
            life=replace(preset.life, **self._given("min_hits", "max_age")),
            camera=None if self.camera == "off" else self.camera or preset.camera,
        )
        read |= _settings_read(preset, changed.bank)
        known = [name for name in type(self).model_fields if name in read]
        for name in self._given(*type(self).model_fields):
            if name not in known:
                raise InputError(f"{label}: {name} has no effect here. Its settings: {', '.join(known)}")
        score, low_score = changed.intake.score, changed.intake.low_score
        if score <= low_score < inf:
            raise InputError(f"{label}: low_score ({low_score}) must be under score ({score})")
        return changed

    def _given(self, *names: str) -> dict[str, Any]:
        return {name: getattr(self, name) for name in names if getattr(self, name) is not None}

    def _intake(self, intake: Intake) -> Intake:
        if self.birth_score is not None:
            intake = replace(intake, birth_margin=0)
        return replace(intake, **self._given("score", "low_score", "birth_score"))

    def _stages(self, stages: tuple[Stage, ...]) -> tuple[Stage, ...]:
        given = self._given(*_READ_BY)
        if self.gate == "off":
            given["gate"] = inf
        first_by_overlap = next(stage for stage in stages if stage.cost != Cost.APPEARANCE)
        return tuple(
            replace(
                stage,
                **{name: value for name, value in given.items() if stage.cost in _READ_BY[name]},
                **(self._given("overlap") if stage is first_by_overlap else {}),
            )
            for stage in stages
        )

    def _bank(self, bank: Bank) -> Bank:
        if self.bank == "gallery" and bank.momentum:
            bank = replace(GALLERY, euclidean=bank.euclidean)
        if self.bank == "ema" and not bank.momentum:
            bank = replace(AVERAGE, euclidean=bank.euclidean)
        return replace(bank, **self._given("momentum" if bank.momentum else "budget"))


def _led_by_appearance(preset: Preset) -> Preset:
    """StrongSORT's first stage goes in front. As there, a lost track can then return by appearance only."""
    first = Stage("appearance", Pool.CONFIRMED, Cost.APPEARANCE, appearance=0.45, gate=1, motion_weight=0.02)
    high, *later = preset.stages
    return replace(preset, stages=(first, replace(high, tracks=Pool.ACTIVE), *later), bank=AVERAGE)


def _settings_read(preset: Preset, bank: Bank) -> set[str]:
    read = {"score", "birth_score", "overlap", "min_hits", "max_age", "camera"}
    read |= {name for name, costs in _READ_BY.items() if any(stage.cost in costs for stage in preset.stages)}
    if preset.intake.low_score < inf:
        read.add("low_score")
    if preset.bank.budget:
        read |= {"bank", "momentum" if bank.momentum else "budget"}
    return read
