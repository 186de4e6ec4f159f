"""Publishes the arms' joints, forces and base frames as their drivers do, and as often."""

from array import array
from collections.abc import Callable, Mapping

import numpy as np
from builtin_interfaces.msg import Time
from sensor_msgs.msg import JointState
from tf2_msgs.msg import TFMessage

from rl_core.config.drivers import TABLE_FRAME
from rl_core.config.rig_file import RigFile
from rl_core.contracts.data import Array, Pose
from rl_core.geometry.poses import compose, pose_from_matrix
from rl_core.geometry.table_frame import base_link, table_in_base
from rl_nodes.common.node import Node
from rl_nodes.fake_drivers.arm import FakeArmDriver
from rl_nodes.hardware.wiring import Wiring
from rl_nodes.messages.sensors import write_transform

_ENCODER_NOISE = 1e-5  # radians
_UR_RATE = 500.0  # readings per second
_FRANKA_RATE = 1000.0  # readings per second
_SCALING_RATE = 100.0


def tf_root(rig: RigFile) -> tuple[str, Pose]:
    """Return the root of the drivers' tf, and the pose of the rig's origin in it.

    As in a UR's description, `world` lies at the first arm's base, and not mid-table.
    """
    if rig.drivers.world_frame != TABLE_FRAME:
        return rig.drivers.world_frame, pose_from_matrix(np.eye(4))
    return "world", pose_from_matrix(table_in_base(rig)[1])


class Broadcasters:
    """Publishes all arms' readings, by the wall clock, so that a bridge has a robot's load."""

    def __init__(
        self,
        node: Node,
        wiring: Wiring,
        arms: Mapping[str, FakeArmDriver],
        fault: Callable[[str], str],
    ) -> None:
        rig = wiring.rig
        self._arms = arms
        self._fault = fault
        has_franka = any(
            arm.gripper and arm.gripper.type_name == "FrankaHand"
            for arm in rig.drivers.arms.values()
        )
        rate = rig.simulation.update_rate or (_FRANKA_RATE if has_franka else _UR_RATE)
        speed = node.parameter("speed") if node.parameter("own_clock") else 1.0
        self._period = 1e9 * speed / rate  # nanoseconds
        self._publishers = {
            topic: node.ros.create_publisher(JointState, wiring.name(topic), 10)
            for topic in {arm.driver.joint_states for arm in arms.values()}
        }
        self._rng = np.random.default_rng(0)
        root, root_from_table = tf_root(rig)
        links = [
            write_transform(
                node.header(root), frame, compose(root_from_table, pose_from_matrix(pose))
            )
            for frame, pose in (base_link(rig, arm) for arm in rig.arms)
        ]
        node.publisher(wiring.tf_topics()[1]).publish(TFMessage(transforms=links))

    def publish(
        self, span: tuple[int, int], paths: Mapping[str, Array], forces: Mapping[str, Array]
    ) -> None:
        """Publish the readings of a `span` of nanoseconds.

        `paths` (T, J) are each arm's joints at equal steps from its start to its end. `forces` (3,)
        are on the tools at its end, in the world frame.
        """
        began, ended = span
        count = max(round((ended - began) / self._period), 1)
        shares = np.arange(1, count + 1) / count
        states = [
            (publisher, *self._joint_states(topic, paths, shares, (ended - began) / 1e9))
            for topic, publisher in self._publishers.items()
        ]
        felt = {name: arm.readings(forces[name], count) for name, arm in self._arms.items()}
        scaling_every = max(round(1e9 / self._period / _SCALING_RATE), 1)
        for index in range(count):
            seconds, nanoseconds = divmod(began + (ended - began) * (index + 1) // count, 10**9)
            stamp = Time(sec=seconds, nanosec=nanoseconds)
            for publisher, message, positions in states:
                message.header.stamp = stamp
                message.position = array("d", positions[index])
                publisher.publish(message)
            for name, arm in self._arms.items():
                arm.publish_force(stamp, felt[name][index])
                if index % scaling_every == 0:
                    arm.publish_status()

    def _joint_states(
        self, topic: str, paths: Mapping[str, Array], shares: Array, seconds: float
    ) -> tuple[JointState, list[list[float]]]:
        """Return a message, and its positions at each of `shares` of the paths.

        Joints are sorted by name, as some drivers do, with a NaN for what is not measured.
        """
        columns = {
            joint: column
            for name, arm in self._arms.items()
            if arm.driver.joint_states == topic and self._fault(name) != "no_joint_states"
            for joint, column in zip(arm.names, paths[name].T, strict=True)
        }
        names = sorted(columns)
        positions = self._rng.normal(0, _ENCODER_NOISE, (len(shares), len(names)))
        for index, name in enumerate(names):
            steps = np.linspace(0, 1, len(columns[name]))
            positions[:, index] += np.interp(shares, steps, columns[name])
        speeds = [float(columns[name][-1] - columns[name][0]) / seconds for name in names]
        message = JointState(name=names, velocity=speeds, effort=[np.nan] * len(names))
        return message, positions.tolist()
