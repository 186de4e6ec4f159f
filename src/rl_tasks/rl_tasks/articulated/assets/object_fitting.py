"""Fits a user's object to the scene: its limits, its size and the side that it shows."""

from dataclasses import replace

import numpy as np
from transforms3d.axangles import axangle2mat
from transforms3d.euler import euler2mat

from rl_core.contracts.data import Array
from rl_core.geometry.poses import rigid_transform
from rl_core.sim.rendering.raster import draw_mesh
from rl_tasks.articulated.assets.objects import ArticulatedObject, Joint
from rl_tasks.articulated.pictures import unit

_FULL_TURN = 2 * np.pi - 0.01  # files round it down
_DRAWN_OUT = 0.8  # of a sliding part's own length
_FARTHEST_REACH = 0.9  # of the size, from the middle: the default view holds no more
_PIXELS = 96  # along a side of the views in which an object's sides are compared
_ELEVATION = np.radians(30)  # of their camera
_DISTANCE = 4.0  # of their camera, in diagonals of the object
_AS_GOOD = 0.8  # of the pixels in the best view


def with_usable_limits(thing: ArticulatedObject, number: int) -> Joint:
    """Return a joint, itself if its limits suit the object's size."""
    joint = thing.joints[number]
    bounds = thing.bounds
    vertices = thing.carried_by(number)
    diagonal = float(np.linalg.norm(bounds[1] - bounds[0]))
    lower, upper = joint.lower, joint.upper
    usable = max(-lower, upper) <= diagonal if joint.slides else upper - lower < _FULL_TURN
    if usable:
        return joint
    centre = _centre(vertices)
    offset = centre - bounds.mean(axis=0)
    if joint.slides:
        length = max(float(np.ptp(vertices @ joint.axis)), diagonal / 20)
        # A drawer lies a little toward its opening. A pane lies far to the side that stops it.
        reach = _DRAWN_OUT * length
        lean = float(offset @ joint.axis)
        sense = -lean if abs(lean) > length / 4 else lean
        if abs(sense) < 1e-3 * length:
            sense = 1.0
    else:
        # A door swings away from the body. A knob's middle stays put, so it turns both ways.
        reach = np.pi / 2
        swing = np.cross(joint.axis, centre - joint.pivot)
        sense = float(swing @ offset)
        if abs(sense) <= 1e-3 * diagonal**2:
            sense = 0.0
    rest = float(np.clip(0, lower, upper))
    if joint.slides and abs(rest) > diagonal - reach:  # the part would never be in view
        lower = lower - rest
        upper = upper - rest
        rest = 0.0
    if sense and lower < rest - reach and upper > rest + reach:
        lower, upper = (rest, upper) if sense > 0 else (lower, rest)
    return replace(joint, lower=max(lower, rest - reach), upper=min(upper, rest + reach))


def fitted(thing: ArticulatedObject, size: float | None, front: Array | None) -> ArticulatedObject:
    """Scale it, stand it on the table, and turn it by quarters to show most of what moves.

    Among sides that show about as much, `front`, (3,), decides; or else the way that it opens.
    """
    turns = [euler2mat(0, 0, quarters * np.pi / 2) for quarters in range(4)]
    shown = np.array([_moving_pixels(thing, turn) for turn in turns])
    front = _opening(thing) if front is None else front
    good = [
        turn for turn, count in zip(turns, shown, strict=True) if count >= _AS_GOOD * max(shown)
    ]
    bounds = thing.bounds
    scale = scale_for(thing, size) if size else 1.0
    best = min(good, key=lambda turn: round((turn @ unit(front))[0], 2))
    shift = -scale * best @ (*bounds.mean(axis=0)[:2], bounds[0, 2])
    return thing.moved(rigid_transform(best, shift), scale)


def scale_for(thing: ArticulatedObject, size: float) -> float:
    """Return the scale that gives its longest side a size, or less if it would open out of view."""
    longest = np.ptp(thing.bounds, axis=0).max()
    return float(size / np.clip(_reach(thing) / _FARTHEST_REACH, longest, 2 * longest))


def _centre(vertices: Array) -> Array:
    return np.asarray((vertices.min(axis=0) + vertices.max(axis=0)) / 2)


def _reach(thing: ArticulatedObject) -> float:
    """Return how far from the middle one joint can take a part."""
    middle = thing.bounds.mean(axis=0)
    farthest = 0.0
    for number, joint in enumerate(thing.joints):
        arms = thing.carried_by(number) - joint.pivot
        for value in np.linspace(joint.lower, joint.upper, 5):
            if joint.slides:
                moved = arms + value * joint.axis
            else:
                moved = arms @ axangle2mat(joint.axis, value).T
            farthest = max(farthest, np.linalg.norm(moved + joint.pivot - middle, axis=1).max())
    return farthest


def _opening(thing: ArticulatedObject) -> Array:
    """Guess the front, (3,): drawers come toward it, and a flat lid has its hinge at the back."""
    total = np.zeros(3)
    for number, joint in enumerate(thing.joints):
        arm = _centre(thing.carried_by(number)) - joint.pivot
        arm -= (arm @ joint.axis) * joint.axis
        if joint.slides:
            total += joint.axis * (joint.lower + joint.upper)
        elif abs(joint.axis[2]) > 0.7:
            total += np.cross(joint.axis, arm) * np.sign(joint.lower + joint.upper)
        elif abs(unit(arm)[2]) < 0.7:
            total += arm
    return total


def _moving_pixels(thing: ArticulatedObject, turn: Array) -> int:
    """Count what a camera at -x, and above, sees of the moving parts after a turn (3, 3)."""
    bounds = thing.bounds
    sin, cos = (np.sin(_ELEVATION), np.cos(_ELEVATION))
    size = np.linalg.norm(bounds[1] - bounds[0])
    optical = np.array([(0, -1, 0), (-sin, 0, -cos), (cos, 0, -sin)]) @ turn / size
    camera_from_object = rigid_transform(optical, (0, 0, _DISTANCE) - optical @ bounds.mean(axis=0))
    focal = _DISTANCE * _PIXELS
    middle = _PIXELS / 2
    intrinsics = np.array([(focal, 0, middle), (0, focal, middle), (0, 0, 1)])
    color = np.zeros((_PIXELS, _PIXELS, 3), np.uint8)
    depth = np.full(color.shape[:2], np.inf, np.float32)
    for number, part in enumerate(thing.parts):
        tints = np.full_like(part.vertices, 255 if number else 0)
        draw_mesh(
            color, depth, intrinsics, camera_from_object, part.vertices, part.triangles, tints
        )
    return int(np.count_nonzero(color[..., 0]))
