"""Turns a URDF's links into parts. Links that are fixed to each other become one."""

from collections import Counter
from collections.abc import Collection
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from rl_core.contracts.data import Array
from rl_core.contracts.errors import InputError
from rl_core.geometry.descriptions import expand
from rl_core.geometry.meshes import VisualMesh, joined
from rl_core.geometry.urdf import numbers, origin_of
from rl_tasks.articulated.assets.link_shapes import FARTHEST, LinkShapes
from rl_tasks.articulated.assets.objects import ArticulatedObject, Joint

MAX_JOINTS = 120  # PyBullet's bodies have at most 128 joints
MAX_LINKS = 900
_MOVING = ("revolute", "continuous", "prismatic")
_HELD = ("planar", "floating")
_ORIGINS = ("joint/origin", "link/visual/origin", "link/collision/origin")
_NO_POINTS = np.empty((0, 3), np.float32)
_NOTHING = VisualMesh(_NO_POINTS, _NO_POINTS, _NO_POINTS, np.empty((0, 3), np.int32))


class LinkTree:
    """Reads a URDF into `thing`, in the file's frame and unit. Limits may be absurd or infinite."""

    def __init__(self, path: Path, movable: Collection[str] | None) -> None:
        """If there are `movable` links, the joints of all others stay fixed."""
        self._path = path
        self._movable = movable
        self.notes: list[str] = []
        self.joint_names: list[str] = []
        self._joints: list[Joint] = []
        self._parts = [[_NOTHING]]
        try:
            self._read(expand(path))
        except ValueError as error:
            raise InputError(
                f"{path}: {error}. Write decimal points, and spaces between numbers."
            ) from error
        if not self._joints:
            why = f" ({'; '.join(self.notes[:3])})" if self.notes else ""
            raise InputError(
                f"{path} has no part that both moves and has a shape{why}. "
                "It needs one on a revolute, continuous or prismatic joint."
            )
        if len(self._joints) > MAX_JOINTS:
            raise InputError(f"{path} has over {MAX_JOINTS} joints that move. Make some fixed.")
        self.thing = ArticulatedObject(path.stem, list(map(joined, self._parts)), self._joints)

    def _read(self, robot: Element) -> None:
        links = self._links(robot)
        above = self._joints_above(robot)
        order = self._depth_first(links, above)
        shapes = LinkShapes(self._path, robot)
        surfaces = {name: shapes.of(links[name]) for name in order}
        self.notes += shapes.notes
        if absent := set(self._movable or ()) - links.keys():
            self.notes.append(f"{min(absent)!r} is listed as movable, but is no link")
        shaped = {name for name in order if any(each.normals.any() for each in surfaces[name])}
        for name in reversed(order[1:]):
            if name in shaped:
                shaped.add(_end(above[name], "parent"))
        placed = {order[0]: (0, np.eye(4))}
        for name in order[1:]:
            part, pose = placed[_end(above[name], "parent")]
            pose = pose @ origin_of(above[name])
            if self._moves(above[name], name in shaped):
                part = self._add_part(above[name], part, pose)
            placed[name] = part, pose
        for name, (part, pose) in placed.items():
            self._parts[part] += [each.moved(pose) for each in surfaces[name]]

    def _links(self, robot: Element) -> dict[str, Element]:
        links = robot.findall("link")
        names = [link.get("name", "") for link in links]
        if not 0 < len(links) <= MAX_LINKS:
            raise InputError(
                f"{self._path} has {len(links)} links. Give a URDF with 2 to {MAX_LINKS}."
            )
        if twice := _repeated(names):
            raise InputError(f"{self._path} has two links named {twice[0]!r}. Rename one.")
        for joint in robot.findall("joint"):
            for end in "parent", "child":
                if _end(joint, end) not in names:
                    raise InputError(
                        f"{self._path}: the {end} of the joint {joint.get('name')!r} is "
                        f"{_end(joint, end)!r}, which is no link. Name one of the file's links."
                    )
        for origin in (each for path in _ORIGINS for each in robot.iterfind(path)):
            if np.abs(numbers(origin, "xyz", "0 0 0")).max() >= FARTHEST:
                raise InputError(f"{self._path} has an origin beyond {FARTHEST:,.0f}. Check it.")
        return dict(zip(names, links, strict=True))

    def _joints_above(self, robot: Element) -> dict[str, Element]:
        joints = robot.findall("joint")
        children = [_end(joint, "child") for joint in joints]
        if twice := _repeated(children):
            raise InputError(
                f"{self._path}: the link {twice[0]!r} is the child of two joints, which makes a "
                "loop. Remove one."
            )
        return dict(zip(children, joints, strict=True))

    def _depth_first(self, links: Collection[str], above: dict[str, Element]) -> list[str]:
        waiting = [name for name in links if name not in above]
        if len(waiting) > 1:
            raise InputError(
                f"{self._path}: no joints connect the links {waiting[0]!r} and {waiting[1]!r}. "
                "Add a fixed joint."
            )
        order = []
        parents = {name: _end(joint, "parent") for name, joint in above.items()}
        while waiting:
            order.append(waiting.pop())
            waiting += [name for name in reversed(parents) if parents[name] == order[-1]]
        if looped := set(links) - set(order):
            raise InputError(
                f"{self._path}: the joints above the link {min(looped)!r} make a loop. Remove one."
            )
        return order

    def _note(self, joint: Element, what: str) -> None:
        self.notes.append(f"the joint {joint.get('name')!r} {what}")

    def _moves(self, joint: Element, carries_a_shape: bool) -> bool:
        if (kind := joint.get("type")) not in ("fixed", *_MOVING, *_HELD):
            raise InputError(
                f"{self._path}: the joint {joint.get('name')!r} has the type {kind!r}. "
                "Make it fixed, revolute, continuous or prismatic."
            )
        if kind == "fixed" or not (self._movable is None or _end(joint, "child") in self._movable):
            return False
        lower, upper = _limits(joint)
        if kind in _HELD:
            why = f"is {kind}"
        elif not carries_a_shape:
            why = "carries no shape"
        elif not abs(upper - lower) > 1e-6:
            why = "has no range"
        elif np.linalg.norm(numbers(joint.find("axis"), "xyz", "1 0 0")) == 0:
            why = "has no axis"
        else:
            return True
        self._note(joint, f"{why}, and stays fixed")
        return False

    def _add_part(self, joint: Element, parent: int, pose: Array) -> int:
        """Add a part that a joint carries, and return its number."""
        lower, upper = _limits(joint)
        if lower > upper:
            self._note(joint, "has its limits the wrong way round, so they are swapped")
        if joint.find("mimic") is not None:
            self._note(joint, "mimics another, but moves by itself here")
        axis = pose[:3, :3] @ numbers(joint.find("axis"), "xyz", "1 0 0")
        slides = joint.get("type") == "prismatic"
        axis = axis / np.linalg.norm(axis)
        self._joints.append(Joint(parent, slides, pose[:3, 3], axis, *sorted((lower, upper))))
        self.joint_names.append(joint.get("name", ""))
        self._parts.append([_NOTHING])
        return len(self._joints)


def _end(joint: Element, end: str) -> str:
    element = joint.find(end)
    return "" if element is None else element.get("link", "")


def _repeated(names: list[str]) -> list[str]:
    return [name for name, count in Counter(names).items() if count > 1]


def _limits(joint: Element) -> tuple[float, float]:
    limit = joint.find("limit")
    given = {} if limit is None else limit.attrib
    if joint.get("type") == "continuous" or given.keys().isdisjoint({"lower", "upper"}):
        return -np.inf, np.inf
    return float(given.get("lower", 0)), float(given.get("upper", 0))
