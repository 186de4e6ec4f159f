"""Keeps simulated drivers up at the end of a run, as real ones are, to be told to stop."""

import math
import time

from rl_nodes.common.node import TaskNode
from rl_nodes.messages import topics

LINGER_SECONDS = 3.0  # at most; a bridge that was killed stays in the graph for longer


class Linger:
    """Of a node that stands in for drivers."""

    def __init__(self, node: TaskNode) -> None:
        self._node = node
        self._end = math.inf

    def is_over(self) -> bool:
        """Return whether the node has been asked to stop, and the bridge has gone."""
        if not self._node.stopping.is_set():
            return False
        self._end = min(self._end, time.monotonic() + LINGER_SECONDS)
        has_bridge = self._node.ros.count_publishers(topics.PROMPT.name)
        return not has_bridge or time.monotonic() > self._end
