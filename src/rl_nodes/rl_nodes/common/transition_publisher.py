"""Publishes transitions, and makes sure that the learner and the recorder get them."""

from collections import deque
from typing import Any

from rclpy.duration import Duration
from std_srvs.srv import Trigger

from rl_core.contracts.errors import RobotLearningError
from rl_nodes.common.node import Node
from rl_nodes.common.timeouts import DeadlineClock, Heartbeats
from rl_nodes.messages import topics

_DEAD_SECONDS = 5.0
_HAND_OVER_SECONDS = 4.0  # more than Fast DDS's default heartbeat, which prompts acknowledgement


class TransitionPublisher:
    """The publisher of `transitions`. It waits for the nodes that `learn` and `record` start."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self.publisher = node.publisher(topics.TRANSITIONS)
        self._save: dict[str, Any] = {}  # by node: the client of its service
        if node.parameter("learn"):
            self._save["learner"] = node.ros.create_client(Trigger, topics.SAVE_LEARNER)
        if node.parameter("record"):
            self._save["recorder"] = node.ros.create_client(Trigger, topics.SAVE_RECORDER)
        # Beside a real robot, play goes on without a learner that has died.
        self._clock = DeadlineClock(node)
        watches = node.parameter("learn") and node.parameter("rig")
        self._heartbeats = Heartbeats(node, self._clock) if watches else None

    def takes_part(self, name: str) -> bool:
        """Return whether a node's settings bear on this run.

        Onlookers' do not, and neither do those of a simulator that passes for real drivers.
        """
        if name in ("sim_drivers", "sim_base"):
            return bool(self._node.parameter("drivers") == "sim")
        return name in self._save or name not in ("learner", "recorder")

    def connect(self) -> None:
        """Wait until they listen."""
        for count, (name, save) in enumerate(self._save.items(), start=1):
            self._node.wait_for(f"the service `{save.srv_name}` of {name}", save.service_is_ready)
            self._wait_for_subscriptions(name, count)

    def _wait_for_subscriptions(self, name: str, count: int) -> None:
        what = f"{name} to subscribe to `{topics.TRANSITIONS.name}`"
        self._node.wait_for(what, lambda: self.publisher.get_subscription_count() >= count)

    def hand_over(self) -> None:
        """Wait for acknowledgement: what has none would die with this process."""
        self.publisher.wait_for_all_acked(Duration(seconds=_HAND_OVER_SECONDS))

    def wait_for_learner(self) -> str | None:
        """Return the path of a checkpoint of all that was published, or None without a learner.

        The learner may be far behind, so each update that it publishes renews the deadline.
        """
        if "learner" not in self._save:
            return None
        self.hand_over()
        node = self._node
        updates = deque[Any](maxlen=1)
        subscription = node.subscribe(topics.WEIGHTS, updates.append, raw=True)
        call = self._save["learner"].call_async(Trigger.Request())
        while not call.done():
            updates.clear()
            what = f"learner to answer `{topics.SAVE_LEARNER}`"
            node.wait_for(what, lambda: call.done() or bool(updates) or self._learner_is_dead())
            if self._learner_is_dead():
                return None
        node.ros.destroy_subscription(subscription)
        if not call.result().success:
            raise RobotLearningError(f"The learner did not save: {call.result().message}")
        return str(call.result().message)

    def _learner_is_dead(self) -> bool:
        self._clock.tick()
        return bool(self._heartbeats and self._heartbeats.silence("learner") > _DEAD_SECONDS)
