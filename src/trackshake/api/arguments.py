"""The loose forms in which public functions take their arguments."""

import os
from collections.abc import Iterator, Mapping, Sequence, Set
from os import PathLike
from pathlib import Path
from typing import Any

type AnyPath = str | PathLike[str]


def optional_path(path: AnyPath | None) -> Path | None:
    return None if path is None else Path(path)


def as_texts(options: Mapping[str, Any]) -> dict[str, list[str]]:
    """Those that were given, as they could be typed. An object is known by its class."""
    return {
        name: [
            os.fsencode(value).decode(errors="replace")
            if isinstance(value, str | PathLike)
            else getattr(value, "__name__", type(value).__name__)
            for value in values
        ]
        for name, given in options.items()
        if (values := several(given))
    }


def several(one_or_more: Any) -> tuple[Any, ...]:
    """One value stands for a list of one, and None for an empty one."""
    if isinstance(one_or_more, Sequence | Set | Iterator) and not isinstance(one_or_more, str):
        return tuple(one_or_more)
    return () if one_or_more is None else (one_or_more,)
