import pytest
import scenes

import trackshake

TINY = {"detector": scenes.DETECTOR, "embedder": scenes.EMBEDDER, "no_footage": True, **scenes.SHORT}
GRID = 'trackers = "deepsort-paper"\nattacks = "banktweak"\n'


def write_data(root):
    """Validation halves of 16-frame clips: two and one in MOT17, and one in MOT20."""
    scenes.write_sequence(root / "MOT17/train/MOT17-02-FRCNN", 66, people=6)
    scenes.write_sequence(root / "MOT17/train/MOT17-04-FRCNN", 34, people=4)
    scenes.write_sequence(root / "MOT20/train/MOT20-01", 34, people=2)
    return root


@pytest.fixture(scope="session")
def root(tmp_path_factory):
    return write_data(tmp_path_factory.mktemp("data"))


@pytest.fixture
def own_root(tmp_path):
    """For tests that change the frames."""
    return write_data(tmp_path / "data")


@pytest.fixture
def words(root):
    """The options that fit the command to the scene."""
    models = ["--detector", scenes.DETECTOR, "--embedder", scenes.EMBEDDER]
    return ["--data", str(root), *models, "--clip-length", "16", "--window", "6-10", "--no-footage"]


@pytest.fixture
def own_file(tmp_path):
    def write(text=GRID):
        (tmp_path / "own.toml").write_text(text, encoding="utf-8")
        return tmp_path / "own.toml"

    return write


@pytest.fixture
def run(root, tmp_path, own_file):
    """Runs a shipped study, or the given text as a file of one's own."""

    def run_study(study=GRID, **options):
        chosen = own_file(study) if "=" in study else study
        return trackshake.study(chosen, **{"data": root, "out": tmp_path / "run"} | TINY | options)

    return run_study


@pytest.fixture
def unpublished(monkeypatch):
    """Drawing is most of a tiny study's time."""
    monkeypatch.setattr(trackshake.StudyResult, "write_report", lambda *_, **__: None)


@pytest.fixture
def stored():
    """Each take and perturbation of a folder, with something that changes if it is written again."""
    return lambda folder: {
        path: (path.stat().st_ino, path.stat().st_mtime_ns)
        for kind in ("observations", "perturbations")
        for path in (folder / "store" / kind).glob("[!.]*.npz")
    }


@pytest.fixture
def untimed():
    return lambda result: [row.model_dump(exclude={"attack_seconds"}) for row in result.rows]
