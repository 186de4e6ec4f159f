"""An executor for the nodes that each primitive passes through, where every message is waited for.

rclpy's own makes a timer, a task and two wait sets for each callback. With cold caches, that takes
over half a millisecond, and a primitive is some fifteen callbacks.
"""

import threading
from contextlib import suppress
from typing import Any

from rclpy.executors import SingleThreadedExecutor
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.waitable import Waitable


def _run_timer(timer: Any) -> None:
    if timer.handle.is_timer_ready():  # an earlier callback may have reset it
        timer.handle.call_timer()
        timer.callback()


def _run_subscription(subscription: Any) -> None:
    with subscription.handle:
        taken = subscription.handle.take_message(subscription.msg_type, subscription.raw)
    if taken:
        subscription.callback(taken[0])


def _run_client(client: Any) -> None:
    with client.handle:
        header, response = client.handle.take_response(client.srv_type.Response)
    if header:
        with suppress(KeyError):  # the call was cancelled
            client.get_pending_request(header.request_id.sequence_number).set_result(response)


def _run_service(service: Any) -> None:
    with service.handle:
        request, header = service.handle.service_take_request(service.srv_type.Request)
    if header:
        response = service.callback(request, service.srv_type.Response())
        with suppress(rclpy_implementation.RCLError):  # the client has gone
            service.send_response(response, header)


class DirectExecutor(SingleThreadedExecutor):  # type: ignore[misc]
    """Calls one node's callbacks at once. They must be plain functions, in the default group.

    rclpy's executor keeps only the waitables, which warn of incompatible QoS, and runs when idle.
    """

    def __init__(self) -> None:
        super().__init__()
        self._sizes: tuple[int, ...] = ()
        self._wait_set: Any = None
        self._waiting = threading.Lock()
        self._is_closed = False

    def can_execute(self, entity: Any) -> bool:
        return isinstance(entity, Waitable) and bool(super().can_execute(entity))

    def remove_node(self, node: Any) -> None:
        """Call this before the node is destroyed, which must not happen during a wait."""
        self._is_closed = True
        with self._waiting:
            super().remove_node(node)

    def spin_once(self, timeout_sec: float) -> None:
        """Run every callback that is due once any is, or return after `timeout_sec`."""
        with self._waiting:
            due = [] if self._is_closed else self._wait(timeout_sec)
        for run, entity in due:
            run(entity)
        if not due:
            super().spin_once(0)

    def _wait(self, seconds: float) -> list[tuple[Any, Any]]:
        (node,) = self.get_nodes()
        timers = list(node.timers)
        subscriptions = list(node.subscriptions)
        clients = list(node.clients)
        services = list(node.services)
        sizes = len(subscriptions), 0, len(timers), len(clients), len(services), 0
        if sizes != self._sizes:
            self._wait_set = rclpy_implementation.WaitSet(*sizes, self.context.handle)
            self._sizes = sizes
        wait_set = self._wait_set
        kinds = (
            ("timer", timers, wait_set.add_timer, _run_timer),
            ("subscription", subscriptions, wait_set.add_subscription, _run_subscription),
            ("client", clients, wait_set.add_client, _run_client),
            ("service", services, wait_set.add_service, _run_service),
        )
        wait_set.clear_entities()
        for _, entities, add, _ in kinds:
            for entity in entities:
                add(entity.handle)
        wait_set.wait(round(seconds * 1e9))
        due = []
        for kind, entities, _, run in kinds:
            if entities and (ready := wait_set.get_ready_entities(kind)):
                due += [(run, each) for each in entities if each.handle.pointer in ready]
        return due
