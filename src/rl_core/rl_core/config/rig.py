"""A rig: where a workcell's arms and cameras stand and what they may do. World frame, SI units."""

from math import hypot, isclose
from typing import Annotated, Literal

from pydantic import AfterValidator, ValidationInfo, field_validator, model_validator

from rl_core.config.units import (
    Acceleration,
    Angle,
    Direction,
    JointAngle,
    Length,
    Point,
    Speed,
    ordered,
    up_to,
    within,
)
from rl_core.contracts.config import Section
from rl_core.contracts.data import Pose


class Fingers(Section):
    """The two flat fingers of a parallel gripper."""

    opening: Annotated[float, within(0.01, 0.3, "metres")]  # between them, when they are open
    # Of one finger, along the line on which they open.
    thickness: Annotated[float, within(0.002, 0.05, "metres")]
    width: Annotated[float, within(0.002, 0.1, "metres")]
    # Of that line, from the flange's x axis.
    angle: Annotated[float, within(-3.15, 3.15, "radians")] = 0.0


class Arm(Section):
    """One arm and the tool on its flange."""

    model: str  # ur3e, ur5e, panda, or the path of a URDF
    flange: str | None = None  # the link whose z axis is the tool's; in your own URDF, tool0
    base: Point
    base_yaw: Angle  # of the URDF's root link; a UR's pendant shows `base`, half a turn from it
    heading: Angle | None = None  # of the side that it serves; by default `base_yaw`
    home_joints: tuple[JointAngle, ...]  # a seed for inverse kinematics that selects the branch
    tool: Literal["gripper", "suction", "blower"]
    # From the flange to the fingertips or the nozzle's mouth.
    tool_length: Annotated[float, up_to(1, "metres")]
    fingers: Fingers | None = None  # of a gripper; by default slim pincers that open by 40 mm
    tool_direction: Direction  # where the tool points unless a move says otherwise
    park: Point  # where the tool waits between primitives
    # The least distance ahead of the base, and the greatest horizontal distance from it.
    reach: Annotated[tuple[Length, Length], AfterValidator(ordered)]

    @property
    def ahead(self) -> float:
        """The heading in the world, in radians, along which `reach` is measured."""
        return self.base_yaw if self.heading is None else self.heading


def _is_rigid(pose: Pose) -> Pose:
    if not isclose(hypot(*pose.quaternion_xyzw), 1, abs_tol=0.01):
        raise ValueError("quaternion_xyzw must have length 1")
    if not hypot(*pose.position) < 20:
        raise ValueError("give the position in metres, within 20 of the origin")
    return pose


RigidPose = Annotated[Pose, AfterValidator(_is_rigid)]


class Camera(Section):
    """A pinhole RGB-D camera, fixed in the world or carried by an arm. Poses are optical frames."""

    width: Annotated[int, within(1, 4096, "whole pixels")]
    height: Annotated[int, within(1, 4096, "whole pixels")]
    focal_length: float  # pixels
    world_from_camera: RigidPose | None = None
    arm: str | None = None
    flange_from_camera: RigidPose | None = None

    @field_validator("focal_length")
    @classmethod
    def _is_in_pixels(cls, focal_length: float, given: ValidationInfo) -> float:
        """A lens's millimetres would give a view of nearly 180°."""
        width = given.data.get("width")
        if width and not width / 10 <= focal_length <= width * 20:
            raise ValueError(
                f"give pixels, from {width / 10:g} to {width * 20} at this width, "
                f"not {focal_length:g}"
            )
        return focal_length

    @model_validator(mode="after")
    def _has_one_pose(self) -> "Camera":
        is_fixed = self.world_from_camera and not (self.arm or self.flange_from_camera)
        is_carried = self.arm and self.flange_from_camera and not self.world_from_camera
        if not (is_fixed or is_carried):
            raise ValueError("give either world_from_camera, or arm and flange_from_camera")
        return self


class Rig(Section):
    """The arms and cameras of a workcell, by name."""

    arms: dict[str, Arm]
    cameras: dict[str, Camera]
    min_gripper_distance: Length
    max_speed: Speed  # of any tool
    max_acceleration: Acceleration  # of any tool

    @property
    def joints_shape(self) -> tuple[int, int]:
        """The shape of a `joints` array: arms, in the order of their names, by joints."""
        return len(self.arms), max((len(arm.home_joints) for arm in self.arms.values()), default=0)

    @model_validator(mode="after")
    def _fits_together(self) -> "Rig":
        if len({len(arm.home_joints) for arm in self.arms.values()}) > 1:
            raise ValueError("all arms need the same number of home_joints")
        for name, camera in self.cameras.items():
            if camera.arm not in (None, *self.arms):
                raise ValueError(f"the camera {name} is on {camera.arm!r}, which is not an arm")
        return self
