"""Builds a rig's planner and safety stage, on PyBullet's collision shapes."""

from rl_core.config.rig import Rig
from rl_core.config.safety import Safety, Workspace
from rl_core.control.move_planner import MovePlanner
from rl_core.control.rehearsal import Rehearsal
from rl_core.control.safety import SafetyStage, joint_limits
from rl_core.control.trajectories import Planner
from rl_core.sim.planning_scene import PlanningScene

_ANYWHERE = (-5.0, 5.0)  # metres: the range of a coordinate
ENDLESS = Safety(workspace=Workspace(x=_ANYWHERE, y=_ANYWHERE, z=_ANYWHERE))

# What a policy leaves to spare. Real joints stray a little, and a sweep samples other moments.
_SPARE_CLEARANCE = 1.25
_SPARE_METRES = 0.0002
_SPARE_RADIANS = 0.005


def move_planner(rig: Rig, *, cautious: bool = False) -> MovePlanner:
    """Return the planner of a task's `rig`. What a `cautious` one passes, a robot's will too."""
    safety = rig.safety or ENDLESS
    shapes = PlanningScene(rig)
    limits = {
        arm: joint_limits(kinematics, safety, [f"{arm}_{name}" for name in kinematics.chain.names])
        for arm, kinematics in shapes.kinematics.items()
    }
    if cautious:
        safety = _narrowed(safety)
        limits = {arm: each.narrowed(_SPARE_RADIANS) for arm, each in limits.items()}
    stage = SafetyStage(rig, safety, limits, shapes)
    return MovePlanner(rig, Planner(shapes.kinematics, limits), stage)


def cautious_rehearsal(rig: Rig) -> Rehearsal:
    """Return what tells a policy, or a check, which moves it can count on."""
    return Rehearsal(move_planner(rig, cautious=True))


def _narrowed(safety: Safety) -> Safety:
    spans = {k: (low + _SPARE_METRES, high - _SPARE_METRES) for k, (low, high) in safety.workspace}
    return safety.model_copy(
        update={
            "workspace": Workspace.model_construct(None, **spans),
            "clearance": _SPARE_CLEARANCE * safety.clearance,
            "table_clearance": safety.table_clearance + _SPARE_METRES,
        }
    )
