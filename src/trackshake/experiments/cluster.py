"""Connecting to a Ray cluster, or starting one that nothing outside this machine hears of."""

import logging
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from unittest.mock import patch

from trackshake.core.choices import import_extra
from trackshake.core.errors import InputError
from trackshake.experiments.workers import ThisProcess, Workers

LOCAL = "local"


@contextmanager
def workers_at(address: str | None, device: str) -> Iterator[Workers]:
    """Without an address, this process. A connection that the caller made with `ray.init` is kept."""
    if address is None:
        yield ThisProcess(device)
        return
    if device not in ("auto", "cpu", "cuda"):
        raise InputError(f"Ray hands out the GPUs, so the device is auto, cpu or cuda, not {device!r}")
    ray = import_extra("ray", "ray")
    from trackshake.experiments.ray_workers import RayWorkers

    with ExitStack() as stack:
        if not ray.is_initialized():
            stack.callback(ray.shutdown)
            if address == LOCAL:
                stack.enter_context(confined())
            try:
                ray.init(address, include_dashboard=False, logging_level=logging.ERROR, log_to_driver=False)
            except (ConnectionError, ValueError) as error:
                raise InputError(f"cannot reach Ray at {address}: {str(error).splitlines()[0]}") from None
        workers = RayWorkers(device)
        stack.callback(workers.dismiss)
        yield workers


@contextmanager
def confined() -> Iterator[None]:
    """Ray nodes that are started in this block listen on loopback and contact nothing else."""
    # The first, for all its name, is the switch on every system between loopback and the network's address.
    variables = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}
    with (
        patch.dict(os.environ, variables),
        patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
        # Without a dashboard, this server only gathers usage data. It asks the cloud providers' metadata
        # addresses where it runs even when that is turned off, and no option leaves it out.
        patch("ray._private.node.Node.start_api_server"),
    ):
        yield
