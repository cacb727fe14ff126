import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

SHARED = Path(__file__).resolve().parents[2] / "shared"


def shared_folder(name):
    folder = SHARED / name
    if not folder.is_dir():
        reason = f"needs the real {name} in ../shared/{name}"
        if os.environ.get("CI"):
            pytest.fail(reason)
        pytest.skip(reason)
    return folder


@pytest.fixture(scope="session")
def data():
    return shared_folder("data")


@pytest.fixture(scope="session")
def weights():
    return shared_folder("weights")
