"""The points by which an operator sees and moves an action, and what the policy keeps of that."""

import numpy as np

from rl_core.contracts.data import Action, Array, Arrays
from rl_core.contracts.errors import InputError
from rl_core.contracts.handles import Handle, Handles
from rl_tasks.articulated.agent.dragging_policy import surface_normal
from rl_tasks.articulated.config import ArticulatedConfig
from rl_tasks.articulated.pictures import Picture
from rl_tasks.articulated.primitives import ATTACH, DRAG

_ON_OBJECT = 0.03  # metres from the nearest point that perception took for it


def handles(config: ArticulatedConfig, seen: Arrays, action: Action) -> Handles:
    """Return the cup's way onto the surface, or its stroke, whose depth no click could give."""
    given = action.parameters
    if action.primitive == ATTACH:
        standoff = given["position"] + config.cup.standoff * given["normal"]
        ends = Handle("approach", standoff, "nothing"), Handle("cup", given["position"])
        return Handles(ends, is_arrow=True)
    if action.primitive == DRAG:
        end = seen["cup"] + given["stroke"]
        ends = Handle("cup", seen["cup"], "nothing"), Handle("stroke", end, "nothing")
        return Handles(ends, is_arrow=True)
    return Handles()


def move_handle(seen: Arrays, point: Array) -> Action:
    """Return the attachment at the object's nearest point, along the normal there."""
    picture = Picture(seen["image"], seen["depth"], seen["world_from_pixel"])
    pixels = np.flatnonzero(picture.shows)
    points = picture.points(pixels).astype(float)
    distances = np.linalg.norm(points - point, axis=1)
    if distances.min(initial=np.inf) > _ON_OBJECT:
        raise InputError("That point is not on the object. Choose one on a door or a drawer.")
    position = points[distances.argmin()]
    normal = surface_normal(picture, pixels, points, position)
    return Action(ATTACH, {"position": position, "normal": normal})


def corrected_state(state: Arrays, executed: Action) -> Arrays:
    """Return a policy's state as if it had chosen `executed` itself."""
    given = executed.parameters
    if not state:
        return state
    corrected = {**state, "stroke": given.get("stroke", np.zeros(3))}
    if "normal" in given:
        corrected["normal"] = given["normal"]
    if executed.primitive == ATTACH:  # the position that was turned down stays among the tried
        corrected["tried"] = np.vstack([state["tried"], given["position"]])
        corrected["way_seen"] = np.zeros(3)  # it was that position's
    return corrected
