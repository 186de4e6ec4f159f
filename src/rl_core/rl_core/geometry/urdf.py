"""Reads the serial chain of an arm, and the shapes on it, from a URDF."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import unquote
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers.expat import ExpatError, ParserCreate

import airo_models
import numpy as np
import pybullet_data
import trimesh
from transforms3d.euler import euler2mat

from rl_core.config.rig import Arm
from rl_core.contracts.data import Array
from rl_core.contracts.errors import InputError, unknown_choice
from rl_core.geometry.poses import rigid_transform

UR_MODELS = ("ur3e", "ur5e")
_FLANGES = {"ur3e": "wrist_3_link", "ur5e": "wrist_3_link", "panda": "panda_hand"}
MAX_URDF_BYTES = 4 * 1024**2


@dataclass(frozen=True, eq=False)
class Chain:
    """An arm's J joints. Link frames are turned so that each joint turns about its own z axis."""

    path: Path
    names: tuple[str, ...]
    base: Array  # (4, 4), the first joint's parent link in the URDF's root
    origins: Array  # (J, 4, 4), each joint's frame in the one before
    flange: Array  # (4, 4), in the last joint's frame
    lower: Array  # (J,) radians
    upper: Array  # (J,) radians
    max_speeds: Array  # (J,) radians per second
    # For each link: which of `Kinematics.frames` carries it, and its pose (4, 4) in that frame.
    carriers: dict[str, tuple[int, Array]]


def load_chain(arm: Arm) -> Chain:
    """Read the joints of an arm's model, from its root to its flange."""
    return _load_chain(arm.model, arm.flange)


@cache
def _load_chain(model: str, flange: str | None) -> Chain:
    if model in UR_MODELS:
        path = Path(airo_models.get_urdf_path(model))
    elif model == "panda":
        path = Path(pybullet_data.getDataPath(), "franka_panda", "panda.urdf")
    elif model.lower().endswith((".urdf", ".xacro")):
        path = Path(model)
    else:
        raise unknown_choice("arm model", model, [*_FLANGES, "FILE.urdf"])
    try:
        return _chain(path, read_robot(path), flange or _FLANGES.get(model, "tool0"))
    except (KeyError, ValueError, AttributeError, TypeError) as error:
        raise InputError(
            f"{path} is not a whole URDF ({error}). Every joint needs a parent, a child and, if it "
            "turns, limits."
        ) from error


def read_robot(path: Path) -> Element:
    """Return the root element of a URDF."""
    try:
        if path.stat().st_size > MAX_URDF_BYTES:
            raise InputError(f"{path} is over {MAX_URDF_BYTES // 1024**2} MiB. Give a URDF.")
        # Without namespaces, since URDFs use prefixes such as drake: that they never declare.
        builder = TreeBuilder()
        parser = ParserCreate()
        parser.StartElementHandler = builder.start
        parser.EndElementHandler = builder.end
        parser.Parse(path.read_bytes().lstrip(), True)  # PyBullet allows a blank first line
        robot = builder.close()
    except (OSError, ExpatError, LookupError, ValueError) as error:
        raise InputError(f"Cannot read {path} ({error}). Give a URDF file.") from error
    if any("xacro" in element.tag for element in robot.iter()):
        raise InputError(f"{path} still has macros. Expand it first: xacro FILE > robot.urdf")
    return robot


def numbers(element: Element | None, key: str, default: str, *counts: int) -> Array:
    """Return the numbers in an attribute; raise `ValueError` unless they are finite.

    There must be one of `counts` of them, or else as many as in `default`.
    """
    text = default if element is None else element.get(key, default)
    counts = counts or (len(default.split()),)
    with suppress(ValueError):
        values = np.array(text.split(), float)
        if len(values) in counts and np.isfinite(values).all():
            return values
    wanted = "a finite number" if counts == (1,) else f"{counts[0]} finite numbers"
    raise ValueError(f'{key}="{text}" is not {wanted}')


def origin_of(element: Element) -> Array:
    """Return the transform, (4, 4), of an element's `origin`."""
    origin = element.find("origin")
    rotation = euler2mat(*numbers(origin, "rpy", "0 0 0"))
    return rigid_transform(rotation, numbers(origin, "xyz", "0 0 0"))


def _link_of(joint: Element, end: str) -> str:
    """Return the name of a joint's `parent` or `child`."""
    return {child.tag: child for child in joint}[end].attrib["link"]


def _limits(joint: Element) -> tuple[float, float, float]:
    limit = {child.tag: child for child in joint}["limit"]
    is_continuous = joint.get("type") == "continuous"
    lower = float(numbers(limit, "lower", "-6.283" if is_continuous else "0")[0])
    upper = float(numbers(limit, "upper", "6.283" if is_continuous else "0")[0])
    speed = float(numbers(limit, "velocity", "0")[0])
    if not (lower < upper and speed > 0):
        raise ValueError(f"{joint.get('name')} has no range or no velocity")
    return lower, upper, speed


def _arm_joints(path: Path, above: dict[str, Element], flange: str) -> tuple[str, list[Element]]:
    """Return the root link, and the turning joints from it to `flange`."""
    if flange not in above:
        raise unknown_choice(f"`flange` link of {path.name}", flange, above)
    line: list[Element] = []
    root = flange
    while root in above:
        if above[root] in line:
            raise ValueError(f"{root} is its own ancestor")
        line.insert(0, above[root])
        root = _link_of(above[root], "parent")
    moving = [joint for joint in line if joint.get("type") != "fixed"]
    if len(moving) < 6 or any(j.get("type") not in ("revolute", "continuous") for j in moving):
        raise InputError(
            f"{path} needs six or more turning joints, and no other kind, from {root} to {flange}. "
            "Check `flange`."
        )
    return root, moving


