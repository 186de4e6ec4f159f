"""The serial chain of an arm, and the shapes that it carries, from its description."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np
import trimesh
from transforms3d.axangles import axangle2mat

from rl_core.config.rig import ArmModel
from rl_core.contracts.data import Array
from rl_core.contracts.errors import InputError, unknown_choice
from rl_core.geometry.descriptions import Description, describe, flange_of, link_of, moves
from rl_core.geometry.poses import matrix_from_pose, rigid_transform
from rl_core.geometry.urdf import numbers, origin_of

LEAST_JOINTS = 5
TURNING = ("revolute", "continuous")

_UNSTATED_SPEED = 1.0  # rad/s, for a joint whose `velocity` is absent or zero

# For each link: which of `Kinematics.frames` carries it, and its pose (4, 4) in that frame.
Carriers = dict[str, tuple[int, Array]]


@dataclass(frozen=True, eq=False)
class Chain:
    """An arm's J joints. Link frames are turned so that each joint turns about its own z axis."""

    description: Description
    root: str
    names: tuple[str, ...]
    base: Array  # (4, 4), the first joint's parent link in `root`
    origins: Array  # (J, 4, 4), each joint's frame in the one before
    flange: Array  # (4, 4), in the last joint's frame
    lower: Array  # (J,) radians
    upper: Array  # (J,) radians
    max_speeds: Array  # (J,) radians per second
    continuous: Array  # (J,) bool

    @property
    def path(self) -> Path:
        """The file that describes it."""
        return self.description.path

    @cached_property
    def carriers(self) -> Carriers:
        """Where the links are while all other joints than the arm's are at zero."""
        return self.posed({})

    def posed(self, positions: Mapping[str, float]) -> Carriers:
        """Return where the links are, given the positions of some of the gripper's joints."""
        carriers, _ = _walk(self.description, self.root, self.names, positions)
        # The first of `Kinematics.frames` is the base and the last is the flange.
        rebased = {0: np.linalg.inv(self.base), len(self.names): np.linalg.inv(self.flange)}
        return {
            link: (carrier, rebased.get(carrier, np.eye(4)) @ pose)
            for link, (carrier, pose) in carriers.items()
        }


def load_chain(arm: ArmModel) -> Chain:
    """Read the joints of an arm's model, from its root to its flange."""
    return _load_chain(arm.only_model())


@cache
def _load_chain(arm: ArmModel) -> Chain:
    description = describe(arm)
    flange = flange_of(arm)
    joints = _arm_joints(description, flange)
    root = arm.root or description.root_of(flange)
    parent = link_of(joints[0], "parent")
    above = [link_of(joint, "parent") for joint in description.line_to(parent)]
    if root not in (roots := [*above, parent]):
        raise InputError(
            f"{description.path}: `root` {root!r} does not carry the arm. "
            f"Choose from: {', '.join(roots)}."
        )
    names = tuple(joint.attrib["name"] for joint in joints)
    if arm.hand:
        carried = description.below(link_of(joints[-1], "child"))[1:]
        beyond = (description.joints[link] for link in carried)
        known = {joint.get("name", "") for joint in beyond if moves(joint)}
        if unknown := set(arm.hand.joints) - known:
            kind = f"`hand` joint of {description.path}:"
            raise unknown_choice(kind, min(unknown), known or ["none"])
    try:
        carriers, origins = _walk(description, root, names, {})
        lower, upper, max_speeds = np.array([_limits(joint) for joint in joints]).T
    except (KeyError, ValueError) as error:
        raise InputError(f"{description.path} is not a whole URDF: {error}.") from error
    base = carriers[parent][1]
    origins[0] = np.linalg.inv(base) @ origins[0]
    tip = carriers[flange][1]
    if arm.flange_pose:
        tip = tip @ matrix_from_pose(arm.flange_pose)
    continuous = np.array([joint.get("type") == "continuous" for joint in joints])
    return Chain(
        description, root, names, base, np.array(origins), tip, lower, upper, max_speeds, continuous
    )


def calibration_error(
    chain: Chain, other: Description, names: Sequence[str], joints: Array
) -> float | None:
    """Return the metres by which another description moves the flange, at `joints` (J,).

    It knows the arm's joints by `names`. If it lacks them, there is no answer.
    """

    def last_link(description: Description, names: Sequence[str]) -> Array | None:
        carried = {joint.get("name"): link for link, joint in description.joints.items()}
        if not carried.keys() >= set(names):
            return None
        first = len(description.line_to(carried[names[0]])) - 1
        positions = dict(zip(names, joints.tolist(), strict=True))
        return pose_along(description.line_to(carried[names[-1]])[first:], positions)

    ours, theirs = last_link(chain.description, chain.names), last_link(other, names)
    if ours is None or theirs is None:
        return None
    own = next(k for k, j in chain.description.joints.items() if j.get("name") == chain.names[-1])
    flange = np.linalg.inv(chain.carriers[own][1])[:, 3]
    return float(np.linalg.norm((ours - theirs) @ flange))


