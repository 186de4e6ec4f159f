"""The convex hulls of an arm's links, which collision checks, cameras and perception share."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np
import trimesh

from rl_core.config.rig import ArmModel
from rl_core.contracts.data import Array
from rl_core.contracts.errors import InputError
from rl_core.geometry.chain import load_chain
from rl_core.geometry.descriptions import Description
from rl_core.geometry.urdf import collision_mesh, origin_of

_MOST_CORNERS = 400  # of a hull; a mesh from a CAD program may have thousands
_LARGEST_LINK = 5.0  # metres


@dataclass(frozen=True)
class Hull:
    """One convex shape of a link."""

    link: str
    carrier: int  # its index in `Kinematics.frames`
    vertices: Array  # (N, 3) metres, in that frame
    triangles: Array  # (T, 3)


def arm_hulls(arm: ArmModel, closed: float = 0.0) -> list[Hull]:
    """Return the hulls of all links. `closed` is the share of its stroke that a `hand` has made."""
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
