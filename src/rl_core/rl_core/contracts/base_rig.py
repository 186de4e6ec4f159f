"""A mobile base's rig file: its size and limits, its camera, and its drivers."""

from typing import Any, Literal

from pydantic import Field, NonNegativeInt, model_validator

from rl_core.contracts.config import Section
from rl_core.contracts.drivers import RosName, Seconds, SensorDrivers
from rl_core.contracts.rig import Camera


class Base(Section):
    """A round base that can turn on the spot. Its frame is on the floor, x forward."""

    radius: float = Field(ge=0.1, le=0.35)  # that is kept clear: its own, and a margin
    # What lies between these heights is an obstacle. The floor must stay below the first.
    obstacle_heights: tuple[float, float] = (0.05, 0.6)
    max_speed: float = Field(ge=0.02, le=1)  # m/s
    max_acceleration: float = Field(ge=0.05, le=5)
    max_turn_rate: float = Field(ge=0.1, le=3)  # rad/s
    max_turn_acceleration: float = Field(ge=0.2, le=20)

    @model_validator(mode="after")
    def _sees_obstacles(self) -> "Base":
        low, high = self.obstacle_heights
        if not (0 < low <= 0.15 and low + 0.1 <= high <= 3):
            raise ValueError("obstacle_heights must run from at most 0.15 m to the robot's top")
        return self


class BaseDrivers(SensorDrivers):
    """The base's topics. A camera's pose is in `world_frame`, which here is the base's own."""

    world_frame: str = "base_link"
    cmd_vel: RosName = "/cmd_vel"
    stamped: bool = False  # TwistStamped, as diff_drive_controller needs, in place of Twist
    odometry: RosName = "/odom"
    goal: RosName = "/goal_pose"


class BaseSafety(Section):
    """Seconds of silence, after which the base stops."""

    stale_seconds: Seconds = 0.5  # of the odometry
    camera_seconds: Seconds = 1.0


class BaseSimulation(Section):
    """The quirks of `drivers:=sim`. Nothing else reads these."""

    camera_rate: float = Field(default=8.0, ge=1, le=25)  # frames per second
    depth_noise: float = Field(default=0.01, ge=0, le=0.05)  # metres at 2 m
    nearest_depth: float = Field(default=0.25, ge=0, le=0.6)  # metres; what is nearer has none
    odometry_error: float = Field(default=0.01, ge=-0.1, le=0.1)  # of each distance and turn
    fault: Literal["", "no_frames", "no_odometry", "frozen_odometry"] = ""
    fault_after: NonNegativeInt = 0  # velocity commands


class BaseRig(Section):
    """All that such a file holds."""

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
        (camera,), (driver,) = self.cameras.values(), self.drivers.cameras.values()
        if not (camera.world_from_camera and (driver.color or driver.points)):
            raise ValueError("the camera needs color, and world_from_camera: its pose on the base")
        return self
