"""How functions are compiled and cached."""

import hashlib
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

from numba import njit
from numba.core import event
from numba.extending import register_jitable

_FOLDER = Path(__file__).parent
_SOURCES = [*sorted(_FOLDER.glob("*.py")), _FOLDER.parent / "rules.py"]
_DIGEST = hashlib.sha256(b"".join(source.read_bytes() for source in _SOURCES)).hexdigest()[:12]
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}


class _Notice(event.Listener):
    """Explains the wait, once. Numba tells it of each function that the cache does not hold."""

    is_given = False

    def on_start(self, compiling: Any) -> None:
        if not self.is_given and compiling.data["dispatcher"].py_func.__qualname__.endswith(_DIGEST):
            self.is_given = True
            logging.getLogger(__name__).info(
                "Compiling the tracker engine. This takes some seconds, and later runs reuse the result."
            )

    def on_end(self, compiling: Any) -> None:
        """Numba demands this method."""


event.register("numba:compile", _Notice())


def entry[Function: Callable[..., Any]](function: Function) -> Function:
    """A kernel that Python calls. Its machine code, with that of all it calls, is cached on disk."""
    # Numba notices edits to the function's own file only, but it names the cache after the function.
    function.__qualname__ += f"_{_DIGEST}"
    return njit(cache=True, nogil=True, **_OPTIONS)(function)


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """A function that only kernels call."""
    return register_jitable(**_OPTIONS)(function)


def vectorised[Function: Callable[..., Any]](function: Function) -> Function:
    """A kernel whose sums may be reordered. NaN and infinity keep their meaning."""
    return register_jitable(fastmath={"reassoc", "contract"}, **_OPTIONS)(function)
