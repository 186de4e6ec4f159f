"""A robot cell: where its arms and cameras stand and what they may do. World frame, SI units."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field, PositiveFloat

from rl_core.contracts.config import Section
from rl_core.contracts.data import Pose
from rl_core.contracts.units import Acceleration, Direction, Length, Point, Speed, ordered


class Arm(Section):
    """One arm and the tool on its flange."""

    model: str  # a URDF name in the airo-models package
    base: Point
    base_yaw: float
    home_joints: tuple[float, ...]  # a seed for inverse kinematics that selects the branch
    tool: Literal["gripper", "blower"]
    tool_length: Length  # from the flange to the fingertips or the nozzle's mouth
    tool_direction: Direction  # where the tool points unless a move says otherwise
    park: Point  # where the tool waits between primitives
    # The least distance ahead of the base, and the greatest horizontal distance from it.
    reach: Annotated[tuple[Length, Length], AfterValidator(ordered)]


class Camera(Section):
    """A fixed pinhole RGB-D camera."""

    width: int = Field(gt=0, le=4096)
    height: int = Field(gt=0, le=4096)
    focal_length: PositiveFloat  # pixels
    world_from_camera: Pose  # optical frame


class Rig(Section):
    """The arms and cameras of a cell, by name."""

    arms: dict[str, Arm]
    cameras: dict[str, Camera]
    min_gripper_distance: Length
    max_speed: Speed  # of any tool
    max_acceleration: Acceleration  # of any tool
