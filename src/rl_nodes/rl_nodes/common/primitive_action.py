"""Both ends of the action `execute_primitive`, for one goal at a time.

They speak ROS's action protocol, so either works with any other client or server. rclpy's classes
send and decode the status of every goal of the last 15 minutes, three times for each new goal.
After a few hundred primitives, that takes longer than simulating one.
"""

from collections.abc import Callable
from typing import Any
from uuid import uuid4

import numpy as np
from action_msgs.msg import GoalInfo, GoalStatus, GoalStatusArray
from action_msgs.srv import CancelGoal
from rclpy.qos import QoSProfile, qos_profile_action_status_default
from unique_identifier_msgs.msg import UUID

from rl_core.contracts.errors import RobotLearningError
from rl_interfaces.action import ExecutePrimitive
from rl_nodes.common.node import Node
from rl_nodes.messages.topics import EXECUTE_PRIMITIVE, Topic

_PARTS = f"{EXECUTE_PRIMITIVE}/_action"
_SEND_GOAL = ExecutePrimitive.Impl.SendGoalService
_GET_RESULT = ExecutePrimitive.Impl.GetResultService
_FEEDBACK = Topic(f"{_PARTS}/feedback", ExecutePrimitive.Impl.FeedbackMessage, QoSProfile(depth=10))
STATUS = Topic(f"{_PARTS}/status", GoalStatusArray, qos_profile_action_status_default)
KEPT_RESULTS = 1000


class PrimitiveClient:
    """Has a bridge execute a goal, and waits for the result."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._send = node.ros.create_client(_SEND_GOAL, f"{_PARTS}/send_goal")
        self._get = node.ros.create_client(_GET_RESULT, f"{_PARTS}/get_result")

    def server_is_ready(self) -> bool:
        return bool(self._send.service_is_ready() and self._get.service_is_ready())

    def execute(self, what: str, goal: ExecutePrimitive.Goal) -> Any:
        """Return the goal's result. `what` names the wait."""
        goal_id = UUID(uuid=np.frombuffer(uuid4().bytes, np.uint8))
        sent = self._send.call_async(_SEND_GOAL.Request(goal_id=goal_id, goal=goal))
        if not self._node.result_of(what, sent).accepted:
            raise RobotLearningError(f"`{EXECUTE_PRIMITIVE}` rejected {goal.action.name}.")
        asked = self._get.call_async(_GET_RESULT.Request(goal_id=goal_id))
        return self._node.result_of(what, asked).result


class PrimitiveServer:
    """Executes each goal to its end. `execute` returns a result, whose `error` aborts the goal."""

    def __init__(self, node: Node, execute: Callable[[Any], Any]) -> None:
        self._node = node
        self._execute = execute
        self._accepted: tuple[GoalInfo, Any] | None = None
        self._results: dict[bytes, Any] = {}  # by goal id, the oldest first
        self._status = node.publisher(STATUS)
        node.publisher(_FEEDBACK)  # there is none, but clients wait for the topic
        node.ros.create_service(CancelGoal, f"{_PARTS}/cancel_goal", self._on_cancel)
        node.ros.create_service(_GET_RESULT, f"{_PARTS}/get_result", self._on_get_result)
        node.ros.create_service(_SEND_GOAL, f"{_PARTS}/send_goal", self._on_goal)

    def execute_accepted(self) -> None:
        """Call this after every spin, so that no request finds a goal unfinished."""
        if self._accepted is None:
            return
        info, goal = self._accepted
        self._accepted = None
        self._publish_status(info, GoalStatus.STATUS_EXECUTING)
        result = self._execute(goal)
        status = GoalStatus.STATUS_ABORTED if result.error else GoalStatus.STATUS_SUCCEEDED
        self._publish_status(info, status)
        self._results[bytes(info.goal_id.uuid)] = _GET_RESULT.Response(status=status, result=result)
        if len(self._results) > KEPT_RESULTS:
            del self._results[next(iter(self._results))]

    def _publish_status(self, info: GoalInfo, status: int) -> None:
        newest = GoalStatus(goal_info=info, status=status)
        self._status.publish(GoalStatusArray(status_list=[newest]))

    def _on_goal(self, request: Any, response: Any) -> Any:
        if bytes(request.goal_id.uuid) not in self._results:
            response.accepted = True
            response.stamp = self._node.header().stamp
            self._accepted = GoalInfo(goal_id=request.goal_id, stamp=response.stamp), request.goal
        return response

    def _on_get_result(self, request: Any, unknown: Any) -> Any:
        return self._results.get(bytes(request.goal_id.uuid), unknown)

    def _on_cancel(self, _request: Any, response: Any) -> Any:
        response.return_code = CancelGoal.Response.ERROR_REJECTED
        return response
