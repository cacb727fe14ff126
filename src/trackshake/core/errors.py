"""The errors that bad input raises."""


class InputError(ValueError):
    """Bad input. The message is one line that names the file, the line or frame, and the cause."""


class UnavailableError(InputError):
    """What was asked for is sound, but its weights or its optional package cannot be had here."""
