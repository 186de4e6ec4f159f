"""A rig file: a workcell's geometry, drivers and limits, and how its fake drivers behave."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, NonNegativeInt, model_validator

from rl_core.config.drivers import Drivers
from rl_core.config.layers import file_layer
from rl_core.config.rig import Arm, Rig, RigidPose
from rl_core.config.safety import Safety
from rl_core.config.units import Measurements, within
from rl_core.contracts.config import Section, TaskConfig

ARM_FAULTS = ("absent", "inactive", "reject", "abort", "silent", "stall", "slow", "no_joint_states")
CAMERA_FAULTS = ("no_frames", "no_transform")

_Coefficient = Annotated[float, within(-10, 10, "a distortion coefficient")]
_Distortion = tuple[_Coefficient, _Coefficient, _Coefficient, _Coefficient, _Coefficient]


def rig_beside(module_file: str) -> Any:
    """Return the field of a task's default rig, which is the rig.yaml beside its config module."""
    path = Path(module_file).with_name("rig.yaml")
    return Field(default_factory=lambda: Rig.model_validate(file_layer(path).values))


class OneArmConfig(TaskConfig):
    """A task's config whose rig has one arm. Each gives `rig` its default, and checks it."""

    rig: Rig

    @property
    def arm_name(self) -> str:
        """The name of the rig's one arm."""
        return next(iter(self.rig.arms))

    @property
    def arm(self) -> Arm:
        """The rig's one arm."""
        return self.rig.arms[self.arm_name]


class FakeDriversConfig(Section):
    """How the fake drivers of `drivers:=sim` behave. Nothing else reads these."""

    speed_scaling: Annotated[float, within(1, 100, "per cent")] = 100.0  # as a UR's slider
    # Of joint states and forces. By default a UR's 500, or a Franka's 1000.
    update_rate: Annotated[float, within(50, 1000, "readings per second")] | None = None
    table_height: Annotated[float, within(-0.05, 0.05, "metres")] = 0.0  # as the tools find it
    camera_rate: Annotated[float, within(0.5, 30, "frames per second")] = 6.0
    camera_delay: Annotated[float, within(0, 5, "seconds")] = 0.05  # from stamp to publishing
    camera_reliability: Literal["reliable", "best_effort"] = "reliable"
    distortion: _Distortion = (0.12, -0.25, 0.001, -0.001, 0.1)
    depth_noise: Annotated[float, within(0, 0.02, "metres")] = 0.003  # at 2 m
    force_noise: Annotated[float, within(0, 5, "newtons")] = 0.2
    # Where cameras truly are, in the world or on their flange, if not where the rig says.
    true_poses: dict[str, RigidPose] = {}
    faults: dict[str, str] = {}  # by arm or camera
    faults_after: NonNegativeInt = 0  # trajectories


class RigFile(Rig):
    """All that a rig file holds."""

    drivers: Drivers
    safety: Safety
    simulation: FakeDriversConfig = FakeDriversConfig()
    settings: dict[str, dict[str, Any]] = {}  # by task: what the rig changes in its config
    # What `rl calibrate` found, by camera, and what was measured of each named item, such as the
    # flat area of a cloth. The commands write these.
    residuals: dict[str, dict[str, float]] = {}
    measured: dict[str, Measurements] = {}

    @model_validator(mode="after")
    def _names_agree(self) -> "RigFile":
        for kind in ("arms", "cameras"):
            names = sorted(getattr(self, kind))
            with_drivers = sorted(getattr(self.drivers, kind))
            if names != with_drivers or not names:
                raise ValueError(f"drivers.{kind} has {with_drivers}, but {kind} has {names}")
            if bad := [name for name in names if not (name.isascii() and name.isidentifier())]:
                raise ValueError(f"{bad[0]!r} in {kind} must be letters, digits and _")
        controllers = [driver.controller for driver in self.drivers.arms.values()]
        if len(set(controllers)) < len(controllers):
            raise ValueError("each of drivers.arms needs a controller of its own")
        for name, arm in self.arms.items():
            if arm.tool != "gripper" and not self.drivers.arms[name].switch:
                raise ValueError(f"drivers.arms.{name} needs a switch for its {arm.tool}")
        for name, fault in self.simulation.faults.items():
            known: tuple[str, ...] = ARM_FAULTS if name in self.arms else ()
            if name in self.cameras:
                known += CAMERA_FAULTS
            if fault not in known:
                raise ValueError(f"simulation.faults.{name} must be an arm's or camera's: {known}")
        if unknown := self.simulation.true_poses.keys() - self.cameras.keys():
            raise ValueError(f"simulation.true_poses names no camera with {unknown.pop()!r}")
        return self
