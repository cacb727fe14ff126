"""The command line: arguments in, messages out."""

import logging
import os
import sys
import warnings

from trackshake.core.errors import InputError

BAD_INPUT = 2
# As a shell reports a program that SIGINT or SIGPIPE has ended.
INTERRUPTED, CLOSED_PIPE = 130, 141


def main() -> None:
    logger = logging.getLogger("trackshake")
    logger.setLevel(logging.INFO)
    logger.addHandler(_ToCurrentStderr())
    warnings.formatwarning = lambda message, *_, **__: f"Warning: {message}\n"
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        status = run(sys.argv[1:])
        sys.stdout.flush()
    except KeyboardInterrupt:
        status = INTERRUPTED
    except (BrokenPipeError, SystemExit) as error:
        # Typer and Rich answer a closed pipe with status 1, which here means a missed limit.
        if isinstance(error, SystemExit) and not isinstance(error.__context__, BrokenPipeError):
            raise
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes again as it ends
        status = CLOSED_PIPE
    sys.exit(status)


def run(arguments: list[str]) -> int:
    """Carry out one command, and return its exit status."""
    from typer import TyperException

    from trackshake.cli.commands import app

    try:
        return app(arguments or ["--help"], prog_name="trackshake", standalone_mode=False) or 0
    except TyperException as error:
        cause = f"{error.format_message().rstrip('.')} (see --help)"
    except InputError as error:
        cause = str(error)
    except OSError as error:
        if error.filename is None:
            raise
        cause = f"{error.filename}: {error.strerror}"
    print("Error:", *cause.splitlines(), file=sys.stderr)
    return BAD_INPUT


class _ToCurrentStderr(logging.Handler):
    """A progress bar replaces sys.stderr while it runs, so that messages appear above it."""

    def emit(self, record: logging.LogRecord) -> None:
        print(record.getMessage(), file=sys.stderr)
