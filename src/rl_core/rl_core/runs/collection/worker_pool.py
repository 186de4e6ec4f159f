"""A pool of worker processes. Jobs start in the order in which they were submitted."""

import os
import subprocess
import sys
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from multiprocessing import Pipe
from pathlib import Path
from queue import SimpleQueue
from typing import Any, Protocol, TypeVar

import psutil

from rl_core.contracts.data import Weights
from rl_core.contracts.errors import RobotLearningError
from rl_core.runs.setup import Setup
from rl_core.runs.threads import ONE_THREAD

MAX_SILENCE = 600.0  # seconds for one step, which may include compiling a simulator
WORKER_BYTES = 600_000_000  # each holds its own PyTorch and simulator
LEARNER_BYTES = 1_500_000_000  # with full replay rings
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")

_PROGRAM = (
    "import sys; sys.path[:] = sys.argv[2:]; "
    "from rl_core.runs.collection.rollout_worker import main; main()"
)

Value = TypeVar("Value")


def workers_that_fit(cores: int, free_bytes: int) -> int:
    """Return one worker per core, or as many as leave memory for a learner, and at least one."""
    return max(1, min(cores, (free_bytes - LEARNER_BYTES) // WORKER_BYTES))


def default_workers() -> int:
    """Return how many workers to use unless the user says."""
    free_bytes = psutil.virtual_memory().available
    with suppress(OSError, ValueError):  # no container, or one without a limit
        free_bytes = min(free_bytes, int(_CONTAINER_LIMIT.read_text()))
    return workers_that_fit(len(os.sched_getaffinity(0)), free_bytes)


def submitted_ahead(jobs: Iterator[Value], count: int) -> Iterator[Value]:
    """Yield lazily submitted jobs in order, with `count` more queued, so that no worker waits."""
    queued = deque(islice(jobs, count))
    while queued:
        queued.extend(islice(jobs, 1))
        yield queued.popleft()


class Worker(Protocol):
    """The parent's end of a `WorkerServer`."""

    holds: Weights | Setup | None  # what it was last sent

    def ask(self, message: object) -> Any:
        """Return the answer, or raise the worker's error."""

    def kill(self) -> None:
        """End it, so that an `ask` in another thread ends too."""

    def close(self) -> None:
        """Free what is left of it."""


class _Process(Worker):
    """A `Worker` on this machine."""

    def __init__(self, on_progress: Callable[[str], None]) -> None:
        self._on_progress = on_progress
        self._fault: RobotLearningError | None = None
        self.holds: Weights | Setup | None = None
        self._connection, theirs = Pipe()
        # Not multiprocessing.Process: thread limits must be set before Python imports anything,
        # Ctrl-C must reach only the parent, and what simulators print must stay out of --json.
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-c", _PROGRAM, str(theirs.fileno()), *sys.path],
                stdin=subprocess.PIPE,
                stdout=2,
                pass_fds=[theirs.fileno()],
                env=os.environ | ONE_THREAD,
                start_new_session=True,
            )

    def ask(self, message: object) -> Any:
        self._fault = self._fault or self._exchange(message)
        if self._fault is not None:
            raise self._fault
        return self._answer

    def _exchange(self, message: object) -> RobotLearningError | None:
        name = f"Worker {self.process.pid}"
        try:
            self._connection.send(message)
            while self._connection.poll(MAX_SILENCE):
                kind, self._answer = self._connection.recv()
                if kind != "step":
                    return self._answer if kind == "failed" else None
                if self._answer:
                    self._on_progress(self._answer)
        except (EOFError, OSError):
            status = self.process.wait(MAX_SILENCE)
            cause = f"was killed by signal {-status}" if status < 0 else f"exited with {status}"
            return RobotLearningError(f"{name} {cause}. If memory ran out, use fewer workers.")
        return RobotLearningError(f"{name} made no step for {MAX_SILENCE:.0f} seconds.")

    def kill(self) -> None:
        self.process.kill()

    def close(self) -> None:
        self._connection.close()
        self.process.communicate()


class WorkerPool:
    """Workers that start on entry, and are killed on exit or when this process dies."""

    def __init__(
        self,
        setup: Setup,
        count: int,
        on_progress: Callable[[str], None],
        start_worker: Callable[[], Worker] | None = None,
    ) -> None:
        """`start_worker` makes a worker elsewhere, in place of a process of this machine."""
        self.count = count
        self._start = start_worker or (lambda: _Process(on_progress))
        self.job_seconds = 0.0  # a moving average
        self._setup = replace(setup, device="cpu") if start_worker else setup  # it may have no GPU
        self._workers: list[Worker] = []
        self._idle: SimpleQueue[Worker] = SimpleQueue()
        # Threads keep the workers fed while the caller learns.
        self._threads = ThreadPoolExecutor(count)

    def __enter__(self) -> "WorkerPool":
        try:
            self._workers.extend(self._start() for _ in range(self.count))
        except BaseException:
            self.__exit__()
            raise
        setup = replace(self._setup)  # without the cached task, which need not be picklable
        self._starts = [self._threads.submit(worker.ask, setup) for worker in self._workers]
        return self

    def __exit__(self, *_: object) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        for worker in self._workers:
            worker.kill()
        self._threads.shutdown()
        for worker in self._workers:
            worker.close()

    def wait_until_ready(self) -> None:
        """Wait for every world and policy; raise what building them raised."""
        for start, worker in zip(self._starts, self._workers, strict=True):
            start.result()
            worker.holds = self._setup
            self._idle.put(worker)

    def submit(
        self,
        job: Callable[..., Value],
        using: Weights | Setup | None,
        *arguments: object,
        then: Callable[[Value], Any] = lambda value: value,
    ) -> Future[Any]:
        """Run a method of `RolloutWorker` with these weights, in this other setup, or as it stands.

        The result passes through `then` in this process, as soon as it arrives.
        """
        return self._threads.submit(lambda: then(self._run(job, using, arguments)))

    def one_each(
        self, job: Callable[..., Value], using: Weights, shares: Sequence[tuple[object, ...]]
    ) -> list[Value]:
        """Give the k-th arguments to the k-th worker, and wait. No other job may be running."""
        pairs = zip(self._workers, shares, strict=False)
        jobs = [self._threads.submit(_ask, worker, job, using, share) for worker, share in pairs]
        return [each.result() for each in jobs]

    def _run(self, job: object, using: Weights | Setup | None, arguments: object) -> Any:
        worker = self._idle.get(timeout=MAX_SILENCE)
        start = time.monotonic()
        try:
            return _ask(worker, job, using, arguments)
        finally:
            seconds = time.monotonic() - start
            self.job_seconds += 0.2 * (seconds - self.job_seconds)
            self._idle.put(worker)


def _ask(worker: Worker, job: object, using: Weights | Setup | None, arguments: object) -> Any:
    change = None if using is worker.holds else using
    worker.holds = using
    if isinstance(change, Setup):
        change = replace(change)  # without the cached task
    return worker.ask((job, change, arguments))
