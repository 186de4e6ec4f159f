"""Real DDS on loopback, in a domain of each test's own."""

import faulthandler
import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

import pytest
from ros_harness import Probe, Started, own_domain, record

from rl_bringup.cli import main

CLOSING_SECONDS = 60


@pytest.fixture
def domain():
    with own_domain() as number:
        yield number


@pytest.fixture
def start(domain, tmp_path, request):
    """Start a command in `tmp_path`. Whatever is left of it is killed after the test."""
    if "probe" in request.fixturenames:
        request.getfixturevalue("probe")  # so that it closes last, and its hang leaves no orphans
    started = []

    def start(*command):
        started.append(Started(command, tmp_path, tmp_path / f"output-{len(started)}"))
        return started[-1]

    yield start
    for each in started:
        each.kill_all()


@pytest.fixture
def refusal(domain, tmp_path, monkeypatch, capfd):
    """Run `rl launch` in the test's process. It must refuse in one line, which is returned."""
    monkeypatch.chdir(tmp_path)

    def refusal(*words):
        capfd.readouterr()
        with patch.dict(os.environ):
            assert main(["launch", *words]) == 2
        (message,) = capfd.readouterr().err.splitlines()
        assert not (tmp_path / "run").exists() and not (tmp_path / "runs").exists()
        return message

    return refusal


@pytest.fixture
def probe(domain, pytestconfig):
    """A node in the test's process.

    If Fast DDS has deadlocked (docs/graph.md), closing it never returns to Python, so pytest's
    timeout cannot end it. The run then exits with every thread's stack.
    """
    with ExitStack() as after_closing, Probe(domain) as probe:
        yield probe
        capture = pytestconfig.pluginmanager.getplugin("capturemanager")
        after_closing.enter_context(capture.global_and_fixture_disabled())
        faulthandler.dump_traceback_later(CLOSING_SECONDS, exit=True, file=sys.__stderr__)
        after_closing.callback(faulthandler.cancel_dump_traceback_later)


@pytest.fixture(scope="session")
def toy_run(tmp_path_factory):
    """A trained toy policy."""
    run = Path(tmp_path_factory.mktemp("toy"), "run")
    command = ["rl", "train", "toy", "--steps", "60", "--workers", "1", "--out", run]
    subprocess.run(command, check=True, capture_output=True)
    return run


@pytest.fixture(scope="session")
def toy_recording(tmp_path_factory):
    """The run folder of 12 random toy episodes of 3 steps. Tests must not change it."""
    words = ["policy:=random", "explore:=true", "episodes:=12"]
    return record(tmp_path_factory.mktemp("toy"), "toy_sim", *words)


@pytest.fixture(scope="session")
def cloth_recording(tmp_path_factory):
    """The run folder of two cloth episodes of two rounds, learned from live."""
    folder = tmp_path_factory.mktemp("cloth")
    (folder / "short.yaml").write_text("rounds: 2\n")
    words = ["learn:=true", "shipped_weights:=false", "episodes:=2", "config:=short.yaml"]
    return record(folder, "cloth_sim", *words)
