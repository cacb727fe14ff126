"""An ordinary audit of a rendered street, which needs no download."""

import os
import shutil
import tempfile
from functools import partial
from pathlib import Path

from trackshake.api.arguments import AnyPath
from trackshake.api.audit import audit
from trackshake.api.result import AuditResult, open_run
from trackshake.core.protocols import Progress, no_progress
from trackshake.experiments.demo.street import LENGTH, Street, write_sequence
from trackshake.experiments.folder import check_usable

SEED = 0
SEQUENCE = "rendered-street"
EPS = 16
CAVEAT = (
    "The scene is rendered, and its two small models were trained on such scenes alone. Its embedder "
    f"withstands the usual budget of 4/255, so the attack gets {EPS}/255 here, which is visible. "
    "These figures say nothing about real footage."
)


def demo(out: AnyPath = "runs/demo", *, progress: Progress = no_progress) -> AuditResult:
    """Attack DeepSORT with and without the guard. `out` is a run folder, and gets the scene too."""
    out = Path(out)
    check_usable(out, [])
    # An audit takes no source from inside its own folder, so the scene moves in afterwards.
    with tempfile.TemporaryDirectory(prefix="trackshake-") as scratch:
        scene = Path(scratch) / SEQUENCE
        write_sequence(scene, map(Street(SEED).shot, range(LENGTH)))
        on_street = partial(
            audit,
            scene,
            out=out,
            attacks="banktweak",
            detector="demo-detector",
            embedder="demo-embedder",
            eps=EPS,
            device="cpu",
            no_footage=True,  # this report is replaced below
            progress=progress,
        )
        on_street(trackers="deepsort-paper", defences="guard")
        on_street(trackers="deepsort")
        shutil.copytree(scene, out / SEQUENCE, dirs_exist_ok=True)
    result = open_run(out)
    result.results.sources = [os.fsencode(out / SEQUENCE).decode(errors="replace")]
    result.results.notes.insert(0, CAVEAT)
    result.results.write(out)
    result.write_report()
    return result
