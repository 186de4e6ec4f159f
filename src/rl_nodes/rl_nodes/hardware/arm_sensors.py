"""What an arm's driver reports: its joints, its fingers, the force on its tool, and its speed."""

import math
from collections import deque
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from geometry_msgs.msg import WrenchStamped
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64

from rl_core.contracts.data import Array
from rl_core.contracts.errors import RobotLearningError
from rl_core.control.grippers import gripper_interface
from rl_core.storage.messages.sensors import read_stamp
from rl_core.storage.rig_files import driver_joints
from rl_nodes.common.node import Node
from rl_nodes.common.timeouts import DeadlineClock
from rl_nodes.hardware.polled_topics import PolledTopics
from rl_nodes.hardware.wiring import Wiring

MAX_AGE = 2.0  # seconds between a reading's stamp and our clock
SLIDER_REMEDY = "Play each robot's External Control program, with equal speed sliders."
RELAYED = (
    "joint_state_publisher, which gives old positions new stamps and so would hide a dead driver. "
    "Give the arm its driver's own `joint_states`."
)

_KEPT_FORCES = 500
_SLIDER_TOLERANCE = 0.02
_FINGER_JITTER = 0.015  # of the stroke; a Robotiq at rest may flicker by one count


class ArmSensors:
    """One arm's readings. Each counts only if it is whole, finite, new, and stamped about now."""

    def __init__(self, wiring: Wiring, arm: str, clock: DeadlineClock) -> None:
        self.polled_at = 0.0  # ROS seconds; to ask for the time takes longer than a reading does
        self._clock = clock
        self.driver = wiring.rig.drivers.arms[arm]
        self.topic = self.driver.joint_states
        self.names = driver_joints(wiring.rig, arm)
        self._joints: list[float] = []
        self._other_names: set[str] = set()
        self.stamp = 0.0  # of the joints, in seconds
        self.joints_heard = -np.inf  # on the `DeadlineClock`
        self.force_heard = -np.inf
        self.trouble = "nothing came"  # why the last joint state did not count
        self.count = 0  # of the joint states that counted
        self.least_age = np.inf  # seconds
        # Stamps, and newtons in the flange's frame.
        self.forces: deque[tuple[float, tuple[float, float, float]]] = deque(maxlen=_KEPT_FORCES)
        self._force_stamp = 0.0
        self.scaling: float | None = None  # 0 to 1

    @property
    def joints(self) -> Array:
        """The newest, (J,) radians."""
        return np.array(self._joints)

    def topics(self) -> list[tuple[str, type, Callable[[Any], None]]]:
        """Return the name, type and callback of each topic to listen to."""
        wanted = [
            (self.driver.joint_states, JointState, self._on_joints),
            (self.driver.wrench, WrenchStamped, self._on_wrench),
            (self.driver.speed_scaling, Float64, self._on_scaling),
        ]
        return [(name, kind, callback) for name, kind, callback in wanted if name]

    def _on_joints(self, message: Any) -> None:
        by_name = dict(zip(message.name, message.position, strict=False))
        if absent := [name for name in self.names if name not in by_name]:
            if not self.count:  # other arms and grippers share the topic
                self._other_names.update(by_name)
                names = ", ".join(sorted(self._other_names)) or "no names"
                self.trouble = f"it lacks {absent[0]}, and has {names}"
            return
        joints = [by_name[name] for name in self.names]
        stamp = read_stamp(message) / 1e9
        age = self.polled_at - stamp
        if not math.isfinite(sum(joints)):
            self.trouble = "its positions hold NaN"
        elif abs(age) > MAX_AGE:
            self.trouble = f"its stamps are {abs(age):.1f} s {'old' if age > 0 else 'ahead'}"
        elif stamp == self.stamp:
            self.trouble = "its stamps stand still"
        else:
            self._joints = joints
            self.stamp = stamp
            self.joints_heard = self._clock.now
            self.trouble = "nothing came"
            self.count += 1
            self.least_age = min(self.least_age, age)

    def _on_wrench(self, message: Any) -> None:
        vector = message.wrench.force
        force = vector.x, vector.y, vector.z
        stamp = read_stamp(message) / 1e9
        # Forces are averaged by their stamps. With one that stands still, a guard would trip late.
        is_new = stamp != self._force_stamp and abs(self.polled_at - stamp) <= MAX_AGE
        if is_new and math.isfinite(sum(force)):
            self.forces.append((stamp, force))
            self._force_stamp = stamp
            self.force_heard = self._clock.now

    def _on_scaling(self, message: Any) -> None:
        if math.isfinite(message.data):
            self.scaling = min(max(message.data / 100, 0.0), 1.0)


