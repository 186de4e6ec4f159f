"""Builds a rig's planner and safety stage, on PyBullet's collision shapes."""

from rl_core.config.rig_file import RigFile
from rl_core.control.safety import SafetyStage, joint_limits
from rl_core.control.trajectories import Planner
from rl_core.sim.planning_scene import PlanningScene
from rl_core.storage.rig_files import driver_joints


def safe_planning(rig: RigFile) -> tuple[Planner, SafetyStage]:
    """Return both, with the same joint limits."""
    shapes = PlanningScene(rig)
    limits = {
        arm: joint_limits(kinematics, rig.safety, driver_joints(rig, arm))
        for arm, kinematics in shapes.kinematics.items()
    }
    return Planner(shapes.kinematics, limits), SafetyStage(rig, rig.safety, limits, shapes)