def pose_along(line: Sequence[Element], positions: Mapping[str, float]) -> Array:
    """Return the (4, 4) pose at the end of a line of joints, in the link at its start."""
    pose = np.eye(4)
    for joint in line:
        pose = pose @ origin_of(joint) @ _motion(joint, positions)
    return pose


def _can_carry(joints: list[Element]) -> bool:
    """Return whether the moving joints above a link make an arm."""
    are_turning = all(each.get("type") in TURNING and each.find("mimic") is None for each in joints)
    return are_turning and len(joints) >= LEAST_JOINTS


def _arm_joints(description: Description, flange: str) -> list[Element]:
    """Return the turning joints from the root to `flange`."""
    joints = list(filter(moves, description.line_to(flange)))
    if _can_carry(joints):
        return joints
    if flange not in description.links:
        cause = f"there is no link {flange!r} to be the flange"
    elif len(joints) < LEAST_JOINTS:
        cause = f"the flange {flange!r} has only {len(joints)} moving joints before it"
    else:
        cause = f"the flange {flange!r} comes after a joint that slides, or mimics another"
    choices = ", ".join(flanges(description))
    remedy = f"Choose from: {choices}" if choices else "An arm needs five or more turning joints"
    raise InputError(f"{description.path}: {cause}. {remedy}.")


def flanges(description: Description) -> dict[str, list[Element]]:
    """Return the links that the last joint of an arm carries, each with that arm's joints."""
    followed = {each.get("joint") for each in description.robot.findall("joint/mimic")}

    def is_of_gripper(index: int, joint: Element) -> bool:
        name = joint.get("name", "")
        is_named_so = any(word in name.lower() for word in ("finger", "grip", "jaw", "claw"))
        return index >= LEAST_JOINTS - 1 and (name in followed or is_named_so)

    lines = {link: list(filter(moves, description.line_to(link))) for link in description.links}
    arms = {
        link: joints
        for link, joints in lines.items()
        if _can_carry(joints) and not any(map(is_of_gripper, range(len(joints)), joints))
    }
    inner = {joint for joints in arms.values() for joint in joints[:-1]}
    return {link: joints for link, joints in arms.items() if joints[-1] not in inner}


def _limits(joint: Element) -> tuple[float, float, float]:
    limit = joint.find("limit")
    if joint.get("type") == "continuous":
        lower, upper = -6.283, 6.283  # it has no range, but cables have
    else:
        lower, upper = joint_range(joint)
    if not lower < upper:
        raise ValueError(f"{joint.get('name')} has no range in its <limit>")
    return lower, upper, abs(float(numbers(limit, "velocity", "0")[0])) or _UNSTATED_SPEED


def joint_range(joint: Element) -> tuple[float, float]:
    """Return a joint's stated limits, in radians or metres."""
    lower, upper = (float(numbers(joint.find("limit"), end, "0")[0]) for end in ("lower", "upper"))
    return lower, upper


def _walk(
    description: Description, root: str, names: tuple[str, ...], positions: Mapping[str, float]
) -> tuple[Carriers, list[Array]]:
    """Return each link's place on the arm, and each of its joints' frames in the one before."""
    carriers = {root: (0, np.eye(4))}
    origins = []
    for child in description.below(root)[1:]:
        joint = description.joints[child]
        if (parent := link_of(joint, "parent")) not in carriers:
            continue
        carrier, pose = carriers[parent]
        pose = pose @ origin_of(joint)
        if joint.get("name") in names:
            turn = np.asarray(trimesh.geometry.align_vectors((0, 0, 1), _axis(joint)))
            origins.append(pose @ turn)
            carriers[child] = carrier + 1, turn.T
        elif not moves(joint):
            carriers[child] = carrier, pose
        elif carrier:  # what moves beside the base is another arm, or a wheel
            carriers[child] = carrier, pose @ _motion(joint, positions)
    return carriers, origins


def _axis(joint: Element) -> Array:
    axis = numbers(joint.find("axis"), "xyz", "1 0 0")
    if not axis.any():
        raise ValueError(f"the axis of {joint.get('name')} is zero")
    return np.asarray(axis / np.linalg.norm(axis))


def _motion(joint: Element, positions: Mapping[str, float]) -> Array:
    """Return how a joint moves its child, (4, 4). A joint that `positions` lacks is at zero."""
    position = positions.get(joint.get("name", ""), 0.0)
    if (mimic := joint.find("mimic")) is not None:
        (factor,), (offset,) = numbers(mimic, "multiplier", "1"), numbers(mimic, "offset", "0")
        position = factor * positions.get(mimic.get("joint", ""), 0.0) + offset
    if joint.get("type") == "prismatic":
        return rigid_transform(np.eye(3), position * _axis(joint))
    if joint.get("type") in TURNING:
        return rigid_transform(axangle2mat(_axis(joint), position), np.zeros(3))
    return np.eye(4)
