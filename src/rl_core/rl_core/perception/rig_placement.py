"""Where a rig is taken to stand in the world of a user's camera."""

from dataclasses import dataclass, field

import numpy as np
from scipy.spatial.transform import Rotation

from rl_core.contracts.data import Array, Pose
from rl_core.geometry.poses import matrix_from_pose, pose_from_matrix, rigid_transform
from rl_core.perception.survey import height_of


@dataclass(frozen=True)
class RigPlacement:
    """Converts between the rig's frame and the world. Points are (..., 3), in metres."""

    origin: Array  # (3,), of the rig in the world
    rotation: Array = field(default_factory=lambda: np.eye(3))  # world from rig
    # As `Table.plane`. It raises points whose z counts from a table, as a map's heights do.
    table_plane: Array = field(default_factory=lambda: np.zeros(3))

    @classmethod
    def on_table(cls, origin: Array, table_plane: Array) -> "RigPlacement":
        """Tilt the rig as the table seems to be, so that the table is level in the rig's frame."""
        by_x, by_y, _ = table_plane
        # For slopes of a few degrees, an angle and its tangent are the same.
        return cls(origin, Rotation.from_rotvec([by_y, -by_x, 0]).as_matrix())

    def to_world(self, points: Array) -> Array:
        """Return the rig's points in the world."""
        moved = points @ self.rotation.T + self.origin
        moved[..., 2] += height_of(self.table_plane, moved)
        return np.asarray(moved)

    def to_rig(self, points: Array) -> Array:
        """Return the world's points in the rig's frame, with no regard to `table_plane`."""
        return np.asarray((points - self.origin) @ self.rotation)

    def pose_in_rig(self, pose: Pose) -> Pose:
        """Return a pose of the world in the rig's frame."""
        rotation = self.rotation.T @ matrix_from_pose(pose)[:3, :3]
        return pose_from_matrix(rigid_transform(rotation, self.to_rig(np.array(pose.position))))
