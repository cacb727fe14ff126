"""Importing Ultralytics, whose detectors and trackers are both wrapped, without its side effects."""

import os
from types import ModuleType

from trackshake.core.choices import import_extra

# Read on import. By default it sends usage data, installs packages, unpickles freely and prints.
ENVIRONMENT = {
    "YOLO_OFFLINE": "1",
    "YOLO_AUTOINSTALL": "0",
    "ULTRALYTICS_SAFE_LOAD": "1",
    "YOLO_VERBOSE": "0",
}


def import_ultralytics(part: str) -> ModuleType:
    import torch  # noqa: F401  # first, as Ultralytics would limit it to one thread

    os.environ.update(ENVIRONMENT)
    return import_extra(f"ultralytics.{part}", "ultralytics")
