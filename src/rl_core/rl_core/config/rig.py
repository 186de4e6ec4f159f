"""A rig: where a workcell's arms and cameras stand and what they may do. World frame, SI units."""

from math import hypot, isclose
from typing import Annotated, Literal

from pydantic import AfterValidator, ValidationInfo, field_validator, model_validator

from rl_core.config.safety import Safety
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


def _is_rigid(pose: Pose) -> Pose:
    if not isclose(hypot(*pose.quaternion_xyzw), 1, abs_tol=0.01):
        raise ValueError("quaternion_xyzw must have length 1")
    if not hypot(*pose.position) < 20:
        raise ValueError("give the position in metres, within 20 of the origin")
    return pose


RigidPose = Annotated[Pose, AfterValidator(_is_rigid)]


def is_file_name(model: str) -> bool:
    """Return whether a `model` is the path of a description, and not a shipped one's name."""
    return model.lower().endswith((".urdf", ".xacro", ".xml"))


def _is_argument(text: str) -> str:
    if not text.partition(":=")[0].isidentifier() or ":=" not in text:
        raise ValueError(f"write {text!r} as NAME:=VALUE")
    return text


_JointPosition = Annotated[float, within(-6.3, 6.3, "metres or radians")]


class Fingers(Section):
    """The two flat fingers of a parallel gripper."""

    opening: Annotated[float, within(0.01, 0.3, "metres")]  # between them, when they are open
    # Of one finger, along the line on which they open.
    thickness: Annotated[float, within(0.002, 0.05, "metres")]
    width: Annotated[float, within(0.002, 0.1, "metres")]
    # Of that line, from the flange's x axis.
    angle: Annotated[float, within(-3.15, 3.15, "radians")] = 0.0
    length: Annotated[float, within(0.01, 0.3, "metres")] = 0.08  # from the palm to their tips
    # Only the finger at the line's positive end moves, so they close beside the tool's tip.
    one_sided: bool = False


class Hand(Section):
    """A gripper whose shapes come from a description: the arm's, or else its own `model`."""

    model: str | None = None  # robotiq_2f_85, or the path of a URDF or xacro file
    pose: RigidPose | None = None  # of that model's root, in the link `flange`
    joints: tuple[str, ...]  # those that move the fingers, apart from the ones that mimic them
    open: tuple[_JointPosition, ...]
    closed: tuple[_JointPosition, ...]

    def positions(self, closed: float) -> dict[str, float]:
        """Return each joint's position once the fingers have made this share of their stroke."""
        ends = zip(self.joints, self.open, self.closed, strict=True)
        return {joint: start + closed * (end - start) for joint, start, end in ends}

    @model_validator(mode="after")
    def _is_whole(self) -> "Hand":
        if not len(self.joints) == len(self.open) == len(self.closed):
            raise ValueError("give `open` and `closed` a position for each of `joints`")
        return self


class ArmModel(Section):
    """Which description an arm has, and which part of it is the arm."""

    model: str  # ur3e, ur5e, panda, or the path of a URDF or xacro file
    arguments: tuple[Annotated[str, AfterValidator(_is_argument)], ...] = ()  # for xacro
    packages: tuple[str, ...] = ()  # folders in which `package://` and `$(find)` look
    root: str | None = None  # the link that `base` places; by default the description's root
    flange: str | None = None  # the link whose z axis is the tool's; in your own file, tool0
    flange_pose: RigidPose | None = None  # in that link, if the tool's axis is not its z axis
    hand: Hand | None = None  # without it, the tool has a simple shape

    def only_model(self) -> "ArmModel":
        """Return just these fields, which are the same wherever the arm stands."""
        fields = {name: getattr(self, name) for name in ArmModel.model_fields}
        return ArmModel.model_construct(**fields)


class Arm(ArmModel):
    """One arm and the tool on its flange."""

    base: Point
    base_yaw: Angle  # of the URDF's root link; a UR's pendant shows `base`, half a turn from it
    pedestal_radius: Annotated[float, up_to(0.5, "metres")] = 0.09  # under a base above the table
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


class Cylinder(Section):
    """A cylinder along z."""

    radius: Length
    height: Annotated[float, up_to(10, "metres")]


_Side = Annotated[float, up_to(10, "metres")]


class Obstacle(Section):
    """Something fixed that no arm may touch: a box, a cylinder or a mesh."""

    box: tuple[_Side, _Side, _Side] | None = None
    cylinder: Cylinder | None = None
    mesh: str | None = None  # a file's path
    scale: Annotated[float, up_to(1000, "metres in one unit of the mesh")] = 1.0
    position: Point  # of a box's or a cylinder's middle, or of a mesh's origin
    rpy: tuple[Angle, Angle, Angle] = (0.0, 0.0, 0.0)  # as in a URDF

    @model_validator(mode="after")
    def _has_one_shape(self) -> "Obstacle":
        if sum(map(bool, (self.box, self.cylinder, self.mesh))) != 1:
            raise ValueError("give one of box, cylinder and mesh")
        if self.scale != 1 and not self.mesh:
            raise ValueError("only a mesh has a scale. Give a box or a cylinder in metres")
        return self


class Rig(Section):
    """The arms, cameras and obstacles of a workcell, by name."""

    arms: dict[str, Arm]
    cameras: dict[str, Camera]
    min_gripper_distance: Length
    max_speed: Speed  # of any tool
    max_acceleration: Acceleration  # of any tool
    obstacles: dict[str, Obstacle] = {}
    # A rig file's. In a task's config, `joint_ranges` goes by the names of `joint_names`.
    safety: Safety | None = None

    @property
    def is_limited(self) -> bool:
        """Whether policies and simulators keep to what the safety stage lets these arms do."""
        return bool(self.safety or self.obstacles)

    @property
    def joints_shape(self) -> tuple[int, int]:
        """The shape of a `joints` array: arms, in the order of their names, by joints."""
        return len(self.arms), max((len(arm.home_joints) for arm in self.arms.values()), default=0)

    @field_validator("obstacles", mode="before")
    @classmethod
    def _may_be_empty(cls, obstacles: object) -> object:
        """A heading whose entries are all commented out reads as null."""
        return {} if obstacles is None else obstacles

    @model_validator(mode="after")
    def _fits_together(self) -> "Rig":
        if len({len(arm.home_joints) for arm in self.arms.values()}) > 1:
            raise ValueError("all arms need the same number of home_joints")
        for name, camera in self.cameras.items():
            if camera.arm not in (None, *self.arms):
                raise ValueError(f"the camera {name} is on {camera.arm!r}, which is not an arm")
        return self
