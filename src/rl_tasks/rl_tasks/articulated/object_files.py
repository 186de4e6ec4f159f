"""Reads a user's URDF as an articulated object, mending what such files commonly get wrong."""

import json
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np
from transforms3d.euler import euler2mat

from rl_core.contracts.data import Array, Pose
from rl_core.contracts.errors import InputError
from rl_core.geometry.meshes import Surface, joined, smooth
from rl_core.geometry.poses import matrix_from_pose
from rl_core.geometry.urdf import link_of, numbers, origin_of, read_robot
from rl_core.perception.input_files import read_input
from rl_tasks.articulated.config import SceneConfig
from rl_tasks.articulated.link_shapes import LinkShapes
from rl_tasks.articulated.objects import ArticulatedObject, Joint
from rl_tasks.articulated.pictures import unit

MAX_JOINTS, MAX_LINKS = 120, 900
_META_FILE = "object_meta_info.json"  # UMPNet's
_HALF_TURN = (-np.pi / 2, np.pi / 2)  # what is used of a joint that turns for ever
_DRAWN_OUT = 0.8  # of its own length, for a sliding part with an absurd limit
_NOTHING = smooth(np.empty((0, 3)), np.empty((0, 3)), (0, 0, 0))


def read_json(path: Path) -> Any:
    """Return what a JSON file holds."""
    try:
        return json.loads(read_input(path, "file", 16))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not JSON ({error}).") from error


@dataclass(frozen=True)
class ObjectFile:
    """A URDF, which is read when it is first needed."""

    path: Path

    def read(self, config: SceneConfig) -> tuple[ArticulatedObject, Sequence[str]]:
        """Return the object, upright, scaled and facing -x, and what was mended."""
        return _read(self.path, config.size, config.up)


@lru_cache(maxsize=12)
def _read(path: Path, size: float | None, up: str) -> tuple[ArticulatedObject, Sequence[str]]:
    meta = read_json(beside) if (beside := path.with_name(_META_FILE)).is_file() else {}
    try:
        upright = matrix_from_pose(Pose((0, 0, 0), meta.get("orientation", (0, 0, 0, 1))))
        listed = set(meta["moveable_link"]) if "moveable_link" in meta else None
    except (ValueError, TypeError, AttributeError) as error:
        raise InputError(f"{beside} has a bad orientation or moveable_link ({error}).") from error
    if up == "y":
        upright[:3, :3] = euler2mat(np.pi / 2, 0, 0) @ upright[:3, :3]
    try:
        tree = _Tree(path, listed)
    except (KeyError, ValueError, IndexError) as error:
        raise InputError(
            f"{path} is not a whole URDF ({error}). Links need names, joints a parent and a child, "
            "and numbers spaces between them."
        ) from error
    return _fitted(tree.mended().moved(upright), size), tree.notes


