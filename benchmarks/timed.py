"""Run one trackshake command as its script does, and note what its Python function took of that.

python benchmarks/timed.py NOTES.json COMMAND...
"""

import json
import re
import sys
import time
from collections import Counter
from functools import reduce
from importlib import import_module
from pathlib import Path

import trackshake
from trackshake.cli import main

FUNCTIONS = {
    "--help": [],
    "list": ["list_parts"],
    "calibrate": ["calibrate_guard"],
    "report": ["open_run", "AuditResult.write_report"],
}
WITHOUT_TORCH = ("--help", "list", "score", "report")

seconds = Counter()


def timed(function, label):
    def call(*arguments, **keywords):
        start = time.perf_counter()
        try:
            return function(*arguments, **keywords)
        finally:
            seconds[label] += time.perf_counter() - start

    return call


def time_networks():
    """The default networks alone, and all of `track`, from the end of its first frame on."""
    from trackshake.models import osnet, yolox_network

    build, track, start = osnet.build, trackshake.track, None

    def build_timed(name):
        network = build(name)
        network.forward = timed(network.forward, "networks")
        return network

    def progress(stage, done, total):
        nonlocal start
        if done == 1:
            start, seconds["networks"] = time.perf_counter(), 0
        seconds["frames"] = time.perf_counter() - start

    osnet.build = build_timed
    yolox_network.YOLOX.forward = timed(yolox_network.YOLOX.forward, "networks")
    trackshake.track = lambda *arguments, **keywords: track(*arguments, **keywords | {"progress": progress})


def peak_bytes():
    """Linux's own count. That of `getrusage` starts from the parent's."""
    return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])


if __name__ == "__main__":
    notes, command = Path(sys.argv.pop(1)), sys.argv[1]
    if command == "track":
        if "--detections" not in sys.argv:
            time_networks()
    elif command not in WITHOUT_TORCH:
        import_module("trackshake.models.perception")  # a Python session pays for torch once, not per call
    for path in FUNCTIONS.get(command, [command]):
        *owners, name = path.split(".")
        owner = reduce(getattr, owners, trackshake)
        setattr(owner, name, timed(getattr(owner, name), "function"))
    try:
        main()
    finally:
        notes.write_text(json.dumps({**seconds, "peak": peak_bytes(), "torch": "torch" in sys.modules}))
