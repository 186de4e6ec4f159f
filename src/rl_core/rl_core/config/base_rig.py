"""A mobile base's rig file: its size and limits, its camera, and its drivers."""

from typing import Annotated, Any, Literal

from pydantic import NonNegativeInt, model_validator

from rl_core.config.drivers import RosName, SensorDrivers
from rl_core.config.rig import Camera
from rl_core.config.safety import OperatorSeconds, StaleSeconds
from rl_core.config.units import Length, within
from rl_core.contracts.config import Section

_Tilt = Annotated[float, within(-0.2, 0.2, "radians")]


class Base(Section):
    """A round base that can turn on the spot. Its frame is on the floor, x forward."""

    radius: Annotated[float, within(0.1, 0.35, "metres")]  # kept clear: its own, and a margin
    # What lies between these heights is an obstacle. The floor must stay below the first.
    obstacle_heights: tuple[Length, Length] = (0.05, 0.6)
    max_speed: Annotated[float, within(0.02, 1, "m/s")]
    max_acceleration: Annotated[float, within(0.05, 5, "m/s²")]
    max_turn_rate: Annotated[float, within(0.1, 3, "rad/s")]
    max_turn_acceleration: Annotated[float, within(0.2, 20, "rad/s²")]

    @model_validator(mode="after")
    def _sees_obstacles(self) -> "Base":
        low, high = self.obstacle_heights
        if not (0 < low <= 0.15 and low + 0.1 <= high <= 3):
            raise ValueError("obstacle_heights must run from at most 0.15 m to the robot's top")
        return self


class BaseDrivers(SensorDrivers):
    """The base's topics. A camera's pose is in `world_frame`, which here is the base's own."""

    world_frame: str = "base_link"
    # Of that frame above the floor, for `pose: tf`. By default from base_footprint, or else 0.
    frame_height: Annotated[float, within(0, 1, "metres")] | None = None
    cmd_vel: RosName = "/cmd_vel"
    stamped: bool = False  # TwistStamped, as diff_drive_controller needs, in place of Twist
    odometry: RosName = "/odom"
    goal: RosName = "/goal_pose"


class BaseSafety(Section):
    """The seconds of silence from a sensor after which the base stops."""

    stale_seconds: StaleSeconds = 0.5  # of the odometry
    camera_seconds: Annotated[float, within(0.05, 10, "seconds")] = 1.0
    operator_seconds: OperatorSeconds = 3.0  # of the page that enabled it


class BaseSimulation(Section):
    """How the fake base of `drivers:=sim` behaves. Nothing else reads these."""

    camera_rate: Annotated[float, within(1, 25, "frames per second")] = 8.0
    depth_noise: Annotated[float, within(0, 0.05, "metres")] = 0.01  # at 2 m
    nearest_depth: Annotated[float, within(0, 0.6, "metres")] = 0.25  # what is nearer has none
    odometry_error: Annotated[float, within(-0.1, 0.1, "a share")] = 0.01  # of each move and turn
    # The standard deviation of the localiser's error along each axis, which wanders on the way.
    localiser_drift: Annotated[float, within(0, 0.5, "metres")] = 0.02
    # The roll and the downward pitch by which the camera is off the pose that the rig gives.
    camera_tilt: tuple[_Tilt, _Tilt] = (0.01, 0.02)
    # Of `base_link` above the floor, as on a Husky, and whether tf has a `base_footprint` below it.
    frame_height: Annotated[float, within(0, 1, "metres")] = 0.132
    footprint: bool = True
    # After which the driver drops a command. Some have none, and keep their last speed for ever.
    command_timeout: Annotated[float, within(0, 10, "seconds")] = 0.5  # 0 for none
    clock_offset: Annotated[float, within(-60, 60, "seconds")] = 0.0  # of its own computer
    least_turn_rate: Annotated[float, within(0, 3, "rad/s")] = 0.0  # that moves a loaded base
    fault: Literal["", "no_frames", "no_odometry", "frozen_odometry"] = ""
    fault_after: NonNegativeInt = 0  # velocity commands


class BaseRig(Section):
    """All that a mobile base's rig file holds."""

    base: Base
    cameras: dict[str, Camera]
    drivers: BaseDrivers
    safety: BaseSafety = BaseSafety()
    simulation: BaseSimulation = BaseSimulation()
    settings: dict[str, dict[str, Any]] = {}  # by task: what the rig changes in its config

    @model_validator(mode="after")
    def _has_one_camera(self) -> "BaseRig":
        if len(self.cameras) != 1 or self.cameras.keys() != self.drivers.cameras.keys():
            raise ValueError("cameras and drivers.cameras must name the same one camera")
        (camera,) = self.cameras.values()
        (driver,) = self.drivers.cameras.values()
        if not (camera.world_from_camera and (driver.color or driver.points)):
            raise ValueError("the camera needs color, and world_from_camera: its pose on the base")
        return self
