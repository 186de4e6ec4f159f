"""Tells when a driver or another node has fallen silent."""

import time
from typing import Any

from rl_nodes.common.node import Node
from rl_nodes.messages import topics

_LONGEST_TICK = 0.1  # seconds


class DeadlineClock:
    """A clock for deadlines, in seconds, which runs only while its node could have heard.

    It skips the time in which the node computed, and that in which a simulator's clock stood still.
    """

    def __init__(self, node: Node) -> None:
        self._node = node
        self.now = 0.0
        self._last = time.monotonic(), node.seconds()

    def tick(self) -> None:
        """Advance. Call this after each spin."""
        wall = time.monotonic()
        ros = self._node.seconds()
        if ros != self._last[1]:
            self.now += min(wall - self._last[0], abs(ros - self._last[1]), _LONGEST_TICK)
            self._last = wall, ros


class Heartbeats:
    """When each node of this namespace was last heard on /diagnostics."""

    def __init__(self, node: Node, clock: DeadlineClock) -> None:
        self._clock = clock
        self._namespace = node.ros.get_namespace().rstrip("/")
        self._heard: dict[str, float] = {}
        self.statuses: dict[str, str] = {}
        node.subscribe(topics.DIAGNOSTICS, self._on_diagnostics)

    def _on_diagnostics(self, message: Any) -> None:
        for status in message.status:
            namespace, _, name = status.name.rpartition("/")
            if namespace == self._namespace:
                self._heard[name] = self._clock.now
                self.statuses[name] = status.message

    def silence(self, name: str) -> float:
        """Return for how long a node has been silent; 0 if it was never heard."""
        return self._clock.now - self._heard.get(name, self._clock.now)
