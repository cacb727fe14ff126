import os

import numpy as np
import pytest
from small_models import CPU

from trackshake.core.errors import InputError
from trackshake.models.loading import Loader
from trackshake.sources.images import read_image


@pytest.fixture(autouse=True)
def no_models_folder(monkeypatch):
    monkeypatch.delenv("TRACKSHAKE_MODELS", raising=False)


@pytest.fixture
def load():
    return Loader(CPU)


@pytest.fixture
def plain():
    return Loader(CPU, tune=False)


@pytest.fixture
def from_hub():
    """Call a loader, and skip where the hub cannot be reached."""

    def call(loader, choice):
        try:
            return loader(choice)
        except InputError as error:
            if "cannot download" in str(error) and not os.environ.get("CI"):
                pytest.skip(f"needs the Hugging Face hub: {error}")
            raise

    return call


@pytest.fixture(scope="session")
def street(data):
    """Frame 300 of MOT17-09, and the boxes of its clearly visible pedestrians."""
    sequence = data / "MOT17/train/MOT17-09-FRCNN"
    rows = np.loadtxt(sequence / "gt/gt.txt", delimiter=",")
    rows = rows[(rows[:, 0] == 300) & (rows[:, 7] == 1) & (rows[:, 8] > 0.7)]
    return read_image(sequence / "img1/000300.jpg"), np.hstack([rows[:, 2:4], rows[:, 2:4] + rows[:, 4:6]])
