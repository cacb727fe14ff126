"""The command line: arguments in, messages out."""

import logging
import sys
import warnings

from trackshake.cli.commands import app
from trackshake.core.errors import InputError

BAD_INPUT = 2


def main() -> None:
    logger = logging.getLogger("trackshake")
    logger.setLevel(logging.INFO)
    logger.addHandler(_ToCurrentStderr())
    warnings.formatwarning = lambda message, *_, **__: f"Warning: {message}\n"
    try:
        app()
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(BAD_INPUT)


class _ToCurrentStderr(logging.Handler):
    """A progress bar replaces sys.stderr while it runs, so that messages appear above it."""

    def emit(self, record: logging.LogRecord) -> None:
        print(record.getMessage(), file=sys.stderr)
