"""Every cluster here is the test's own, on loopback."""

import ipaddress
import os
import threading
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

import pytest
import scenes

import trackshake
from trackshake.experiments.cluster import confined

pytestmark = pytest.mark.skipif(not find_spec("ray"), reason="needs the extra `ray`")

# The worker on the node that is named in `doomed` hangs in the middle of an attack, and the other waits for
# that. Outside Ray's workers this is plain Cloth.
TRIPWIRE = """
import os, time
from pathlib import Path
import ray, scenes

HERE = Path(__file__).parent
IS_WORKER = os.getpid() != {driver}

class Net(scenes.Cloth):
    def __init__(self):
        super().__init__()
        with (HERE / "loads").open("a") as log:
            log.write(f"{{os.getpid()}} " * IS_WORKER)

    def forward(self, crops):
        if IS_WORKER and crops.requires_grad:
            is_doomed = ray.get_runtime_context().get_node_id() == (HERE / "doomed").read_text()
            if is_doomed:
                (HERE / "hanging").touch()
            for _ in range(1200):
                if is_doomed or not (HERE / "hanging").exists():
                    time.sleep(0.1)
        return super().forward(crops)
"""


@pytest.fixture(autouse=True)
def importable_scene(monkeypatch, tmp_path):
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(Path(scenes.__file__).parent), str(tmp_path)]))
    monkeypatch.syspath_prepend(tmp_path)


@pytest.mark.usefixtures("unpublished")
def test_two_nodes_give_the_local_rows_though_one_dies_and_a_clip_is_bad(run, own_root, tmp_path, untimed):
    (tmp_path / "tripwire.py").write_text(TRIPWIRE.format(driver=os.getpid()))
    (own_root / "MOT20/train/MOT20-01/img1/000030.png").write_bytes(b"not a picture")
    options = {"data": own_root, "embedder": "tripwire:Net:size=32x32", "defences": "guard", "seeds": [0, 1]}
    local = run(out=tmp_path / "local", **options)

    with confined():
        from ray.cluster_utils import Cluster

        node = {"num_cpus": 1, "num_gpus": 0, "object_store_memory": 80 * 2**20}
        cluster, over = Cluster(initialize_head=True, head_node_args=node), threading.Event()

        def kill_when_it_hangs():
            while not over.wait(0.05):
                if (tmp_path / "hanging").exists():
                    cluster.remove_node(doomed, allow_graceful=True)
                    return

        killer = threading.Thread(target=kill_when_it_hangs)
        killer.start()
        try:
            doomed = cluster.add_node(**node)
            (tmp_path / "doomed").write_text(doomed.node_id)
            spread = run(ray=cluster.address, **options)
            assert not cluster.worker_nodes
        finally:
            over.set()
            killer.join()
            cluster.shutdown()

    assert untimed(spread) == untimed(local)
    assert any(row.swapped for row in spread.rows)
    assert spread.failed == local.failed
    assert [cause.partition(":")[0] for cause in spread.failed] == ["clip MOT20-01 19-34"]
    loads = (tmp_path / "loads").read_text().split()
    assert len(loads) == len(set(loads)) == 2


def test_a_local_ray_listens_on_loopback_only_and_has_no_usage_reporter(root, tmp_path, monkeypatch):
    import ray

    psutil, hosts, commands = pytest.importorskip("psutil"), set(), set()  # Ray brings it

    def look(stage, done, total):
        if stage == "Perceiving and attacking" and done:
            for process in (psutil.Process(), *psutil.Process().children(recursive=True)):
                with suppress(psutil.NoSuchProcess):
                    commands.update(Path(word).name for word in process.cmdline())
                    hosts.update(
                        each.laddr.ip for each in process.net_connections() if each.status == "LISTEN"
                    )

    monkeypatch.setenv("RAY_enable_worker_prestart", "0")
    monkeypatch.chdir(root)  # the paths are relative
    options = {"detector": scenes.DETECTOR, "embedder": scenes.EMBEDDER, "split": "val", **scenes.SHORT}
    options |= {"trackers": "deepsort-paper", "attacks": "banktweak", "no_footage": True}
    spread = trackshake.audit("MOT20", out=tmp_path / "run", ray="local", progress=look, **options)
    assert not ray.is_initialized()
    assert [row.clips for row in spread.rows] == [
        row.clips for row in trackshake.audit("MOT20", **options).rows
    ]
    assert hosts and all(ipaddress.ip_address(host.removeprefix("::ffff:")).is_loopback for host in hosts)
    assert "raylet" in commands and "dashboard.py" not in commands
