"""Shows the operator what the arms are about to do, in the table's frame."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
from geometry_msgs.msg import Point, Vector3
from rclpy.duration import Duration
from std_msgs.msg import ColorRGBA, Header
from tf2_msgs.msg import TFMessage
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint
from visualization_msgs.msg import Marker, MarkerArray

from rl_core.config.drivers import TABLE_FRAME
from rl_core.config.safety import Workspace
from rl_core.contracts.data import Array
from rl_core.control.preview_robot import PreviewRobot
from rl_core.control.safety import START_TOLERANCE
from rl_core.geometry.kinematics import joint_names
from rl_core.geometry.poses import pose_from_matrix
from rl_core.geometry.table_frame import table_in_base
from rl_nodes.common.node import Node
from rl_nodes.hardware.operator_interface import OperatorInterface
from rl_nodes.hardware.robot import HardwareRobot
from rl_nodes.hardware.wiring import Wiring, shown_frame
from rl_nodes.messages.sensors import write_transform

_COLORS = ((1.0, 0.5, 0.1), (0.1, 0.6, 1.0), (0.3, 0.9, 0.4))
_PREVIEW_PERIOD = 0.1  # seconds


def _marker(header: Header, name: str, kind: int, size: Sequence[float], *rgba: float) -> Marker:
    scale = Vector3(**dict(zip("xyz", size, strict=True)))
    color = ColorRGBA(**dict(zip("rgba", rgba, strict=True)))
    return Marker(header=header, ns=name, type=kind, scale=scale, color=color)


def _point(position: Sequence[float] | Array) -> Point:
    return Point(**dict(zip("xyz", map(float, position), strict=True)))


def _write_plan(frame: str, paths: Mapping[str, list[Array]], workspace: Workspace) -> MarkerArray:
    """Write each tool's path through points (3,), and the workspace's box, in place of the last."""
    header = Header(frame_id=frame)
    spans = (workspace.x, workspace.y, workspace.z)
    box = _marker(header, "workspace", Marker.CUBE, [b - a for a, b in spans], 1.0, 1.0, 1.0, 0.08)
    box.pose.position = _point([sum(span) / 2 for span in spans])
    markers = [Marker(header=header, action=Marker.DELETEALL), box]
    for index, (arm, path) in enumerate(paths.items()):
        color = _COLORS[index % len(_COLORS)]
        for kind, size in ((Marker.LINE_STRIP, 0.006), (Marker.SPHERE_LIST, 0.02)):
            if len(path) > 1:
                markers.append(_marker(header, arm, kind, [size] * 3, *color, 1.0))
                markers[-1].id = kind
                markers[-1].points = [_point(point) for point in path]
    return MarkerArray(markers=markers)


def _write_preview(names: Sequence[str], path: Array) -> JointTrajectory:
    """Write joints (T, arms, J), one `_PREVIEW_PERIOD` apart."""
    points = [
        JointTrajectoryPoint(
            positions=joints.ravel().tolist(),
            time_from_start=Duration(seconds=index * _PREVIEW_PERIOD).to_msg(),
        )
        for index, joints in enumerate(path)
    ]
    return JointTrajectory(joint_names=list(names), points=points)


class PlanDisplay:
    """Publishes previewed moves as markers and as joints, and the frame that they are in."""

    def __init__(
        self, node: Node, wiring: Wiring, robot: HardwareRobot, operator: OperatorInterface
    ) -> None:
        self._workspace = wiring.rig.safety.workspace
        self._frame = shown_frame(node, wiring.drivers)
        self._joint_names = joint_names(wiring.rig)
        self._robot = robot
        self._operator = operator
        self._moves: Callable[[PreviewRobot], None] | None = None
        self._shown_from = np.zeros(wiring.rig.joints_shape)
        if wiring.drivers.world_frame == TABLE_FRAME:
            parent, pose = table_in_base(wiring.rig)
            link = write_transform(node.header(parent), self._frame, pose_from_matrix(pose))
            node.publisher(wiring.tf_topics()[1]).publish(TFMessage(transforms=[link]))

    def show(self, moves: Callable[[PreviewRobot], None]) -> bool:
        """Show what `moves` would do from where the arms are. Return whether any would move."""
        self._moves = moves
        self._shown_from = self._robot.joints()
        preview = self._robot.preview()
        moves(preview)
        paths = dict(preview.paths)
        if preview.could_fail:
            other = self._robot.preview(fails=True)
            moves(other)
            for arm, path in other.paths.items():
                if not np.array_equal(path, paths[arm]):
                    paths[f"{arm} after a miss"] = path
        ghost = _write_preview(self._joint_names, preview.joint_path(_PREVIEW_PERIOD))
        self._operator.show(_write_plan(self._frame, paths, self._workspace), ghost)
        return preview.moves

    def settle(self) -> None:
        """Leave the markers as they are, since their moves are about to be made."""
        self._moves = None

    def refresh(self) -> None:
        """Show the moves again if somebody has guided an arm while they were deciding."""
        if self._moves and np.abs(self._robot.joints() - self._shown_from).max() > START_TOLERANCE:
            self.show(self._moves)
