"""Builds a rig's planner and safety stage, on PyBullet's collision shapes."""

from collections.abc import Mapping

from rl_core.config.rig_file import RigFile
from rl_core.control.safety import SafetyStage, joint_limits
from rl_core.control.trajectories import Planner
from rl_core.sim.planning_scene import PlanningScene
from rl_core.storage.rig_files import driver_joints


def safe_planning(
    rig: RigFile, joint_names: Mapping[str, list[str]] | None = None
) -> tuple[Planner, SafetyStage]:
    """Return a planner and a safety stage with the same joint limits.

    `safety.joint_ranges` goes by the drivers' joint names. For a rig without drivers, give
    `joint_names`; an arm that they leave out has its URDF's.
    """
    if joint_names is None:
        joint_names = {arm: driver_joints(rig, arm) for arm in rig.arms}
    shapes = PlanningScene(rig)
    limits = {
        arm: joint_limits(kinematics, rig.safety, joint_names.get(arm, kinematics.chain.names))
        for arm, kinematics in shapes.kinematics.items()
    }
    return Planner(shapes.kinematics, limits), SafetyStage(rig, rig.safety, limits, shapes)
