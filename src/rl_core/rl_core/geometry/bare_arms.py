"""An arm as its maker describes it: finds its foot and its flange, and fits it with a tool."""

import re
from functools import cached_property
from typing import Any, Literal

import numpy as np
import trimesh

from rl_core.config.rig import Arm, ArmModel, Hand, is_file_name
from rl_core.contracts.data import Array, Pose
from rl_core.contracts.errors import InputError
from rl_core.geometry.chain import flanges, load_chain, pose_along
from rl_core.geometry.descriptions import Description, link_of, moves, read_description
from rl_core.geometry.hands import MeasuredHand
from rl_core.geometry.hulls import arm_hulls, link_hulls
from rl_core.geometry.poses import pose_from_matrix, rigid_transform
from rl_core.geometry.urdf import origin_of

DEFAULT_HAND = "robotiq_2f_85"

# Names that makers give the link which carries a tool, best first.
_FLANGE_NAMES = ("tool0$", "_hand$", "flange$", "link8$|link_eef$|end_effector_link$")
_TOOL_LENGTHS = {"suction": 0.22, "blower": 0.25}  # metres, as on the shipped rigs
_SHORTEST_TOOL = 0.05  # metres
_FARTHEST_FOOT = 0.3  # metres from the first joint's link to one above it that is still the arm's
_SAME_PLACE = 0.001  # metres


class BareArm:
    """An arm that stands nowhere yet, with the gripper that it has or is given."""

    def __init__(self, given: ArmModel, gripper: str | None = None) -> None:
        self.name = given.model.rpartition("/")[2]
        self.notes: list[str] = []  # what was assumed
        description = read_description(given.model, given.arguments, given.packages)
        if is_file_name(given.model):
            flange = _flange(description, given.flange)
            given = given.model_copy(update={"flange": flange, "root": _foot(description, flange)})
        self._own = _changed(given, flange_pose=_pose(_tool_frame(given)))
        self._own_hand = MeasuredHand(self._own)
        self.gripper = gripper  # the one that was asked for
        if gripper and self._own_hand.joints:
            raise InputError(f"{description.path} has a gripper of its own. Leave out --gripper.")
        chain = load_chain(given)
        self.joints = len(chain.names)
        # Roughly how far its wrist reaches from its shoulder, in metres.
        self.size = float(np.linalg.norm(chain.origins[2:, :3, 3], axis=1).sum())

    @cached_property
    def _with_hand(self) -> tuple[ArmModel, MeasuredHand]:
        own = self._own
        if self._own_hand.joints:
            return own, self._own_hand
        name = self.gripper or DEFAULT_HAND
        if not self.gripper:
            self.notes.append(
                f"{self.name} has no gripper, so it was given a {name}. --gripper names another."
            )
        description = read_description(name, own.arguments, own.packages, kind="gripper")
        face = rigid_transform(np.eye(3), (0, 0, self._face))
        mount = _tool_frame(own) @ face @ _turned(_fingers_way(description)).T
        model = _changed(
            own, hand=Hand(model=name, pose=_pose(mount), joints=(), open=(), closed=())
        )
        if not (hand := MeasuredHand(model)).joints:
            raise InputError(f"{description.path} has no finger that moves between two limits.")
        return model, hand

    @property
    def _face(self) -> float:
        """The metres from the flange to the end of the arm. A spigot of a few does not count."""
        return length if (length := self._own_hand.length) > 0.01 else 0.0

    @property
    def widest(self) -> float:
        """The metres by which its gripper can open."""
        return self._with_hand[1].widest

    def with_gripper(self, opening: float, depth: float) -> Arm:
        """Return it with fingers that open by up to `opening`, and grasp `depth` metres deep."""
        model, measured = self._with_hand
        grip = measured.grip(opening, depth)
        back = min(grip.length - _SHORTEST_TOOL, 0.0)  # the flange may be at the fingertips
        aside = grip.middle * (np.abs(grip.middle) > _SAME_PLACE)
        frame = _tool_frame(self._own) @ rigid_transform(np.eye(3), (*aside, back))
        mount = model.hand.model_dump(include={"model", "pose"}) if model.hand else {}
        hand = Hand(**mount, joints=measured.joints, open=grip.open, closed=grip.closed)
        fitted = _changed(model, flange_pose=_pose(frame), hand=hand)
        return _standing(
            fitted, tool="gripper", tool_length=grip.length - back, fingers=grip.fingers
        )

    def with_tool(self, tool: Literal["suction", "blower"]) -> Arm:
        """Return it with a simple tool, like that of the shipped rigs."""
        if self._own_hand.joints:
            raise InputError(
                f"{self.name} has a gripper, but this arm is to carry the task's {tool} tool. Give "
                "its description without the gripper."
            )
        self.notes.append(f"{self.name} was given a {tool} tool. Measure `tool_length` of yours.")
        return _standing(self._own, tool=tool, tool_length=self._face + _TOOL_LENGTHS[tool])


def _changed(arm: ArmModel, **fields: Any) -> ArmModel:
    return arm.model_copy(update=fields)