class FingerSensor:
    """The joint of a gripper, and since when it has rested."""

    def __init__(self, wiring: Wiring, arm: str, clock: DeadlineClock) -> None:
        driver = wiring.rig.drivers.arms[arm]
        assert driver.gripper
        self._clock = clock
        self._stale_seconds = wiring.rig.safety.stale_seconds
        interface = gripper_interface(driver)
        self._names = interface.joints
        self._others: set[str] = set()
        self.topic = interface.joint_states
        self.jitter = _FINGER_JITTER * abs(driver.gripper.open - driver.gripper.closed)
        self.position = math.inf
        self._rests_at = math.inf
        self.stamp = 0.0  # seconds, on the driver's clock
        self.moved_at = 0.0  # the stamp of the last motion
        self.count = 0
        self._heard = -math.inf

    @property
    def trouble(self) -> str:
        """Why nothing has counted."""
        others = f", only {', '.join(sorted(self._others))}" if self._others else ""
        return (
            f"no position of {' or '.join(self._names)} came{others}. "
            "Give the gripper its `joint` and `joint_states`"
        )

    def hear(self, message: Any) -> None:
        """Take a JointState, which may be of other joints."""
        by_name = dict(zip(message.name, message.position, strict=False))
        position = next((by_name[name] for name in self._names if name in by_name), math.nan)
        stamp = read_stamp(message) / 1e9
        if not math.isfinite(position) or stamp == self.stamp:
            if not self.count:
                self._others.update(by_name)
            return
        if abs(position - self._rests_at) > self.jitter:
            self._rests_at = position
            self.moved_at = stamp
        self.position = position
        self.stamp = stamp
        self.count += 1
        self._heard = self._clock.now

    def check_fresh(self) -> None:
        """Raise `RobotLearningError` if the readings have stopped."""
        if self._clock.now - self._heard > self._stale_seconds:
            raise RobotLearningError(f"The fingers' joint states on {self.topic} are stale.")


class WorkcellSensors:
    """Every arm's sensors, and the fingers of those with a gripper. They change only in `poll`."""

    def __init__(self, node: Node, wiring: Wiring, clock: DeadlineClock) -> None:
        self._node = node
        self._topics = PolledTopics(node)
        drivers = wiring.rig.drivers.arms
        self.arms = {arm: ArmSensors(wiring, arm, clock) for arm in wiring.rig.arms}
        self.fingers = {
            arm: FingerSensor(wiring, arm, clock) for arm in drivers if drivers[arm].gripper
        }
        for sensors in self.arms.values():
            for name, kind, callback in sensors.topics():
                self._topics.listen(wiring.name(name), kind, callback)
        for fingers in self.fingers.values():
            self._topics.listen(wiring.name(fingers.topic), JointState, fingers.hear)

    def poll(self) -> None:
        """Take in what has come."""
        now = self._node.seconds()
        for sensors in self.arms.values():
            sensors.polled_at = now
        self._topics.poll()


def sliders(sensors: Mapping[str, ArmSensors]) -> tuple[str, bool]:
    """Return the arms' speed scalings as text, and whether they would all move, and in step."""
    known = {arm: each.scaling for arm, each in sensors.items() if each.scaling is not None}
    slowest = min(known.values(), default=1.0)
    fastest = max(known.values(), default=1.0)
    in_step = slowest > 0 and slowest > fastest - _SLIDER_TOLERANCE
    return ", ".join(f"{arm} {scaling:.0%}" for arm, scaling in known.items()), in_step
