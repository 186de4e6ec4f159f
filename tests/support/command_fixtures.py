"""Runs the `rl` command as a process of its own, or in the test's."""

import copy
import os
import pickle
import subprocess
import sys
import time
from contextlib import contextmanager, nullcontext
from functools import cache
from importlib.metadata import entry_points
from tempfile import TemporaryFile
from unittest.mock import patch

import pytest

from rl_bringup.cli import main
from rl_core.contracts import registry
from rl_core.runs import folder
from rl_core.runs.collection import worker_pool
from rl_core.runs.collection.rollout_worker import WorkerServer

installed_versions = cache(folder._versions)  # listing them takes longer than a toy run


class Command:
    """`rl` as a process of its own."""

    def __init__(self):
        self.started = []

    def start(self, *arguments):
        process = subprocess.Popen(
            [sys.executable, "-m", "rl_bringup", *map(str, arguments)],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        self.started.append(process)
        return process

    def __call__(self, *arguments, status=0):
        return self.finish(self.start(*arguments), status)

    @staticmethod
    def finish(process, status):
        # Workers share the error pipe, so this also waits until none is left.
        out, err = process.communicate(timeout=300)
        assert process.returncode == status, err
        return subprocess.CompletedProcess(process.args, status, out, err)

    @staticmethod
    def wait_for(process, path):
        deadline = time.monotonic() + 300
        while not path.exists():
            assert process.poll() is None, process.communicate()[1]
            assert time.monotonic() < deadline, f"{path} never appeared"
            time.sleep(0.005)


@pytest.fixture(scope="module")
def rl():
    command = Command()
    yield command
    for process in command.started:
        process.kill()
        process.wait()


class LocalWorker:
    """A worker in the test's process. Its messages are copied, as they are through a pipe."""

    def __init__(self, on_progress):
        self.holds = None
        self._server = WorkerServer(lambda line: line and on_progress(line))

    def ask(self, message):
        kind, value = pickle.loads(pickle.dumps(self._server.answer(copy.deepcopy(message))))
        if kind == "failed":
            raise value
        return value

    def kill(self):
        pass

    close = kill


@contextmanager
def captured(name, descriptor):
    """Send a standard stream to a file, also for what writes to its descriptor."""
    original = os.dup(descriptor)
    with TemporaryFile("w+") as file, open(descriptor, "w", buffering=1, closefd=False) as stream:
        os.dup2(file.fileno(), descriptor)
        try:
            with patch.object(sys, name, stream):
                yield file
        finally:
            stream.flush()
            os.dup2(original, descriptor)
            os.close(original)


def run_here(*arguments, status=0, worker_processes=False):
    words = [*map(str, arguments)]
    with (
        captured("stdout", 1) as out,
        captured("stderr", 2) as err,
        patch.dict(os.environ),
        patch.object(sys, "argv", ["rl", *words]),
        patch.object(folder, "_versions", installed_versions),
        nullcontext() if worker_processes else patch.object(worker_pool, "_Process", LocalWorker),
    ):
        returned = main(words)
        out.seek(0)
        err.seek(0)
        done = subprocess.CompletedProcess(words, returned, out.read(), err.read())
    assert returned == status, done.stderr
    return done


@pytest.fixture(scope="session")
def rl_here():
    """Called like `rl`, but it and its workers run in the test's process, which is far quicker."""
    return run_here


@pytest.fixture(scope="session", autouse=True)
def cached_entry_points():
    """Every `resolve` would read all packages' metadata several times."""
    on_path = cache(lambda group, _path: entry_points(group=group))
    with patch.object(registry, "entry_points", lambda group: on_path(group, tuple(sys.path))):
        yield
