"""Workers as Ray actors. Jobs and results travel in messages, so no disk is shared."""

import logging
import os
import socket
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from rl_core.contracts.data import Weights
from rl_core.contracts.errors import InputError, RobotLearningError
from rl_core.runs.collection.rollout_worker import WorkerServer
from rl_core.runs.collection.worker_pool import MAX_SILENCE, WORKER_BYTES, Worker
from rl_core.runs.setup import Setup
from rl_core.runs.threads import ONE_THREAD

os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
try:
    import ray
except ImportError as error:
    raise InputError("--cluster needs Ray. Run `pip install ray` on every machine.") from error

_REPLACEMENTS = 3  # in one job; more means that the job itself kills its worker
_CONNECT_SECONDS = 10.0


class RayWorker(Worker):
    """A `Worker` on the cluster. If it is lost, another repeats its job, with the same result."""

    def __init__(self) -> None:
        self.holds: Weights | Setup | None = None
        self._actor = self._start(cores=1)
        self._killed = False

    @staticmethod
    def _start(cores: int) -> Any:
        options = {"num_cpus": cores, "memory": WORKER_BYTES, "scheduling_strategy": "SPREAD"}
        return (
            ray.remote(WorkerServer)
            .options(**options, runtime_env={"env_vars": ONE_THREAD})
            .remote()
        )

    def _answer(self, message: object) -> Any:
        try:
            kind, value = ray.get(self._actor.answer.remote(message), timeout=MAX_SILENCE)
        except ray.exceptions.GetTimeoutError as error:
            raise RobotLearningError(
                f"A worker on the cluster gave no answer for {MAX_SILENCE:.0f} seconds. "
                "See whether it has cores and memory free, with `ray status`."
            ) from error
        if kind == "failed":
            raise value
        return value

    def ask(self, message: Any) -> Any:
        if isinstance(message, Setup):
            self._setup = message
        for lost in range(_REPLACEMENTS + 1):
            try:
                if lost and not isinstance(message, Setup):
                    self._answer(self._setup)
                    job, _, arguments = message
                    held = replace(self.holds) if self.holds else None
                    return self._answer((job, held, arguments))
                return self._answer(message)
            except ray.exceptions.RayError as error:
                cause = str(error).strip().splitlines()[-1]
                if self._killed or isinstance(error, ray.exceptions.RayTaskError):
                    break
                print("A worker was lost. Another takes over its job.", file=sys.stderr, flush=True)
                # The lost machine's cores went with it, so this one shares whichever are left.
                ray.kill(self._actor)
                self._actor = self._start(cores=0)
        raise RobotLearningError(
            f"A worker failed on the cluster: {cause} Install the same version on every machine."
        )

    def kill(self) -> None:
        self._killed = True
        ray.kill(self._actor)

    def close(self) -> None:
        """Ray frees the rest."""


def _room(resources: dict[str, float]) -> int:
    return int(min(resources.get("CPU", 0), resources.get("memory", 0) // WORKER_BYTES))


@contextmanager
def joined_cluster(address: str, workers: int | None) -> Iterator[int]:
    """Connect to a running cluster, of which this machine must be a node.

    Yields how many workers to start: by default, as many as it has room for.
    """
    host, _, port = address.rpartition(":")
    try:
        if address != "auto":  # Ray itself would keep trying for many minutes
            socket.create_connection((host, int(port)), _CONNECT_SECONDS).close()
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (OSError, ValueError, OverflowError, RuntimeError) as error:
        raise InputError(
            f"No Ray cluster answers at {address}: {str(error).splitlines()[0]}. "
            "Give the HOST:PORT that `ray start --head` printed, on a machine that has joined."
        ) from error
    try:
        # Ray takes a moment to free what a run that has just ended held.
        end = time.monotonic() + _CONNECT_SECONDS
        while (room := _room(ray.available_resources())) < _room(ray.cluster_resources()):
            if time.monotonic() > end:
                break
            time.sleep(0.2)
        if not room:
            raise InputError(
                f"The cluster at {address} has no core free, or no memory. "
                "See `ray status`, or join a machine to it."
            )
        if workers and workers > room:
            raise InputError(f"The cluster has room for {room} workers. Give no more.")
        yield workers or room
    finally:
        ray.shutdown()
