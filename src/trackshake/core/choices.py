"""Parts as users name them: `name`, `name:setting=value,...` or `module:name`."""

import difflib
import importlib
import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any, Self

from trackshake.core.errors import InputError, UnavailableError

_IMPORT_PATH = re.compile(r"(\w[\w.]*:[\w.]+)(?::(.*))?")
# A comma starts a new setting only before `name=`, so that file names may hold commas.
_SETTING_BREAK = re.compile(r",(?=\s*[\w-]+\s*=)")


@dataclass(frozen=True)
class Choice:
    """A name and its settings, still as text."""

    name: str
    settings: dict[str, str]

    @classmethod
    def parse(cls, text: str) -> Self:
        if import_path := _IMPORT_PATH.fullmatch(text.strip()):
            name, listed = import_path[1], import_path[2] or ""
        else:
            name, _, listed = text.partition(":")
        settings: dict[str, str] = {}
        for item in filter(str.strip, _SETTING_BREAK.split(listed)):
            key, equals, value = item.partition("=")
            key = key.strip().lower().replace("-", "_")
            if not equals:
                raise InputError(f"{text}: write each setting as name=value, not {item!r}")
            if key in settings:
                raise InputError(f"{text}: the setting {key} is given twice")
            settings[key] = value.strip()
        return cls(name.strip(), settings)

    @property
    def is_import_path(self) -> bool:
        return ":" in self.name


def look_up[Entry](kind: str, name: str, registry: Mapping[str, Entry]) -> Entry:
    """The registry's entry, or a message that lists the names there are."""
    if name.lower() in registry:
        return registry[name.lower()]
    closest = difflib.get_close_matches(name.lower(), registry, n=1)
    hint = f" Did you mean {closest[0]}?" if closest else ""
    raise InputError(f"unknown {kind} {name!r}.{hint} Choose from: {', '.join(registry)}")


def import_object(import_path: str) -> Any:
    """The object behind `module:name`. The module may lie in the current folder."""
    module_name, _, attributes = import_path.partition(":")
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        found: Any = importlib.import_module(module_name)
        for attribute in attributes.split("."):
            found = getattr(found, attribute)
    except (ImportError, AttributeError, SyntaxError) as error:
        raise InputError(f"cannot load {import_path}: {error}") from error
    return found


# These two lag behind Python's releases.
INSTALL_HINTS = {"boxmot": " --ignore-requires-python", "ray": ", on Python 3.14"}


def import_extra(module: str, extra: str) -> ModuleType:
    """An optional dependency, or a message that says how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        install = f"pip install '.[{extra}]'{INSTALL_HINTS.get(extra, '')}"
        raise UnavailableError(
            f"cannot import {module} ({error}). Install it from the checkout: {install}"
        ) from error
