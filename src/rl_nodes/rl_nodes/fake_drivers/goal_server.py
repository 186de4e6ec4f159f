"""An action server whose one goal is carried out by the simulator's loop."""

import time
from collections.abc import Callable
from typing import Any

from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.task import Future

from rl_nodes.common.node import Node


class GoalServer:
    """Serves an action. As in ros2_controllers, a new goal replaces the old one."""

    def __init__(
        self,
        node: Node,
        action: Any,
        name: str,
        start: Callable[[Any], None],
        judge: Callable[[Any], Any] = lambda goal: GoalResponse.ACCEPT,
    ) -> None:
        self._node = node
        self.action = action
        self._start = start
        self._goal: Any = None
        self._ended: Any = None
        self.cancelled_at = 0.0  # seconds of the wall clock
        server = ActionServer(
            node.ros,
            action,
            name,
            self._execute,
            goal_callback=judge,
            cancel_callback=self._on_cancel,
            callback_group=ReentrantCallbackGroup(),
            result_timeout=10,
        )
        node.also_destroy.append(server)

    def _on_cancel(self, _goal: Any) -> Any:
        self.cancelled_at = time.time()
        return CancelResponse.ACCEPT

    @property
    def busy(self) -> bool:
        """Whether it has a goal."""
        return self._goal is not None

    @property
    def cancelled(self) -> bool:
        """Whether its goal is to be cancelled."""
        return bool(self._goal.is_cancel_requested)

    def finish(self, result: Any, *, succeeded: bool) -> None:
        """End the goal."""
        goal = self._goal
        self._goal = None
        if goal.is_cancel_requested:
            goal.canceled()
        elif succeeded:
            goal.succeed()
        else:
            goal.abort()
        self._ended.set_result(result)

    async def _execute(self, goal: Any) -> Any:
        if self.busy:
            self.finish(self.action.Result(), succeeded=False)
        self._goal = goal
        self._ended = Future(executor=self._node.ros.executor)
        self._start(goal.request)
        return await self._ended
