"""The convex hulls of an arm's links, which collision checks, cameras and perception share."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np
import trimesh

from rl_core.config.rig import Arm, ArmModel
from rl_core.contracts.data import Array
from rl_core.contracts.errors import InputError
from rl_core.geometry.chain import load_chain
from rl_core.geometry.descriptions import Description
from rl_core.geometry.urdf import collision_mesh, origin_of

_MOST_CORNERS = 400  # of a hull; a mesh from a CAD program may have thousands
_LARGEST_LINK = 5.0  # metres
_SAME_LENGTH = 0.002  # metres, to which a tool can be measured


@dataclass(frozen=True)
class Hull:
    """One convex shape of a link."""

    link: str
    carrier: int  # its index in `Kinematics.frames`
    vertices: Array  # (N, 3) metres, in that frame
    triangles: Array  # (T, 3)


def arm_hulls(arm: ArmModel, closed: float = 0.0) -> list[Hull]:
    """Return the hulls of all links. `closed` is the share of its stroke that a `hand` has made.

    A hand that is shorter than `tool_length` is drawn out to it. Its description may lack a
    coupling, a force sensor or longer fingers, and the hulls must hold it whichever that is.
    """
    hulls = _described_hulls(arm, closed)
    if not (isinstance(arm, Arm) and arm.hand):
        return hulls
    if (lacking := arm.tool_length - _hand_length(arm.only_model())) < _SAME_LENGTH:
        return hulls
    last = len(arm.home_joints)
    return [_drawn_out(hull, lacking) if hull.carrier == last else hull for hull in hulls]


@cache
def _hand_length(arm: ArmModel) -> float:
    """Return the metres from the flange to the farthest that the described fingers come."""
    last = len(load_chain(arm).names)
    hulls = (hull for closed in np.linspace(0, 1, 4) for hull in _described_hulls(arm, closed))
    return max((hull.vertices[:, 2].max() for hull in hulls if hull.carrier == last), default=0.0)


def _drawn_out(hull: Hull, length: float) -> Hull:
    moved = hull.vertices + np.array([0, 0, length])
    both = trimesh.convex.convex_hull(np.vstack([hull.vertices, moved]))
    return replace(hull, vertices=np.array(both.vertices), triangles=np.array(both.faces))


def _described_hulls(arm: ArmModel, closed: float) -> list[Hull]:
    chain = load_chain(arm)
    positions = arm.hand.positions(closed) if arm.hand else {}
    hulls = [
        Hull(link, carrier, trimesh.transform_points(hull.vertices, pose), hull.faces)
        for link, (carrier, pose) in chain.posed(positions).items()
        for hull in link_hulls(chain.description, link)
    ]
    if not any(hull.carrier for hull in hulls):
        raise InputError(f"{chain.path} has no collision shapes, and no visual ones. Add them.")
    return hulls


def shapes(link: Element, kind: str) -> Iterator[tuple[Array, Element]]:
    """Yield the pose (4, 4) and the geometry of each `visual` or `collision` element of a link."""
    for element in link.findall(kind):
        for geometry in element.findall("geometry/*"):
            yield origin_of(element), geometry


def solid_shapes(link: Element) -> list[tuple[Array, Element]]:
    """Return a link's collision `shapes` or, if it has none, its visual ones."""
    try:
        return list(shapes(link, "collision")) or list(shapes(link, "visual"))
    except ValueError as error:
        where = f"{link.get('file')}: the link {link.get('name')}"
        raise InputError(f"{where} has an origin whose {error}.") from error


@cache
def link_hulls(description: Description, name: str) -> list[trimesh.Trimesh]:
    """Return the hulls of a link's `solid_shapes`, in its frame."""
    link = description.links[name]
    file = Path(link.attrib["file"])
    hulls = []
    for pose, geometry in solid_shapes(link):
        hull = collision_mesh(file, geometry, hull=True, packages=description.packages)
        if (size := hull.extents.max()) > _LARGEST_LINK:
            raise InputError(
                f"{file}: a shape of the link {name} is {size:.0f} m long. If its mesh is in "
                'millimetres, give it scale="0.001 0.001 0.001".'
            )
        hulls.append(_coarser(hull).apply_transform(pose))
    return hulls


def _coarser(hull: trimesh.Trimesh) -> trimesh.Trimesh:
    """Keep the farthest corner in each of many directions. That shaves off under 1% of a side."""
    if len(hull.vertices) <= _MOST_CORNERS:
        return hull
    centred = hull.vertices - hull.centroid
    _, _, axes = np.linalg.svd(centred, full_matrices=False)
    along = centred @ axes.T
    directions = trimesh.creation.icosphere(subdivisions=3).vertices
    farthest = (along / np.ptp(along, axis=0) @ directions.T).argmax(axis=0)
    coarse: trimesh.Trimesh = trimesh.convex.convex_hull(hull.vertices[np.unique(farthest)])
    return coarse
