"""`rl doctor`'s checks of the arms and their tools."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from control_msgs.msg import JointTrajectoryControllerState
from rcl_interfaces.srv import GetParameters
from scipy.spatial.transform import Rotation

from rl_core.config.drivers import TABLE_FRAME
from rl_core.contracts.data import Array
from rl_core.control.moves import parked
from rl_core.control.trajectories import WIDEST_TURN
from rl_core.geometry.kinematics import Kinematics
from rl_core.geometry.poses import matrix_from_pose
from rl_core.geometry.table_frame import base_link
from rl_core.geometry.transform_tree import MissingTransform, TransformTree
from rl_nodes.common.node import Node
from rl_nodes.common.timeouts import DeadlineClock
from rl_nodes.hardware.arm_clients import Controller
from rl_nodes.hardware.arm_sensors import RELAYED, SLIDER_REMEDY, WorkcellSensors, sliders
from rl_nodes.hardware.descriptions import DescriptionCheck
from rl_nodes.hardware.findings import CLOCK_REMEDY, Finding, judged, offered, on_time
from rl_nodes.hardware.grippers import tool_client
from rl_nodes.hardware.wiring import SENSOR_QOS, Wiring
from rl_nodes.messages.topics import Topic

_READINGS_PER_DEADLINE = 4
_MAX_SHIFT = 0.005  # metres between tf's base and the rig's
_MAX_TURN = 0.01  # radians between tf's base and the rig's
_BASE_REMEDY = (
    "Give the arm the same place in its description as in the rig. `base_yaw` turns `base_link`, "
    "which is half a turn from the `base` that a UR's pendant shows."
)
_TOOL_REMEDY = "Start its controller. Compare name and type with `ros2 action list -t`, or service."
_INACTIVE_REMEDY = (
    "On a UR, play the External Control program. Otherwise run "
    "`ros2 control switch_controllers --activate NAME`."
)


class _Activity:
    """An inactive controller still offers its action, but no longer publishes its state."""

    def __init__(self, node: Node, wiring: Wiring, arm: str) -> None:
        self._node = node
        self._topic = wiring.name(f"{wiring.rig.drivers.arms[arm].controller}/controller_state")
        self.heard = False
        topic = Topic(self._topic, JointTrajectoryControllerState, SENSOR_QOS)
        # Not decoded, since the message has gained a field within Jazzy.
        self._subscription = node.subscribe(topic, lambda _: setattr(self, "heard", True), raw=True)

    def listen(self) -> None:
        """One message is enough, and up to a thousand come each second."""
        if self.heard and self._subscription:
            self._node.ros.destroy_subscription(self._subscription)
            self._subscription = None

    def is_inactive(self) -> bool:
        """Return whether the state is offered, and has not come."""
        return not self.heard and bool(self._node.ros.count_publishers(self._topic))


class ArmChecks:
    """Checks every arm. Its clients only look for their servers, and send them no command."""

    def __init__(self, node: Node, wiring: Wiring, tree: TransformTree) -> None:
        self._node = node
        self._wiring = wiring
        self._rig = wiring.rig
        self._workcell = WorkcellSensors(node, wiring, DeadlineClock(node))
        self._sensors = self._workcell.arms
        self._tree = tree
        self._controllers = {arm: Controller(node, wiring, arm) for arm in self._sensors}
        self._activities = {arm: _Activity(node, wiring, arm) for arm in self._sensors}
        self._models = {arm: DescriptionCheck(node, wiring, arm) for arm in self._sensors}
        self._tools = {arm: tool_client(node, wiring, arm, self._workcell) for arm in self._sensors}
        self._parameters = {
            arm: node.ros.create_client(
                GetParameters, wiring.name(f"{driver.controller}/get_parameters")
            )
            for arm, driver in self._rig.drivers.arms.items()
        }

    def offers(self) -> dict[str, list[Any]]:
        """Return the publishers of the drivers that are also sent goals, by topic."""
        sensors: list[Any] = [*self._sensors.values(), *self._workcell.fingers.values()]
        return {each.topic: self._wiring.offers(each.topic) for each in sensors}

    def listen(self) -> None:
        """Take in what has come."""
        self._workcell.poll()
        for activity in self._activities.values():
            activity.listen()

    def all_heard(self) -> bool:
        """Return whether every driver has been found."""
        sensors: list[Any] = [*self._sensors.values(), *self._workcell.fingers.values()]
        clients = [*self._controllers.values(), *self._tools.values()]
        if any(each.is_inactive() for each in self._activities.values()):
            return False
        return all(c.is_ready() for c in clients) and all(each.count for each in sensors)

    def start_counting(self) -> None:
        """Start to measure rates, and ask the controllers for their joints."""
        self._counts = {arm: sensors.count for arm, sensors in self._sensors.items()}
        request = GetParameters.Request(names=["joints"])
        self._answers: dict[str, Any] = {
            arm: client.call_async(request) for arm, client in self._parameters.items()
        }

    def joints(self) -> Array:
        """Return the measured joints, with `home_joints` for an arm that has none."""
        rows: list[Any] = []
        for name, arm in sorted(self._rig.arms.items()):
            sensors = self._sensors[name]
            rows.append(sensors.joints if sensors.count else arm.home_joints)
        return np.array(rows)

    def findings(self, seconds: float) -> Iterator[Finding]:
        """Judge what came in the `seconds` since `start_counting`."""
        for arm, sensors in self._sensors.items():
            for name, kind, _ in sensors.topics():
                yield offered(self._wiring, arm, name, kind)
            yield from self._joint_findings(arm, seconds)
            yield from self._controller_findings(arm)
            if sensors.driver.wrench:
                seen = "has readings" if sensors.forces else "has no finite, fresh reading"
                remedy = "Activate force_torque_sensor_broadcaster, and check its stamps."
                yield judged(f"{arm} force sensor", seen, sensors.forces, remedy)
            tool = self._tools[arm]
            seen = f"{tool.name} is {'there' if tool.is_ready() else 'absent'}"
            yield judged(f"{arm} tool", seen, tool.is_ready(), _TOOL_REMEDY)
            if fingers := self._workcell.fingers.get(arm):
                seen = f"at {fingers.position:.3f}" if fingers.count else "no position came"
                remedy = f"On {fingers.topic}, {fingers.trouble}."
                yield judged(f"{arm} fingers", seen, fingers.count, remedy)
            yield self._base_finding(arm)
            yield from self._models[arm].findings()
        seen, in_step = sliders(self._sensors)
        if seen:
            yield judged("speed scaling", seen, in_step, SLIDER_REMEDY)

    def _joint_findings(self, arm: str, seconds: float) -> Iterator[Finding]:
        sensors = self._sensors[arm]
        stale = self._rig.safety.stale_seconds
        if not sensors.count:
            remedy = f"Set the arm's `prefix` or `joints` to the driver's names. {CLOCK_REMEDY}"
            yield Finding(f"{arm} joint names", f"on its topic, {sensors.trouble}", remedy)
            return
        if self._wiring.is_relayed(sensors.topic):
            yield Finding(
                f"{arm} joints", f"{sensors.topic} is relayed", f"It comes from {RELAYED}"
            )
        rate = (sensors.count - self._counts[arm]) / seconds
        remedy = "Raise joint_state_broadcaster's rate, or safety.stale_seconds."
        enough = rate * stale >= _READINGS_PER_DEADLINE
        yield judged(f"{arm} joints", f"all named, at {rate:.0f} Hz", enough, remedy)
        yield on_time(f"{arm} joints", sensors.least_age, stale)
        kinematics = Kinematics(self._rig.arms[arm])
        park = parked(self._rig)[arm]
        home = kinematics.solve(park.position[None], park.direction[None])[0]
        turn = np.abs(sensors.joints - home).max()
        remedy = f"Guide it by hand to about {home.round(2).tolist()} rad."
        seen = f"within {turn:.2f} rad of `park`"
        yield judged(f"{arm} posture", seen, turn <= WIDEST_TURN, remedy)

    def _base_finding(self, arm: str) -> Finding:
        """RViz, and a camera with `pose: tf`, go by where tf has the arm."""
        frame, expected = base_link(self._rig, arm)
        subject = f"{arm} base"
        if not self._tree.links_at(frame) - {TABLE_FRAME}:
            remedy = (
                "Start its robot_state_publisher, or name the frame as the arm's `base_frame`. "
                "Without it, RViz cannot show the planned moves."
            )
            return Finding(subject, f"tf has no frame {frame}", remedy)
        try:
            found = self._tree.lookup(self._rig.drivers.world_frame, frame, self._node.now())
        except MissingTransform as error:
            return Finding(subject, f"there is no {error}", _BASE_REMEDY)
        change = np.linalg.solve(expected, matrix_from_pose(found))
        shift = np.linalg.norm(change[:3, 3])
        turn = Rotation.from_matrix(change[:3, :3]).magnitude()
        seen = f"tf has {frame} {1000 * shift:.0f} mm and {np.degrees(turn):.1f}° from the rig's"
        return judged(subject, seen, shift <= _MAX_SHIFT and turn <= _MAX_TURN, _BASE_REMEDY)

    def _controller_findings(self, arm: str) -> Iterator[Finding]:
        controller = self._controllers[arm]
        answer = self._answers[arm]
        activity = self._activities[arm]
        name = self._rig.drivers.arms[arm].controller
        subject = f"{arm} controller"
        if not controller.is_ready():
            remedy = "Load it, and compare the name with `ros2 control list_controllers`."
            yield Finding(subject, f"{controller.name} is absent", remedy)
        elif activity.is_inactive():
            yield Finding(subject, f"{name} is loaded, but not active", _INACTIVE_REMEDY)
        elif activity.heard:
            yield Finding(subject, f"{name} is active")
        else:
            yield Finding(subject, f"{name} is there, and does not tell whether it is active")
        values = answer.result().values if answer.done() else []
        if values and (names := list(values[0].string_array_value)):
            fits = sorted(names) == sorted(self._sensors[arm].names)
            remedy = "Set the arm's `prefix` or `joints` to these, or name its own controller."
            yield judged(f"{arm} controller's joints", ", ".join(names), fits, remedy)
