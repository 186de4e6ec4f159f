"""Reads topics that are too fast for an executor, which takes about a millisecond a message."""

from collections.abc import Callable
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.qos import QoSProfile, ReliabilityPolicy

from rl_nodes.common.node import Node

_DEPTH = 40  # a few polls' worth of a Franka's readings


class _NeverExecuted(ReentrantCallbackGroup):  # type: ignore[misc]
    def can_execute(self, _entity: object) -> bool:
        return False


class PolledTopics:
    """Subscriptions whose messages wait for `poll`. A topic that several hear is decoded once."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._group = _NeverExecuted()
        self._topics: dict[tuple[str, type], tuple[Any, list[Callable[[Any], None]]]] = {}

    def listen(self, name: str, kind: type, callback: Callable[[Any], None]) -> None:
        """Subscribe with best effort, which matches any publisher."""
        if (name, kind) not in self._topics:
            qos = QoSProfile(depth=_DEPTH, reliability=ReliabilityPolicy.BEST_EFFORT)
            subscription = self._node.ros.create_subscription(
                kind, name, lambda _message: None, qos, callback_group=self._group
            )
            self._topics[name, kind] = subscription, []
        self._topics[name, kind][1].append(callback)

    def poll(self) -> None:
        """Pass on what has come since the last call."""
        for subscription, callbacks in self._topics.values():
            for _ in range(_DEPTH):
                taken = subscription.handle.take_message(subscription.msg_type, False)
                if taken is None:
                    break
                for callback in callbacks:
                    callback(taken[0])
