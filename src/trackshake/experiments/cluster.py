"""Choosing who does the pixel work."""

from collections.abc import Iterator
from contextlib import contextmanager

from trackshake.experiments.models import ModelChoices
from trackshake.experiments.workers import ThisProcess, Workers


@contextmanager
def workers_at(address: str | None, models: ModelChoices) -> Iterator[Workers]:
    yield ThisProcess()
