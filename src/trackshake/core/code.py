"""Hashes of code, so that a stored result is never reused after what made it has changed."""

import ast
import hashlib
import inspect
import sys
import uuid
from collections.abc import Iterator
from functools import cache
from importlib.util import resolve_name
from pathlib import Path
from types import ModuleType

from trackshake.core.choices import Choice, import_object
from trackshake.core.files import sha256

_PACKAGE = Path(__file__).resolve().parents[1]


@cache
def package_hash(*packages: str) -> str:
    """Of these subpackages of trackshake."""
    return _hash_of([path for name in packages for path in sorted((_PACKAGE / name).rglob("*.py"))])


def source_hash(*things: object) -> str:
    """Of the files that define these objects, and of the user's own modules which those draw on."""
    files: dict[Path, None] = {}
    waiting = [inspect.getmodule(thing) or inspect.getmodule(type(thing)) for thing in things]
    while waiting:
        module = waiting.pop(0)
        if module and (path := _file_of(module)) and path not in files:
            files[path] = None
            waiting += _own_imports(module) if _is_users(path) else []
    return _hash_of(list(files))


def identity_of(choice: object) -> str:
    """Of a tracker or defence as a user chose it, with its source and any file that a setting names.

    An object can hold any state, so it is never taken for one of an earlier run.
    """
    if not isinstance(choice, str):
        return uuid.uuid4().hex
    parsed = Choice.parse(choice)
    named = [Path(value).expanduser() for value in parsed.settings.values() if len(value) < 256]
    source = ""
    if parsed.is_import_path:
        # An instance or a partial is set up in the named module, but defined in another.
        source = source_hash(import_object(parsed.name), sys.modules[parsed.name.partition(":")[0]])
    return f"{choice} {source} {_hash_of([path for path in named if path.is_file()])}"


def _own_imports(module: ModuleType) -> Iterator[ModuleType]:
    for origin in [*map(inspect.getmodule, list(vars(module).values())), *_imported_from(module)]:
        if origin and (path := _file_of(origin)) and _is_users(path):
            yield origin


def _imported_from(module: ModuleType) -> Iterator[ModuleType | None]:
    """A constant does not know the module that it came from, but the import statement does."""
    if (path := _file_of(module)) and path.suffix == ".py":
        for statement in ast.parse(path.read_bytes()).body:
            if isinstance(statement, ast.ImportFrom):
                name = "." * statement.level + (statement.module or "")
                yield sys.modules.get(resolve_name(name, module.__package__))


def _file_of(module: ModuleType) -> Path | None:
    name = vars(module).get("__file__")
    return Path(name).resolve() if name and Path(name).is_file() else None


def _is_users(path: Path) -> bool:
    homes = (_PACKAGE, Path(sys.prefix).resolve(), Path(sys.base_prefix).resolve())
    return "site-packages" not in path.parts and not any(path.is_relative_to(home) for home in homes)


def _hash_of(paths: list[Path]) -> str:
    return hashlib.sha256("".join(map(sha256, paths)).encode()).hexdigest()