def _standing(model: ArmModel, tool_length: float, **tool: Any) -> Arm:
    """Return an arm with its foot on the table at the origin, and its joints mid-range."""
    chain = load_chain(model)
    foot = [hull.vertices for hull in arm_hulls(model) if hull.carrier == 0] or [np.zeros((1, 3))]
    points = trimesh.transform_points(np.vstack(foot), chain.base)
    lowest = points[:, 2].min()
    radius = np.abs(points[points[:, 2] < lowest + 0.01, :2]).max(axis=0).min()
    return Arm(
        **dict(model),
        **tool,
        tool_length=round(tool_length, 4),
        base=(0, 0, round(-lowest, 3) if lowest < -0.03 else 0),
        base_yaw=0,
        pedestal_radius=round(np.clip(radius, 0.03, 0.3), 2),
        home_joints=((chain.lower + chain.upper) / 2).tolist(),
        tool_direction=(0, 0, -1),
        park=(0, 0, 0),
        reach=(0.01, 3),
    )


def _pose(matrix: Array) -> Pose | None:
    """Return a pose as it is written in a rig file, or None for one that changes nothing."""
    if np.allclose(matrix, np.eye(4), atol=2e-4):
        return None
    pose = pose_from_matrix(matrix)
    position = np.round(pose.position, 5) + 0.0
    return Pose(tuple(position.tolist()), tuple((np.round(pose.quaternion_xyzw, 8) + 0.0).tolist()))


def _turned(direction: Array) -> Array:
    """Return the (4, 4) turn that takes z to a direction."""
    if direction[2] > 0.999999:
        return np.eye(4)
    return np.asarray(trimesh.geometry.align_vectors((0, 0, 1), direction))


def _flange(description: Description, given: str | None) -> str:
    """Return the link that carries the tool: the one that was given, or else the likeliest."""
    found = flanges(description)
    if given in found:
        return given
    arms = {joints[0] for joints in found.values()}
    if found and len(arms) == 1 and not given:
        longest = [link for link in found if len(found[link]) == max(map(len, found.values()))]
        named = (link for name in _FLANGE_NAMES for link in longest if re.search(name, link))
        return next(named, link_of(found[longest[0]][-1], "child"))
    if not found:
        most = max(sum(map(moves, description.line_to(link))) for link in description.links)
        raise InputError(
            f"{description.path} has no arm of five or more turning joints in a row, on a fixed "
            f"base. Its longest chain has {most} moving joints, those of a gripper included."
        )
    if not given:
        cause = f"it holds {len(arms)} arms, so name one's flange, as in FILE:LINK"
    elif given in description.links:
        cause = f"the link {given!r} is not on an arm's last joint, so it cannot be the flange"
    else:
        cause = f"there is no link {given!r} to be the flange"
    raise InputError(f"{description.path}: {cause}. Choose from: {', '.join(found)}.")


def _foot(description: Description, flange: str) -> str | None:
    """Return the link on which the arm stands, unless that is the description's root."""
    line = description.line_to(flange)
    first = next(index for index, joint in enumerate(line) if moves(joint))
    foot = link_of(line[first], "parent")
    count = sum(moves(description.joints[link]) for link in description.below(foot)[1:])
    for joint in reversed(line[:first]):
        above = link_of(joint, "parent")
        has_more = sum(moves(description.joints[k]) for k in description.below(above)[1:]) > count
        origin = origin_of(joint)
        farthest = _FARTHEST_FOOT if link_hulls(description, above) else _SAME_PLACE
        is_upright = origin[2, 2] > 0.999 or link_hulls(description, above)
        if has_more or np.linalg.norm(origin[:3, 3]) > farthest or not is_upright:
            return foot
        foot = above
    return None


def _tool_frame(arm: ArmModel) -> Array:
    """Return, (4, 4) in the flange's link, a frame on the last joint's axis whose z points out."""
    arm = _changed(arm, flange_pose=None, hand=None)
    chain = load_chain(arm)
    count = len(chain.names)
    joint = np.linalg.inv(chain.flange)  # the last, in the flange's link
    carried = [hull.vertices for hull in arm_hulls(arm) if hull.carrier == count]
    bounds = np.vstack(carried or [np.zeros((1, 3))])
    wrist = (joint @ np.linalg.inv(chain.origins[-1]))[:3, 3]
    axis = joint[:3, 2]
    outward = axis @ ((bounds.min(axis=0) + bounds.max(axis=0)) / 2 - wrist)
    frame = _turned(axis * np.sign(outward if abs(outward) > _SAME_PLACE else axis[2] or 1))
    frame[:3, 3] = joint[:3, 3] - axis * (axis @ joint[:3, 3])
    return frame


def _fingers_way(gripper: Description) -> Array:
    """Return the axis of a gripper's root, (3,), along which its fingers point."""
    root = gripper.root_of(next(iter(gripper.links)))
    middles = [np.zeros(3)]
    for link in gripper.below(root):
        line = gripper.line_to(link)
        if any(map(moves, line)):
            pose = pose_along(line, {})
            middles += [(pose @ [*hull.centroid, 1])[:3] for hull in link_hulls(gripper, link)]
    way = np.mean(middles, axis=0)
    axis = int(np.abs(way).argmax())
    return np.asarray(np.eye(3)[axis] * (np.sign(way[axis]) or 1))
