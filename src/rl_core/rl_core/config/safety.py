"""What a rig's arms may be sent: the limits of the safety stage."""

from typing import Annotated

from pydantic import AfterValidator

from rl_core.config.units import Coordinate, Force, JointAngle, ordered, up_to, within
from rl_core.contracts.config import Section

StaleSeconds = Annotated[float, within(0.01, 5, "seconds")]
OperatorSeconds = Annotated[float, within(1, 30, "seconds")]
Span = Annotated[tuple[Coordinate, Coordinate], AfterValidator(ordered)]
_Silence = Annotated[float, within(0.05, 30, "seconds")]
_Clearance = Annotated[float, within(0.001, 0.04, "metres")]


class Workspace(Section):
    """The box in which every tool's tip must stay. World frame, metres."""

    x: Span
    y: Span
    z: Span


class Safety(Section):
    """The limits of the last stage before the drivers. None can be switched off."""

    workspace: Workspace
    table_clearance: _Clearance = 0.002  # of every link and tool
    clearance: _Clearance = 0.01  # between arms, within one, and to obstacles
    joint_speed_share: Annotated[float, within(0.01, 1, "a share")] = 1.0  # of the URDF's limits
    max_joint_acceleration: Annotated[float, within(0.1, 40, "rad/s²")] = 13.9  # 800°/s²
    # Narrower ranges than the URDF's, by the driver's joint names.
    joint_ranges: dict[str, Annotated[tuple[JointAngle, JointAngle], AfterValidator(ordered)]] = {}
    # A move that ends on a force is slow, so that it stops in time and inertia is no false alarm.
    guarded_speed: Annotated[float, within(0.02, 0.5, "m/s")] = 0.06
    guarded_acceleration: Annotated[float, within(0.05, 10, "m/s²")] = 0.4
    max_force: Force = 40.0  # in such a move, from a side that the guard ignores
    # A tool that comes down onto the table is guarded over this distance, and stops at this force.
    landing_distance: Annotated[float, within(0.005, 0.2, "metres")] = 0.03
    landing_force: Force = 10.0
    # By which one arm may be ahead of another along their trajectory.
    max_lead_seconds: Annotated[float, within(0.02, 1, "seconds")] = 0.1
    # By which a tool may miss the planned moment that fits all best.
    max_lag: Annotated[float, up_to(0.5, "metres")] = 0.1
    stale_seconds: StaleSeconds = 0.5  # of silence from joint states or force sensors
    camera_seconds: _Silence = 3.0  # of silence from a camera
    runner_seconds: _Silence = 3.0  # of silence from episode_runner
    operator_seconds: OperatorSeconds = 3.0  # of silence from the page that enabled the robot
    # For a driver to answer, or to finish after it should have.
    answer_seconds: Annotated[float, within(0.05, 60, "seconds")] = 5.0
    # That a blower stays on between primitives.
    idle_blower_seconds: Annotated[float, up_to(300, "seconds")] = 20.0
