import json
import socket
from pathlib import Path

import numpy as np
import pytest
import torch

import trackshake
from trackshake.api.demo import SEED, SEQUENCE
from trackshake.cli import run
from trackshake.core.errors import InputError
from trackshake.core.protocols import no_progress
from trackshake.experiments.demo.street import PEOPLE, Street, write_sequence
from trackshake.experiments.training.crops import Crops
from trackshake.experiments.training.fitting import Fitting
from trackshake.experiments.training.halves import Halves
from trackshake.experiments.training.losses import detection_loss, identity_loss
from trackshake.experiments.training.portraits import Portraits
from trackshake.experiments.training.precision import held_back_precision
from trackshake.experiments.training.recipe import Course
from trackshake.models.demo import WEIGHTS_FOLDER, SmallDetector, small_embedder
from trackshake.models.loading import Loader
from trackshake.models.pyramid import read_metadata
from trackshake.sources.discover import open_recordings

CPU = torch.device("cpu")


def test_the_attack_swaps_people_and_the_guard_stops_it_offline_and_twice(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("the demo went online"))
    first = trackshake.demo()
    rows = {row.defence: row for row in first.rows if row.tracker == "deepsort-paper" and row.pairs}
    assert rows["none"].swapped >= 1 and first.results.loss(rows["none"]) > 3
    assert rows["guard"].swapped == 0 and first.results.loss(rows["guard"]) < 2
    assert first.results.clean_row(rows["none"].subject).idf1 > 85
    assert "The scene is rendered" in first.report.read_text(encoding="utf-8")

    assert run(["demo"]) == 0
    printed, second = capsys.readouterr().out, trackshake.open_run("runs/demo")
    assert second.rows == first.rows
    assert not Path("runs/demo/earlier").exists()
    assert second.results.sources == [str(Path("runs/demo", SEQUENCE))]
    assert open_recordings([Path(second.results.sources[0])])[0].length == 90
    assert f"{rows['none'].swapped} of {rows['none'].pairs} pairs stay swapped" in printed
    assert "rendered" in printed and f"{rows['none'].eps}/255" in printed
    statuses = {str(verdict.subject): verdict.status for verdict in second.verdicts}
    assert statuses == {
        "deepsort-paper": "vulnerable",
        "deepsort-paper + guard": "inconclusive",
        "deepsort": "held",
    }
    assert "calls the guard inconclusive" in printed
    assert printed.splitlines()[-1].split()[:2] == ["trackshake", "audit"]


def test_a_folder_of_other_files_is_left_alone(tmp_path):
    (tmp_path / "mine.txt").write_text("mine")
    with pytest.raises(InputError, match="choose a new or empty folder"):
        trackshake.demo(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["mine.txt"]


def test_the_models_are_small_and_never_saw_the_demo_street():
    files = sorted(WEIGHTS_FOLDER.iterdir())
    assert len(files) == 2 and sum(file.stat().st_size for file in files) < 5_000_000
    for file in files:
        first, last = json.loads(read_metadata(file)["recipe"])["streets"]
        assert not first <= SEED <= last


@pytest.mark.parametrize("seed", range(3))
def test_labels_fit_the_drawn_figures(seed):
    street, moment = Street(seed), 40 * seed
    for walker in street.walkers:
        canvas = np.zeros((720, 1280, 3), np.uint8)  # on black, a shadow leaves no trace
        walker.draw(canvas, moment)
        rows, columns = (indices / 2 for indices in np.nonzero(canvas.any(2)))
        left, top, width, height = walker.box(moment)
        np.testing.assert_allclose([rows.min(), rows.max()], [top, top + height], atol=0.05 * height)
        assert left - 0.1 * width <= columns.min() < left + width / 2 < columns.max() <= left + 1.1 * width
    assert np.array_equal(street.frame(moment), Street(seed).frame(moment))
    assert not np.array_equal(street.frame(moment), Street(seed + 1).frame(moment))


@pytest.fixture(scope="module")
def street(tmp_path_factory):
    folder = tmp_path_factory.mktemp("street")
    write_sequence(folder, map(Street(5).shot, range(30, 60, 5)))
    return Halves.of(*open_recordings([folder]))


def test_the_detector_finds_people_on_an_unseen_street(street):
    assert held_back_precision(Loader(CPU).detector("demo-detector"), [street], no_progress) > 80
    with pytest.raises(InputError, match="car"):
        Loader(CPU).detector("demo-detector:classes=car")


@pytest.mark.parametrize(
    ("build", "loss", "examples", "size"),
    [(SmallDetector, detection_loss, Crops, 2), (small_embedder, identity_loss, Portraits, PEOPLE)],
)
def test_both_networks_fit_a_batch_in_the_common_loop(build, loss, examples, size, street, tmp_path):
    torch.manual_seed(0)
    drawn = examples([street], (96, 64))
    fitting = Fitting(Course(steps=30, batch_size=size, learning_rate=6e-3, seed=0), build(), CPU)
    fitting.run(
        lambda _: loss(fitting.network, drawn, size, np.random.default_rng(0)),
        tmp_path / "checkpoint",
        no_progress,
    )
    assert fitting.losses[-1] < fitting.losses[0] / 2
