"""What `sim_drivers` and `sim_base` share: simulated time, truth, the view, and their end."""

import math
import time
from typing import Any

from rosgraph_msgs.msg import Clock

from rl_core.contracts.data import Arrays
from rl_interfaces.msg import Truth
from rl_nodes.common.task_node import TaskNode
from rl_nodes.common.view_publisher import ViewPublisher
from rl_nodes.messages import topics
from rl_nodes.messages.envelopes import write_arrays

_LINGER_SECONDS = 3.0  # at most; a bridge that was killed stays in the graph for longer


class FakeDriversNode(TaskNode):
    """Simulates a rig's drivers. Like real ones, it stays up at a run's end to be told to stop."""

    seconds_to_stop = _LINGER_SECONDS + 1
    _nanoseconds = time.time_ns()
    _lingers_until = math.inf
    _prompt: Any = None  # the bridge's newest to the operator, until it has been seen to

    def now(self) -> int:
        """Return the simulated time."""
        return self._nanoseconds

    def _join_graph(self) -> None:
        self._clock = self.publisher(topics.CLOCK) if self.parameter("own_clock") else None
        self._truth = self.publisher(topics.SIM_TRUTH)
        self._view = ViewPublisher(self)
        self.subscribe(topics.PROMPT, lambda prompt: setattr(self, "_prompt", prompt))

    def _publish_clock(self) -> None:
        if self._clock:
            self._clock.publish(Clock(clock=self.header().stamp))

    def _publish_truth(self, truth: Arrays) -> None:
        self._truth.publish(Truth(header=self.header(), arrays=write_arrays(truth)))

    def _is_over(self) -> bool:
        """Return whether the node has been asked to stop, and the bridge has gone."""
        if not self.stopping.is_set():
            return False
        self._lingers_until = min(self._lingers_until, time.monotonic() + _LINGER_SECONDS)
        has_bridge = self.ros.count_publishers(topics.PROMPT.name)
        return not has_bridge or time.monotonic() > self._lingers_until
