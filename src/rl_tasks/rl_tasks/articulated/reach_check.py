"""The pulls that a rig's arm must be able to make where the objects stand."""

from itertools import product

import numpy as np

from rl_core.contracts.data import Action
from rl_core.control.trajectories import UnsafeCommand
from rl_core.control.workcell import DryRun
from rl_tasks.articulated.config import ArticulatedConfig
from rl_tasks.articulated.primitives import ATTACH, DRAG, RELEASE, Cup, Grip

# Metres: a face's distance from the object's middle, and a handle's height above the table.
_DEPTHS = (0.1, 0.2)
_HEIGHTS = (0.1, 0.35)


def try_moves(robot: DryRun, config: ArticulatedConfig) -> None:
    """Pull at the top of an object, and at a front that is turned as far as scenes turn it.

    The primitives pass over a move that the arm cannot make, so this raises for them.
    """
    cup = Cup(robot, config)
    middle = np.array([*config.scene.position, 0])
    camera = config.rig.cameras[config.camera_name].world_from_camera
    assert camera is not None, "the config refuses a camera on the wrist"
    x, y, _ = camera.position - middle
    headings = np.arctan2(y, x) + config.scene.turn * np.array([-1, 0, 1])
    fronts = [np.array([np.cos(heading), np.sin(heading), 0]) for heading in headings]
    for normal, depth, height in product([np.array([0.0, 0, 1]), *fronts], _DEPTHS, _HEIGHTS):
        robot.refusals.clear()
        position = middle + np.append(depth * normal[:2], height)
        attach = Action(ATTACH, {"position": position, "normal": normal})
        grip = cup.perform(attach, Grip())
        if grip.attached:
            drag = Action(DRAG, {"stroke": config.cup.longest_drag * normal, "normal": normal})
            grip = cup.perform(drag, grip)
        if not grip.travel.any():
            where = f"the cup cannot pull at {position.round(2).tolist()}"
            raise UnsafeCommand(". ".join([where, *robot.refusals[:1]]))
        cup.perform(Action(RELEASE), grip)
