"""The console's second node, which lives in the namespace of the graph that it has joined."""

import threading
from collections.abc import Callable, Mapping
from typing import Any

from rl_nodes.common.node import Node
from rl_nodes.messages.topics import Topic


class Link(Node):
    """Hears its topics only when polled, so a fast graph costs no more than a slow one."""

    def __init__(self, namespace: str, stopping: threading.Event) -> None:
        super().__init__("console_link", stopping, namespace)
        self.leader_parameters: Mapping[str, str] = {}
        self._polled: list[Any] = []

    def parameter(self, name: str) -> Any:
        """Return the graph's own `rig` or `drivers`, by which its drivers are found."""
        return self.leader_parameters.get(name, "")

    def subscribe(self, topic: Topic, callback: Callable[[Any], None], *, raw: bool = False) -> Any:
        """Subscribe to a topic, whose messages then wait for `poll`."""
        self._polled.append(super().subscribe(topic, callback, raw=raw))
        return self._polled[-1]

    def unsubscribe(self, subscription: Any) -> None:
        """Undo `subscribe`."""
        self._polled.remove(subscription)
        self.ros.destroy_subscription(subscription)

    def poll(self) -> None:
        """Pass on the messages that have been kept since the last call."""
        for each in list(self._polled):
            for _ in range(each.qos_profile.depth):
                if (taken := each.handle.take_message(each.msg_type, each.raw)) is None:
                    break
                each.callback(taken[0])