def _chain(path: Path, robot: Element, flange: str) -> Chain:
    above = {_link_of(joint, "child"): joint for joint in robot.findall("joint")}
    root, moving = _arm_joints(path, above, flange)
    carriers = {root: (0, np.eye(4))}
    origins = {}
    links = [root]
    for parent in links:  # breadth first: the list grows meanwhile
        for child in (name for name in above if _link_of(above[name], "parent") == parent):
            joint = above[child]
            carrier, pose = carriers[parent]
            pose = pose @ origin_of(joint)
            if joint in moving:
                axis = numbers(joint.find("axis"), "xyz", "1 0 0")
                turn = np.eye(4) if (axis == (0, 0, 1)).all() else _turn_z_onto(axis)
                origins[carrier] = pose @ turn
                carrier += 1
                pose = turn.T
            carriers[child] = carrier, pose
            links.append(child)
    base = carriers[_link_of(moving[0], "parent")][1]
    tip = carriers[flange][1]
    # The first of `Kinematics.frames` is the base and the last is the flange, not a joint's frame.
    rebased = {0: np.linalg.inv(base), len(moving): np.linalg.inv(tip)}
    origins[0] = rebased[0] @ origins[0]
    lower, upper, max_speeds = np.array([_limits(joint) for joint in moving]).T
    return Chain(
        path=path,
        names=tuple(joint.attrib["name"] for joint in moving),
        base=base,
        origins=np.array([origins[index] for index in range(len(moving))]),
        flange=tip,
        lower=lower,
        upper=upper,
        max_speeds=max_speeds,
        carriers={
            link: (carrier, rebased.get(carrier, np.eye(4)) @ pose)
            for link, (carrier, pose) in carriers.items()
        },
    )


def _turn_z_onto(axis: Array) -> Array:
    if not axis.any():
        raise ValueError("a joint's axis is zero")
    return np.asarray(trimesh.geometry.align_vectors((0, 0, 1), axis / np.linalg.norm(axis)))


def shapes(chain: Chain, kind: str) -> Iterator[tuple[int, Array, Element]]:
    """Yield the carrier, pose (4, 4) and geometry of every `visual` or `collision` element."""
    for link in read_robot(chain.path).findall("link"):
        if link.get("name") not in chain.carriers:
            continue
        carrier, pose = chain.carriers[link.attrib["name"]]
        for element in link.findall(kind):
            for geometry in element.findall("geometry/*"):
                yield carrier, pose @ origin_of(element), geometry


def mesh_path(urdf: Path, geometry: Element) -> Path:
    """Find a mesh as PyBullet does: beside the URDF, or up to two folders above it.

    A package's folder may also lie higher up, or have been renamed.
    """
    scheme, _, name = geometry.get("filename", "").replace("\\", "/").rpartition("://")
    name = name.strip()
    above = list(Path(os.path.normpath(urdf.absolute())).parents)
    places = [folder / each for each in (name, unquote(name)) for folder in above[:3]]
    if scheme == "package":
        package, _, inside = name.partition("/")
        places += [folder / inside for folder in above if folder.name == package]
        places += [folder / inside for folder in above[:3]]
    for place in places:
        with suppress(OSError):  # such as a name that is too long
            if place.is_file():
                return place
    raise InputError(
        f"{urdf} names the mesh {name}, which is not there. "
        "Write absolute paths, as `xacro ... force_abs_paths:=true` does for Universal Robots."
    )


def collision_mesh(urdf: Path, geometry: Element, *, hull: bool) -> Any:
    """Return, as a Trimesh in its own frame, a box, cylinder or sphere, or a mesh or its `hull`."""
    try:
        if geometry.tag == "mesh":
            mesh = trimesh.load_mesh(mesh_path(urdf, geometry))
            points = mesh.vertices * numbers(geometry, "scale", "1", 3, 1)
            if hull:
                return trimesh.convex.convex_hull(points)
            return trimesh.Trimesh(points, mesh.faces)
        if geometry.tag == "box":
            return trimesh.creation.box(numbers(geometry, "size", "", 3))
        (radius,) = numbers(geometry, "radius", "", 1)
        if geometry.tag == "sphere":
            return trimesh.creation.icosphere(subdivisions=1, radius=radius)
        (length,) = numbers(geometry, "length", "", 1)
        return trimesh.creation.cylinder(radius, length, sections=16)
    except (KeyError, ValueError, ImportError, RuntimeError, IndexError) as error:
        raise InputError(
            f"{urdf} has a {geometry.tag} that cannot be read ({error}). "
            "Use STL or OBJ meshes, boxes, cylinders and spheres."
        ) from error


def rigid_meshes(urdf: Path) -> list[Any]:
    """Return the collision shapes, as Trimeshes, of an object that is one link."""
    links = read_robot(urdf).findall("link")
    elements = [
        (each, shape)
        for link in links
        for each in link.findall("collision")
        for shape in each.findall("geometry/*")
    ]
    if len(links) != 1 or not elements:
        raise InputError(f"{urdf} must have one link, with a collision shape.")
    try:
        return [
            collision_mesh(urdf, shape, hull=False).apply_transform(origin_of(element))
            for element, shape in elements
        ]
    except (ValueError, TypeError) as error:
        raise InputError(f"{urdf} has an origin that cannot be read ({error}).") from error
