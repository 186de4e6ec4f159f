"""Reads a user's mesh or URDF as a rigid object."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np
import trimesh
from PIL import Image
from trimesh.visual.color import uv_to_color

from rl_core.contracts.data import Array
from rl_core.contracts.errors import InputError
from rl_core.geometry.descriptions import expand
from rl_core.geometry.mesh_files import Piece, read_pieces
from rl_core.geometry.meshes import VisualMesh
from rl_core.geometry.urdf import collision_mesh, mesh_path, numbers, origin_of
from rl_tasks.push_grasp.assets.convex_parts import convex_parts, is_flat
from rl_tasks.push_grasp.assets.shapes import Shape, flat_shaded, make_shape, quartered

MAX_MEBIBYTES = 64
MAX_TRIANGLES = 600_000
SIZES = (0.002, 0.4)  # metres: the least and the greatest extent
_UNPAINTED = (200, 200, 200)
_MOST_DRAWN = 40_000  # triangles, beyond which vertices merge on a grid
_TEXEL = 0.006  # metres; the longest side of a triangle with a texture
_MERGED = 0.0015  # metres; finer than a camera's pixel


@dataclass(frozen=True)
class Model:
    """An object as its file has it, in the file's frame, in metres."""

    path: Path
    surface: VisualMesh
    solids: list[trimesh.Trimesh]  # what collides

    @property
    def extents(self) -> Array:
        """The sides of its bounding box, (3,)."""
        return np.asarray(np.ptp(np.vstack([each.bounds for each in self.solids]), axis=0))

    @property
    def size(self) -> str:
        """Those in words."""
        return " × ".join(f"{extent:.3g}" for extent in self.extents)

    def check(self) -> None:
        """Raise `InputError` unless it is a solid of a size that a gripper handles."""
        if any(is_flat(each.vertices) for each in self.solids):
            raise InputError(f"{self.path} has a flat shape. Give solids.")
        if not (self.extents.min() >= SIZES[0] and self.extents.max() <= SIZES[1]):
            raise InputError(
                f"{self.path} measures {self.size}. Give metres, from {SIZES[0]} to {SIZES[1]}."
            )

    def shape(self) -> tuple[Shape, Array]:
        """Return the shape, and its centre of mass (3,) in the file's frame."""
        parts = [part for each in self.solids for part in convex_parts(each)]
        return make_shape(parts, self.surface)


@cache
def load_shape(path: Path) -> tuple[Shape, Array]:
    """Return `Model.shape` of a file in metres."""
    model = read_model(path)
    model.check()
    return model.shape()


def read_model(path: Path, scale: float = 1.0) -> Model:
    """Read a file whose unit is `scale` metres. A URDF's joints stay at zero."""
    if path.suffix.lower() == ".urdf":
        robot = expand(path)
        felt = _shapes(path, robot, "collision")
        seen = [] if felt else _shapes(path, robot, "visual")
        with suppress(InputError):  # what collides is then drawn
            seen = seen or _shapes(path, robot, "visual")
        if not (seen or felt):
            raise InputError(f"{path} has no visual or collision shape. Give it one.")
    else:
        seen = felt = [read_pieces(path, MAX_MEBIBYTES, MAX_TRIANGLES)]
    drawn = [_printed(piece, scale) for pieces in seen or felt for piece in pieces]
    triangles = scale * np.vstack([piece.triangles for piece in drawn])
    colors = np.vstack([_colors(piece, _UNPAINTED) for piece in drawn])
    if len(triangles) > _MOST_DRAWN:
        triangles = np.round(triangles / _MERGED) * _MERGED
        kept = (triangles != np.roll(triangles, 1, axis=1)).any(axis=2).all(axis=1)
        triangles, colors = triangles[kept], colors[kept]
    solids = [_solid(pieces, scale) for pieces in felt or seen]
    return Model(path, flat_shaded(triangles, colors), solids)


def named_meshes(urdf: Path) -> Iterator[Path]:
    """Yield the mesh files that a URDF uses, and that are there."""
    for mesh in expand(urdf).iterfind("link/*/geometry/mesh"):
        with suppress(InputError):
            yield mesh_path(urdf, mesh)


def _colors(piece: Piece, otherwise: Array | tuple[int, ...]) -> Array:
    return np.tile(otherwise, (len(piece.triangles), 1)) if piece.colors is None else piece.colors


def _printed(piece: Piece, scale: float) -> Piece:
    """Cut a textured piece's triangles until one colour for each shows its texture."""
    texture = piece.texture
    if isinstance(texture, Path):
        # Gazebo's models keep their textures in another folder than their meshes say.
        places = texture, texture.parent / "../materials/textures" / texture.name
        with suppress(OSError), Image.open(next(filter(Path.exists, places), texture)) as image:
            texture = image.convert("RGB")
    if piece.uv is None or not isinstance(texture, Image.Image):
        return piece
    corners = np.dstack([piece.triangles, piece.uv])
    while True:
        sides = np.linalg.norm((corners - np.roll(corners, 1, axis=1))[..., :3], axis=2)
        long = scale * sides.max(axis=1) > _TEXEL
        if not long.any() or len(corners) + 3 * long.sum() > _MOST_DRAWN:
            return Piece(
                corners[..., :3], uv_to_color(corners[..., 3:].mean(axis=1), texture)[:, :3]
            )
        corners = np.vstack([corners[~long], quartered(corners[long])])


def _solid(pieces: list[Piece], scale: float) -> trimesh.Trimesh:
    corners = scale * np.vstack([piece.triangles for piece in pieces]).reshape(-1, 3)
    return trimesh.Trimesh(corners, np.arange(len(corners)).reshape(-1, 3))


def _link_pose(robot: Element, name: str | None) -> Array:
    joints = {
        each.get("link"): joint
        for joint in robot.findall("joint")
        for each in joint.iterfind("child")
    }
    pose = np.eye(4)
    while (joint := joints.pop(name, None)) is not None:
        pose = origin_of(joint) @ pose
        name = next((each.get("link") for each in joint.iterfind("parent")), None)
    return pose


def _shapes(urdf: Path, robot: Element, kind: str) -> list[list[Piece]]:
    try:
        return list(_elements(urdf, robot, kind))
    except (ValueError, TypeError) as error:
        raise InputError(f"{urdf} cannot be read: {error}.") from error


def _elements(urdf: Path, robot: Element, kind: str) -> Iterator[list[Piece]]:
    """Yield the pieces of each `visual` or `collision` element, in the root link's frame."""
    named = {each.get("name"): each.find("color") for each in robot.findall("material")}
    for link in robot.findall("link"):
        for element in link.findall(kind):
            pose = _link_pose(robot, link.get("name")) @ origin_of(element)
            paints = [named.get(each.get("name")) for each in element.iterfind("material")]
            paint = next(iter(element.findall("material/color") + paints), None)
            color = 255 * numbers(paint, "rgba", "0.8 0.8 0.8 1", 4, 3)[:3].clip(0, 1)
            for geometry in element.findall("geometry/*"):
                if geometry.tag == "mesh":
                    pieces = read_pieces(mesh_path(urdf, geometry), MAX_MEBIBYTES, MAX_TRIANGLES)
                    stretch = np.append(np.ones(3) * numbers(geometry, "scale", "1", 3, 1), 1)
                else:
                    pieces = [Piece(collision_mesh(urdf, geometry, hull=False).triangles)]
                    stretch = np.ones(4)
                yield [
                    replace(each, colors=_colors(each, color)).moved(pose * stretch)
                    for each in pieces
                ]
