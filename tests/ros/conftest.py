"""Real DDS on loopback, in a domain of each test's own."""

import socket
import subprocess
from pathlib import Path

import pytest
from ros_harness import TOY, Probe, Started


@pytest.fixture
def domain(monkeypatch):
    """A DDS domain that no other test on this machine is using, with the toy task registered."""
    with socket.socket(socket.AF_UNIX) as claim:
        for number in range(40, 100):
            try:
                claim.bind(f"\0ros2-robot-learning-tests/{number}")
                break
            except OSError:
                continue
        monkeypatch.setenv("ROS_DOMAIN_ID", str(number))
        monkeypatch.setenv("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST")
        monkeypatch.setenv("PYTHONPATH", str(TOY), prepend=":")
        monkeypatch.syspath_prepend(TOY)
        for name in ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER"):
            monkeypatch.delenv(name, raising=False)
        yield number


@pytest.fixture
def start(domain, tmp_path):
    """Start a command in `tmp_path`. Whatever is left of it is killed after the test."""
    started = []

    def start(*command):
        started.append(Started(command, tmp_path, tmp_path / f"output-{len(started)}"))
        return started[-1]

    yield start
    for each in started:
        each.kill_all()


@pytest.fixture
def probe(domain):
    """A node in the test's process."""
    with Probe(domain) as probe:
        yield probe


@pytest.fixture(scope="session")
def toy_run(tmp_path_factory):
    """A trained toy policy."""
    run = Path(tmp_path_factory.mktemp("toy"), "run")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(TOY), prepend=":")
        command = ["rl", "train", "toy", "--steps", "60", "--workers", "1", "--out", run]
        subprocess.run(command, check=True, capture_output=True)
    return run
