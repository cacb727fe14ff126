"""Settings for code that is not ours: typed by the user or read from a file, checked against its defaults."""

import inspect
import json
import math
from annotationlib import Format
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from trackshake.core.errors import InputError

WORDS = {"true": True, "on": True, "false": False, "off": False, "none": None, "null": None}
MAX_CONFIG_BYTES = 100_000


def defaults_of(function: Callable[..., Any]) -> dict[str, Any]:
    """The default of each argument that can be given by name."""
    signature = inspect.signature(function, annotation_format=Format.FORWARDREF)
    return {
        name: parameter.default
        for name, parameter in signature.parameters.items()
        if parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)
    }


def plain_defaults_of(function: Callable[..., Any]) -> dict[str, Any]:
    """The same, without the arguments that may want an object."""
    return {name: default for name, default in defaults_of(function).items() if _kind(default)}


def with_config(
    label: str, settings: Mapping[str, str], kind_key: str = "", kind: str = ""
) -> dict[str, Any]:
    """The settings laid over the file that `config` names, whose `kind_key` must agree with `kind`."""
    typed = dict(settings)
    if "config" not in typed:
        return typed
    path = Path(typed.pop("config")).expanduser()
    stored = _read_config(path)
    if (declared := stored.pop(kind_key, kind)) != kind:
        raise InputError(f"{label}: {path} has {kind_key}: {declared}, not {kind}")
    return stored | typed


def typed_options(label: str, options: Mapping[str, Any], defaults: Mapping[str, Any]) -> dict[str, Any]:
    """Each option as a value of the same kind as its default."""
    spelling = {name.lower(): name for name in defaults}
    typed = {}
    for key, given in options.items():
        if (name := spelling.get(key)) is None:
            raise InputError(f"{label} has no setting {key!r}. Its settings: {', '.join(defaults) or 'none'}")
        default = defaults[name]
        value = _value_of(given) if isinstance(given, str) and not isinstance(default, str) else given
        if (kind := _kind(default)) and kind != _kind(value) and not (kind == "text" and value is None):
            raise InputError(f"{label}: {name}={given}: input should be {kind}")
        typed[name] = value
    return typed


def _kind(value: Any) -> str | None:
    if isinstance(value, bool):
        return "true or false"
    if isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)):
        return "a number"
    return "text" if isinstance(value, str) else None


def _value_of(text: str) -> Any:
    if text.lower() in WORDS:
        return WORDS[text.lower()]
    for read in (int, float, json.loads):
        try:
            return read(text)
        except ValueError:
            continue
    return text


def _read_config(path: Path) -> dict[str, Any]:
    import yaml  # most runs have no config

    try:
        with path.open("rb") as file:
            content = file.read(MAX_CONFIG_BYTES + 1)
        if len(content) > MAX_CONFIG_BYTES:
            raise InputError(f"{path} is over {MAX_CONFIG_BYTES:,} bytes, too large for a tracker's config")
        config = yaml.safe_load(content)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{path}{line}: {error.problem}") from error
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{path} is not a YAML or JSON file of settings") from error
    if not isinstance(config, dict) or any(isinstance(value, dict | list) for value in config.values()):
        raise InputError(f"{path} must hold `name: value` pairs, with no nesting")
    return config
