"""What a process leaves in /dev/shm if it is killed while Fast DDS creates a port."""

import sys
from pathlib import Path

import pytest
from ros_harness import node_command

from rl_nodes.common import broken_ports
from rl_nodes.common.broken_ports import remove_broken_ports

PORT_BYTES = 52400


@pytest.fixture
def port(domain):
    """The file of the first participant in the test's domain, by RTPS's numbering."""
    path = Path(f"/dev/shm/fastrtps_port{7400 + 250 * domain + 11}")
    # With an abandoned lock beside it, Fast DDS would replace the port itself.
    path.with_name(f"{path.name}_el").unlink(missing_ok=True)
    yield path
    path.unlink(missing_ok=True)


UNFINISHED = pytest.mark.parametrize(
    "left",
    [b"", bytes(PORT_BYTES), (1).to_bytes(4, sys.byteorder).ljust(PORT_BYTES, b"\0")],
    ids=["created", "sized", "being filled"],
)


@UNFINISHED
def test_an_unfinished_port_is_removed(left, tmp_path, monkeypatch):
    monkeypatch.setattr(broken_ports, "_PORTS", tmp_path)
    monkeypatch.setattr(broken_ports, "_MAKING_SECONDS", 0)
    (tmp_path / "fastrtps_port7411").write_bytes(left)
    remove_broken_ports()
    assert not list(tmp_path.iterdir())


@pytest.mark.process
@UNFINISHED
def test_a_node_starts_in_spite_of_an_unfinished_port(left, port, start):
    port.write_bytes(left)
    runner = start(*node_command("episode_runner", task="toy", policy="random", timeout=0.5))
    assert runner.wait() == 1
    assert "Waited 0.5 s for the service `reset`" in runner.stderr


def test_a_living_port_and_its_empty_lock_are_kept(port, probe):
    files = [port, port.with_name(f"{port.name}_el")]
    before = [file.stat().st_ino for file in files]
    remove_broken_ports()
    assert [file.stat().st_ino for file in files] == before
