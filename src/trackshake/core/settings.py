"""Validated settings of trackers, attacks and models."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from trackshake.core.errors import InputError


class Settings(BaseModel):
    """An immutable set of named values, filled from a user's text or Python values."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @classmethod
    def read(cls, owner: str, values: Mapping[str, Any]) -> Self:
        """Validate `values`, or raise one message that starts with `owner`."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            fault = error.errors()[0]
            cause = fault["msg"].removeprefix("Value error, ")
            if not fault["loc"]:
                raise InputError(f"{owner}: {cause}") from None
            name = fault["loc"][0]
            if fault["type"] == "extra_forbidden":
                known = ", ".join(cls.model_fields) or "none"
                raise InputError(f"{owner} has no setting {name!r}. Its settings: {known}") from None
            raise InputError(f"{owner}: {name}={fault['input']}: {cause[0].lower()}{cause[1:]}") from None
