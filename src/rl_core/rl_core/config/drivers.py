"""The parts of a rig file that say how to reach its drivers."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, model_validator

from rl_core.config.pictures import PictureSettings
from rl_core.config.units import up_to, within
from rl_core.contracts.config import Section
from rl_core.contracts.errors import unknown_choice
from rl_core.contracts.registry import gripper_types

# The tf frame that we publish at a rig's origin. A UR's driver has taken `world` for its base.
TABLE_FRAME = "rl_table"


def _ros_name(name: str) -> str:
    name = "/" + name.strip().strip("/")
    if not re.fullmatch(r"(/[A-Za-z_]\w*)+", name, re.ASCII) or len(name) > 150:
        raise ValueError(f"{name!r} is not a ROS name. Write it as `ros2 topic list` does")
    return name


def _gripper_type(name: str) -> str:
    if name not in (names := gripper_types()):
        raise ValueError(str(unknown_choice("gripper type", name, names)).removesuffix("."))
    return name


RosName = Annotated[str, AfterValidator(_ros_name)]
_GripperPosition = Annotated[float, within(-6.3, 6.3, "metres or radians")]


class GripperDriver(Section):
    """A rig file's `gripper`. Positions are its joint's, so they may be radians."""

    action: RosName  # or the service or topic, if its type takes one
    type: Annotated[str, AfterValidator(_gripper_type)] = "GripperCommand"
    open: _GripperPosition
    closed: _GripperPosition
    max_effort: Annotated[float, up_to(1000, "newtons")] = 40.0
    joint: str | None = None  # its whole name; by default its type's
    joint_states: RosName | None = None  # by default its type's, or else the arm's
    # It holds something if it rests this far from `closed`. Null for one that cannot feel what it
    # takes, and always counts as holding. By default just over what an empty one may read.
    held_beyond: Annotated[float, up_to(1, "metres or radians")] | None = None

    @property
    def least_hold(self) -> float | None:
        """`held_beyond`, with its default in the unit that the stroke shows."""
        if "held_beyond" in self.model_fields_set:
            return self.held_beyond
        is_in_radians = abs(self.open - self.closed) > 0.2
        return 0.005 if is_in_radians else 0.00015

    @property
    def type_name(self) -> str:
        """`type`, except that franka_gripper is known by the name of its GripperCommand action."""
        is_franka = self.type == "GripperCommand" and self.action.endswith("/gripper_action")
        return "FrankaHand" if is_franka else self.type

    @model_validator(mode="after")
    def _moves(self) -> "GripperDriver":
        if self.open == self.closed:
            raise ValueError("open and closed must differ")
        travel = abs(self.open - self.closed)
        if self.held_beyond and self.held_beyond >= travel:
            raise ValueError(
                f"held_beyond is {self.held_beyond:g}. Give it in the unit of open and closed, "
                f"above 0 and below the {travel:g} between them"
            )
        return self


class SwitchDriver(Section):
    """A SetBool service or, with a `pin`, a Universal Robots SetIO service."""

    service: RosName
    pin: Annotated[int, within(0, 17, "an output's number")] | None = None


class ArmDriver(Section):
    """One arm's trajectory controller, sensors and tool."""

    controller: RosName  # its action is CONTROLLER/follow_joint_trajectory
    joint_states: RosName = "/joint_states"
    prefix: str = ""  # before each of the model's joint names
    joints: tuple[str, ...] = ()  # the driver's names, base first, if they are not the model's
    base_frame: str | None = None  # in tf; by default the model's base link, after the prefix
    description: RosName | None = None  # by default robot_description, beside the controller
    speed_scaling: RosName | None = None  # Float64, per cent
    wrench: RosName | None = None  # WrenchStamped, in a frame that is turned as the flange is
    wrench_by_robot: bool = False  # it is the force that the tool applies, as a Franka's is
    gripper: GripperDriver | None = None
    switch: SwitchDriver | None = None

    @model_validator(mode="after")
    def _has_one_tool(self) -> "ArmDriver":
        if bool(self.gripper) == bool(self.switch):
            raise ValueError("give its tool either a gripper or a switch")
        return self


class CameraDriver(PictureSettings):
    """One camera's topics. A name that ends in a transport, as /compressed, is compressed."""

    color: RosName | None = None
    info: RosName | None = None  # the colour's CameraInfo; that of aligned depth too
    depth: RosName | None = None
    depth_info: RosName | None = None  # for depth that is not aligned to colour
    points: RosName | None = None  # a PointCloud2, in place of depth
    frame: str | None = None  # the optical frame that the rig's pose is of; by default the colour's
    pose: Literal["rig", "tf"] = "rig"
    reliability: Literal["auto", "reliable", "best_effort"] = "auto"  # auto: as it is offered

    @property
    def topics(self) -> dict[str, str]:
        """The topics that are given, by their keys."""
        parts = ("color", "info", "depth", "depth_info", "points")
        return {part: name for part in parts if (name := getattr(self, part))}

    @model_validator(mode="after")
    def _is_whole(self) -> "CameraDriver":
        if bool(self.depth) == bool(self.points):
            raise ValueError("give either depth or points")
        if not self.info and (self.color or (self.depth and not self.depth_info)):
            raise ValueError("give info, the CameraInfo topic beside the pictures")
        if self.points and not (self.info or self.frame):
            raise ValueError("with points alone, give the camera's optical frame as `frame`")
        if len(set(self.topics.values())) < len(self.topics):
            raise ValueError("two of its topics are the same. Aligned depth needs no depth_info")
        return self


class SensorDrivers(Section):
    """Every camera's driver, by the names in the rig."""

    cameras: dict[str, CameraDriver]
    tf: RosName = "/tf"  # and the same with _static
    # The tf frame that the rig's coordinates are in. Any other than ours is the user's to publish.
    world_frame: str = TABLE_FRAME
    discovery: Literal["localhost", "subnet"] = "localhost"

    @model_validator(mode="after")
    def _agree_on_colour(self) -> "SensorDrivers":
        """A camera without colour sees grey, which the others would take for an object."""
        if len({bool(each.color or each.points) for each in self.cameras.values()}) > 1:
            raise ValueError("give every camera its color, or none")
        return self


class Drivers(SensorDrivers):
    """The drivers of a workcell's arms and cameras."""

    arms: dict[str, ArmDriver]
