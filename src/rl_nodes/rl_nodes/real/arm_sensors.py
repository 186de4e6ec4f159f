"""What one arm's driver reports: its joints, the force on its tool, and its speed scaling."""

from collections import deque
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
from geometry_msgs.msg import WrenchStamped
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64

from rl_core.contracts.data import Array
from rl_core.storage.messages_sensors import read_stamp
from rl_core.storage.rig_files import driver_joints
from rl_nodes.node import TaskNode
from rl_nodes.real.wiring import SENSOR_QOS, Wiring
from rl_nodes.topics import Topic
from rl_nodes.watchdogs import Patience

MAX_AGE = 2.0  # seconds between a reading's stamp and our clock
SLIDER_REMEDY = "Play each robot's External Control program, with equal speed sliders."

_KEPT_FORCES = 50
_SLIDER_TOLERANCE = 0.02


class ArmSensors:
    """A reading counts only if it is whole, finite, new, and stamped about now."""

    def __init__(self, node: TaskNode, wiring: Wiring, arm: str, patience: Patience) -> None:
        self._node, self._patience = node, patience
        self.driver, self.names = wiring.rig.drivers.arms[arm], driver_joints(wiring.rig, arm)
        self.joints: Array = np.empty(0)  # (J,) radians
        self.stamp = 0.0  # of the joints, in seconds
        self.joints_heard = self.force_heard = -np.inf  # on the clock `patience`
        self.trouble = "nothing came"  # why the last joint state did not count
        self.count, self.least_age = 0, np.inf  # of the joint states that counted; seconds
        self.forces: deque[tuple[float, Array]] = deque(maxlen=_KEPT_FORCES)  # flange frame
        self._force_stamp = 0.0
        self.scaling: float | None = None  # 0 to 1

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
                self.trouble = f"it lacks {absent[0]}, and has {', '.join(by_name) or 'no names'}"
            return
        joints, stamp = np.array([by_name[name] for name in self.names]), read_stamp(message) / 1e9
        if not np.isfinite(joints).all():
            self.trouble = "its positions hold NaN"
        elif abs(age := self._node.seconds() - stamp) > MAX_AGE:
            self.trouble = f"its stamps are {abs(age):.1f} s {'old' if age > 0 else 'ahead'}"
        elif stamp == self.stamp:
            self.trouble = "its stamps stand still"
        else:
            self.joints, self.stamp, self.joints_heard = joints, stamp, self._patience.now
            self.trouble, self.count = "nothing came", self.count + 1
            self.least_age = min(self.least_age, age)

    def _on_wrench(self, message: Any) -> None:
        force = np.array([getattr(message.wrench.force, axis) for axis in "xyz"])
        stamp = read_stamp(message) / 1e9
        # Forces are averaged by their stamps. With one that stands still, a guard would trip late.
        is_new = stamp != self._force_stamp and abs(self._node.seconds() - stamp) <= MAX_AGE
        if is_new and np.isfinite(force).all():
            self.forces.append((stamp, force))
            self._force_stamp, self.force_heard = stamp, self._patience.now

    def _on_scaling(self, message: Any) -> None:
        if np.isfinite(message.data):
            self.scaling = float(np.clip(message.data / 100, 0, 1))


def listen_to_arms(node: TaskNode, wiring: Wiring, patience: Patience) -> dict[str, ArmSensors]:
    """Return every arm's sensors. A topic that arms share is decoded once."""
    sensors = {arm: ArmSensors(node, wiring, arm, patience) for arm in wiring.rig.arms}
    listeners: dict[tuple[str, type], list[Callable[[Any], None]]] = {}
    for name, kind, callback in (topic for each in sensors.values() for topic in each.topics()):
        listeners.setdefault((name, kind), []).append(callback)
    for (name, kind), callbacks in listeners.items():
        node.subscribe(Topic(wiring.name(name), kind, SENSOR_QOS), partial(_tell_all, callbacks))
    return sensors


def sliders(sensors: Mapping[str, ArmSensors]) -> tuple[str, bool]:
    """Return the arms' speed scalings as text, and whether they would all move, and in step."""
    known = {arm: each.scaling for arm, each in sensors.items() if each.scaling is not None}
    in_step = not known or 0 < min(known.values()) > max(known.values()) - _SLIDER_TOLERANCE
    return ", ".join(f"{arm} {scaling:.0%}" for arm, scaling in known.items()), in_step


def _tell_all(callbacks: list[Callable[[Any], None]], message: Any) -> None:
    for callback in callbacks:
        callback(message)