class _Tree:
    """Walks the links. Those that are fixed to each other become one part."""

    def __init__(self, path: Path, listed: Collection[str] | None) -> None:
        self._path, self._listed, self.notes = path, listed, list[str]()
        robot = read_robot(path)
        self._links = {link.attrib["name"]: link for link in robot.findall("link")}
        self._shapes, self._children = LinkShapes(path, robot), defaultdict(list)
        children = [link_of(joint, "child") for joint in robot.findall("joint")]
        for joint in robot.findall("joint"):
            self._children[link_of(joint, "parent")].append(joint)
        if unknown := {*children, *self._children} - self._links.keys():
            raise InputError(f"{path} has a joint on the link {min(unknown)!r}, but no such link.")
        roots = self._links.keys() - children
        if len(roots) != 1 or len(set(children)) < len(children) or len(self._links) > MAX_LINKS:
            raise InputError(f"{path} must be one tree of at most {MAX_LINKS} links.")
        self._parts: list[list[Surface]] = [[_NOTHING]]
        self._joints: list[Joint] = []
        self._names: list[str] = []
        waiting = [(None, roots.pop(), 0, np.eye(4))]
        while waiting:
            above, name, part, pose = waiting.pop()
            if above is not None:
                part = self._hang(above, part, pose := pose @ origin_of(above))
            self._parts[part] += [each.moved(pose) for each in self._shapes.of(self._links[name])]
            below = reversed(self._children[name])
            waiting += [(joint, link_of(joint, "child"), part, pose) for joint in below]

    def _hang(self, joint: Element, parent: int, pose: Array) -> int:
        """Return the part that a joint's child belongs to."""
        kind, name, limit = joint.get("type"), joint.get("name", ""), joint.find("limit")
        if kind not in ("fixed", "revolute", "continuous", "prismatic"):
            raise InputError(
                f"{self._path}: the joint {name!r} is {kind}. "
                "Make it fixed, revolute, continuous or prismatic."
            )
        if kind == "fixed" or not (self._listed is None or link_of(joint, "child") in self._listed):
            return parent
        given = {} if limit is None else limit.attrib
        lower, upper = sorted(float(given.get(end, 0)) for end in ("lower", "upper"))
        if kind == "continuous" or not given.keys() & {"lower", "upper"}:
            lower, upper = -np.inf, np.inf
        axis = pose[:3, :3] @ numbers(joint.find("axis"), "xyz", "1 0 0")
        if not (lower < upper and axis.any()):
            self.notes.append(f"the joint {name!r} has no range or no axis, and stays fixed")
            return parent
        self._joints.append(
            Joint(parent, kind == "prismatic", pose[:3, 3], unit(axis), lower, upper)
        )
        self._names.append(name)
        self._parts.append([_NOTHING])
        return len(self._joints)

    def mended(self) -> ArticulatedObject:
        """Return the object, with limits that its size allows."""
        if absent := sorted(set(self._shapes.absent)):
            self.notes.append(
                f"left out {len(absent)} meshes that are not there, such as {absent[0]}"
            )
        thing = ArticulatedObject(self._path.stem, list(map(joined, self._parts)), self._joints)
        if len(thing.joints) > MAX_JOINTS:
            raise InputError(f"{self._path} has over {MAX_JOINTS} joints that move.")
        if not any(
            len(part.vertices) and np.ptp(part.vertices, 0).any() for part in thing.parts[1:]
        ):
            why = f" ({'; '.join(self.notes)})" * bool(self.notes)
            raise InputError(f"{self._path} has no part that both moves and has a shape{why}.")
        joints, diagonal = list(thing.joints), np.linalg.norm(np.ptp(thing.bounds, axis=0))
        for number, joint in enumerate(joints):
            if joint.upper - joint.lower < (2 * diagonal if joint.slides else 2 * np.pi - 0.01):
                continue
            along = thing.carried_by(number) @ joint.axis
            length = _DRAWN_OUT * float(np.ptp(along)) if len(along) else 0.0
            ends = np.multiply((-1, 1), length or diagonal / 4) if joint.slides else _HALF_TURN
            limits = joint.lower, joint.upper
            lower, upper = np.clip(np.clip(0, *limits) + np.array(ends), *limits).tolist()
            joints[number] = replace(joint, lower=lower, upper=upper)
            self.notes.append(
                f"the joint {self._names[number]!r} runs from {joint.lower:g} to {joint.upper:g}, "
                f"and is kept from {lower:.2f} to {upper:.2f}"
            )
        return replace(thing, joints=joints)


def _fitted(thing: ArticulatedObject, size: float | None) -> ArticulatedObject:
    """Scale it, stand it on the table, and turn it by quarters until what moves is in front."""
    middle, outward = thing.bounds.mean(axis=0), np.zeros(3)
    for number, joint in enumerate(thing.joints):
        if len(vertices := thing.carried_by(number)):
            sides = np.sort(np.ptp(vertices, axis=0))
            centre = (vertices.min(axis=0) + vertices.max(axis=0)) / 2
            step = joint.axis if joint.slides else np.cross(joint.axis, centre - joint.pivot)
            opened = centre + step * np.clip(
                (joint.lower + joint.upper) / 2,
                -1e3 if joint.slides else -0.7,
                1e3 if joint.slides else 0.7,
            )
            outward += sides[1] * sides[2] * (opened - middle)
    quarters = round(2 * np.arctan2(-outward[1], -outward[0]) / np.pi)
    scale, transform = size / np.ptp(thing.bounds, axis=0).max() if size else 1.0, np.eye(4)
    transform[:3, :3] = euler2mat(0, 0, -quarters * np.pi / 2)
    transform[2, 3] = -scale * thing.bounds[0, 2]
    return thing.moved(transform, scale)
