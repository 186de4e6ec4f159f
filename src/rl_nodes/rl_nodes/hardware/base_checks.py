"""`rl doctor`'s checks of a mobile base."""

import math
from collections.abc import Iterator
from typing import Any

from geometry_msgs.msg import Twist, TwistStamped
from nav_msgs.msg import Odometry

from rl_core.storage.messages.sensors import read_stamp
from rl_nodes.common.node import Node
from rl_nodes.hardware.findings import Finding, judged, offered, on_time
from rl_nodes.hardware.polled_topics import PolledTopics
from rl_nodes.hardware.wiring import BaseWiring

_READINGS_PER_DEADLINE = 4


class BaseChecks:
    """Checks the odometry and `cmd_vel`. It publishes nothing, not even a zero velocity."""

    def __init__(self, node: Node, wiring: BaseWiring) -> None:
        self._node = node
        self._wiring = wiring
        self._count = 0
        self._least_age = math.inf  # seconds
        self._topics = PolledTopics(node)
        self._topics.listen(wiring.name(wiring.drivers.odometry), Odometry, self._on_odometry)

    def _on_odometry(self, message: Any) -> None:
        self._count += 1
        self._least_age = min(self._least_age, self._node.seconds() - read_stamp(message) / 1e9)

    def _listeners(self) -> set[str]:
        """Return the message types that are awaited on `cmd_vel`."""
        name = self._wiring.name(self._wiring.drivers.cmd_vel)
        found = self._node.ros.get_subscriptions_info_by_topic(name)
        return {each.topic_type.rpartition("/")[2] for each in found}

    def offers(self) -> dict[str, list[Any]]:
        """Return the publishers of the base's driver, by topic."""
        topic = self._wiring.drivers.odometry
        return {topic: self._wiring.offers(topic)}

    def listen(self) -> None:
        """Take in what has come."""
        self._topics.poll()

    def all_heard(self) -> bool:
        """Return whether every driver has been found."""
        return bool(self._count and self._listeners())

    def start_counting(self) -> None:
        """Start to measure rates."""
        self._count = 0

    def findings(self, seconds: float) -> Iterator[Finding]:
        """Judge what came in the `seconds` since `start_counting`."""
        drivers = self._wiring.drivers
        stale = self._wiring.rig.safety.stale_seconds
        offer = offered(self._wiring, "odometry", drivers.odometry, Odometry)
        yield offer
        if not offer.remedy:
            rate = self._count / seconds
            remedy = "Raise the driver's rate, or safety.stale_seconds."
            enough = rate * stale >= _READINGS_PER_DEADLINE
            yield judged("odometry rate", f"{rate:.0f} Hz", enough, remedy)
        if self._count:
            yield on_time("odometry", self._least_age, stale)
        listeners = self._listeners()
        wanted = (TwistStamped if drivers.stamped else Twist).__name__
        seen = f"{drivers.cmd_vel} takes {' and '.join(sorted(listeners)) or 'nothing'}"
        remedy = "Start the base's driver. Set drivers.stamped to true if it takes TwistStamped."
        yield judged("velocity commands", seen, wanted in listeners, remedy)
