"""Runs the `rl` command as a process of its own."""

import subprocess
import sys
import time

import pytest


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
