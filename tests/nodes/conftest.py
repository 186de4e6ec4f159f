"""Nodes in the test's own process, over real DDS."""

import os
import socket
import threading
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import Mock

import pytest
import rclpy
from rig_copies import RIGS

from rl_nodes.common.node import Node
from rl_nodes.hardware.arm_interlock import ArmInterlock
from rl_nodes.hardware.bond import Bond
from rl_nodes.hardware.wiring import Wiring


@pytest.fixture
def closing(domain):
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def bridge(domain, closing):
    """Builds a node and its wiring, for a rig file or a shipped rig's name."""

    def bridge(rig, namespace="/cell"):
        path = rig if isinstance(rig, Path) else RIGS / f"{rig}.yaml"
        arguments = ["--ros-args", "-p", f"rig:={path}", "-r", f"__ns:={namespace}"]
        rclpy.init(args=arguments, domain_id=domain)
        closing.callback(rclpy.shutdown)
        node = Node("bridge", threading.Event())
        closing.callback(node.destroy_node)
        return node, Wiring(node)

    return bridge


@pytest.fixture
def armed(bridge, closing, monkeypatch):
    """Builds a node and its enabled interlock. Only with `watchdog` does that start a process."""

    def silent_watchdog(_node, _claims):
        ours, theirs = map(closing.enter_context, socket.socketpair(type=socket.SOCK_SEQPACKET))
        return Bond(ours, os.getpid()), Mock(end=theirs)

    def armed(*arguments, watchdog=False):
        if not watchdog:
            monkeypatch.setattr("rl_nodes.hardware.interlock.start_watchdog", silent_watchdog)
        node, wiring = bridge(*arguments)
        interlock = ArmInterlock(node, wiring)
        closing.callback(interlock.close)
        interlock.arm()
        for sensors in interlock.sensors.values():
            sensors.joints_heard = float("inf")
        return node, interlock

    return armed
