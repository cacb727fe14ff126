"""The settings of an audit that are not models, trackers or attacks."""

from typing import Literal, Self

from pydantic import Field, PositiveInt, model_validator

from trackshake.core.settings import Settings

# An exchange counts if it still holds this many frames after the window.
CHECK_DELAY = 6


class AuditSettings(Settings):
    frames: tuple[int, int] | None = None
    split: Literal["train", "val"] | None = None
    eps: int = Field(4, ge=0, le=255)
    solver: Literal["fast", "paper"] = "fast"
    clips: PositiveInt | Literal["all"] | None = None
    clip_length: int = Field(30, ge=3, le=1000)
    window: tuple[int, int] = (15, 19)
    seed: int = Field(0, ge=0, lt=2**32)

    @model_validator(mode="after")
    def _check_window(self) -> Self:
        first, last = self.window
        if not 2 <= first <= last < self.clip_length:
            raise ValueError(
                f"the window {first}-{last} must lie within frames 2-{self.clip_length - 1} of a clip of "
                f"{self.clip_length}, so that there are clean frames before and after it"
            )
        return self

    @property
    def attacked(self) -> range:
        """The window, as positions in a clip from 0."""
        return range(self.window[0] - 1, self.window[1])

    @property
    def before(self) -> int:
        """The position of the last clean frame before the window."""
        return self.attacked.start - 1

    @property
    def check(self) -> int:
        """The position at which ids are compared with those from `before`."""
        return min(self.attacked[-1] + CHECK_DELAY, self.clip_length - 1)
