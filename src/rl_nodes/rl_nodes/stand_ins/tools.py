"""Speaks for simulated grippers and switches as their controllers do."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from control_msgs.action import GripperCommand
from rclpy.action import GoalResponse
from std_srvs.srv import SetBool
from ur_msgs.srv import SetIO

from rl_core.contracts.drivers import GripperDriver
from rl_nodes.node import TaskNode
from rl_nodes.real.wiring import GRIPPER_ACTIONS, Wiring
from rl_nodes.stand_ins.goals import GoalServer

_STROKE_SECONDS = 0.15
_HELD_SHARE = 0.03  # of the stroke, by which what is held keeps the fingers apart


class GripperStandIn:
    """Closing on something stalls, which aborts the goal. `switch` tells whether it holds."""

    def __init__(
        self, node: TaskNode, wiring: Wiring, driver: GripperDriver, switch: Callable[[bool], bool]
    ) -> None:
        self._node, self._driver, self._switch = node, driver, switch
        self._type = GRIPPER_ACTIONS[driver.type]
        name = wiring.name(driver.action)
        self._server = GoalServer(node, self._type, name, self._start, self._judge)
        self._wanted, self._due = driver.open, 0.0

    def _judge(self, goal: Any) -> Any:
        whole = self._type is GripperCommand or len(goal.command.position) == 1
        return GoalResponse.ACCEPT if whole else GoalResponse.REJECT

    def _start(self, goal: Any) -> None:
        position = goal.command.position
        self._wanted = position if self._type is GripperCommand else position[0]
        self._due = self._node.seconds() + _STROKE_SECONDS

    def finish_goal(self) -> None:
        """End the goal once the fingers have had their time."""
        if not self._server.busy or self._node.seconds() < self._due:
            return
        driver, wanted = self._driver, self._wanted
        stalled = self._switch(abs(wanted - driver.closed) < abs(wanted - driver.open))
        position = (
            driver.closed + _HELD_SHARE * (driver.open - driver.closed) if stalled else wanted
        )
        result = self._type.Result(stalled=stalled, reached_goal=not stalled)
        if self._type is GripperCommand:
            result.position = position
        else:
            result.state.position = [position]
        self._server.finish(result, succeeded=not stalled)


def serve_switches(node: TaskNode, wiring: Wiring, switch: Callable[[str, bool], bool]) -> None:
    """Offer every switch's service. Tools may share a SetIO service, on different pins."""

    def on_request(arms: Mapping[int | None, str], request: Any, response: Any) -> Any:
        if isinstance(request, SetBool.Request):
            arm, on = arms.get(None), request.data
        else:
            digital = request.fun == SetIO.Request.FUN_SET_DIGITAL_OUT
            arm, on = arms.get(request.pin) if digital else None, request.state > 0.5
        if arm:
            switch(arm, on)
        response.success = arm is not None
        return response

    services: dict[str, dict[int | None, str]] = {}
    for arm, driver in wiring.rig.drivers.arms.items():
        if driver.switch:
            services.setdefault(driver.switch.service, {})[driver.switch.pin] = arm
    for name, arms in services.items():
        kind = SetBool if None in arms else SetIO
        node.ros.create_service(kind, wiring.name(name), partial(on_request, arms))
