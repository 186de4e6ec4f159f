"""The pulls that a rig's arm must be able to make where the objects stand."""

from functools import partial
from itertools import product

import numpy as np

from rl_core.contracts.data import Action, Array
from rl_core.control.moves import ForceSensingRobot
from rl_core.control.trajectories import UnsafeCommand
from rl_core.control.workcell import DryRun
from rl_tasks.articulated.config import ArticulatedConfig
from rl_tasks.articulated.primitives import ATTACH, DRAG, RELEASE, Cup, Grip

# Metres: a face's distance from the object's middle, and a handle's height above the table.
_DEPTHS = (0.1, 0.2)
_HEIGHTS = (0.1, 0.35)


def handles(config: ArticulatedConfig) -> list[tuple[Array, Array]]:
    """Return positions and normals, each (3,), on an object's top and on its front as it turns."""
    middle = np.array([*config.scene.position, 0])
    camera = config.rig.cameras[config.camera_name].world_from_camera
    assert camera is not None, "the config refuses a camera on the wrist"
    x, y, _ = camera.position - middle
    headings = np.arctan2(y, x) + config.scene.turn * np.array([-1, 0, 1])
    fronts = [np.array([np.cos(heading), np.sin(heading), 0]) for heading in headings]
    places = product([np.array([0.0, 0, 1]), *fronts], _DEPTHS, _HEIGHTS)
    return [(middle + np.append(depth * normal[:2], z), normal) for normal, depth, z in places]


def try_moves(robot: DryRun, config: ArticulatedConfig) -> None:
    """Pull at each of the `handles`."""
    for position, normal in handles(config):
        name = f"a pull at {position.round(2).tolist()} along {normal.round(1).tolist()}"
        pull = partial(_pull, config=config, position=position, normal=normal)
        robot.attempt(name, pull, place=position)


def _pull(
    robot: ForceSensingRobot, config: ArticulatedConfig, position: Array, normal: Array
) -> None:
    """The primitives pass over a move that the arm cannot make, so this raises for them."""
    cup = Cup(robot, config)
    grip = cup.perform(Action(ATTACH, {"position": position, "normal": normal}), Grip())
    if grip.attached:
        drag = Action(DRAG, {"stroke": config.cup.longest_drag * normal, "normal": normal})
        grip = cup.perform(drag, grip)
    if not grip.travel.any():
        raise UnsafeCommand("the cup cannot pull there")
    cup.perform(Action(RELEASE), grip)
