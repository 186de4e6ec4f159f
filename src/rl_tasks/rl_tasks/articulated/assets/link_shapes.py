"""Reads what a URDF's links look like."""

import io
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np
import trimesh
from trimesh.resolvers import FilePathResolver
from trimesh.visual.color import uv_to_color

from rl_core.contracts.data import Array
from rl_core.contracts.errors import InputError
from rl_core.geometry.meshes import VisualMesh, smooth
from rl_core.geometry.urdf import collision_mesh, mesh_path, numbers, origin_of
from rl_core.perception.input_files import read_input

MAX_MESH_MEBIBYTES = 32
MAX_TRIANGLES = 500_000
FARTHEST = 1e6  # in the file's unit; areas overflow float32 not far beyond
_FORMATS = ("obj", "stl", "ply", "off", "glb", "gltf")
_GREY = "0.7 0.7 0.7"


class _UnreadableError(InputError):
    """A mesh that a link's collision shapes can replace."""

    mesh: Path


class LinkShapes:
    """Reads one URDF's links, and counts their triangles."""

    def __init__(self, path: Path, robot: Element) -> None:
        self._path = path
        self._triangles = 0
        self._colors = {
            each.get("name"): each.find("color") for each in robot.iterfind(".//material[color]")
        }
        self._absent: set[str] = set()
        self._replaced: list[str] = []

    @property
    def notes(self) -> Iterator[str]:
        """What could not be used so far."""
        if self._absent:
            more = f" and {len(self._absent) - 1} more" if len(self._absent) > 1 else ""
            yield f"left out meshes that are not there: {min(self._absent)}{more}"
        if self._replaced:
            yield f"collision shapes stand in for unreadable meshes, such as {self._replaced[0]}"

    def of(self, link: Element) -> list[VisualMesh]:
        """Return a link's visual shapes or, failing those, its collision shapes. Link frame."""
        try:
            return list(self._surfaces(link, "visual")) or list(self._surfaces(link, "collision"))
        except _UnreadableError as error:
            if not (found := list(self._surfaces(link, "collision"))):
                raise
            self._replaced.append(error.mesh.name)
            return found

    def _surfaces(self, link: Element, kind: str) -> Iterator[VisualMesh]:
        for element in link.findall(kind):
            color = element.find("material/color")
            material = element.find("material[@name]")
            if color is None and material is not None:
                color = self._colors.get(material.get("name"))
            plain = 255 * numbers(color, "rgba", _GREY, 4, 3)[:3].clip(0, 1)
            for geometry in element.findall("geometry/*")[:1]:  # some put a material after it
                for corners, colors in self._triangles_of(geometry):
                    self._check(link, corners)
                    triangles = np.arange(len(corners)).reshape(-1, 3)
                    surface = smooth(corners, triangles, plain if colors is None else colors)
                    yield surface.moved(origin_of(element))

    def _triangles_of(self, geometry: Element) -> list[tuple[Array, Array | None]]:
        """Return the corners, (3 T, 3), of each piece, and its colours if it has its own."""
        if geometry.tag != "mesh":
            shape = collision_mesh(self._path, geometry, hull=False)
            return [(shape.vertices[shape.faces.ravel()], None)]
        try:
            path = mesh_path(self._path, geometry)
        except InputError:
            self._absent.add(geometry.get("filename", ""))
            return []
        scale = numbers(geometry, "scale", "1", 3, 1)
        try:
            return [(corners * scale, colors) for corners, colors in _read_mesh(path)]
        except Exception as error:  # each of trimesh's parsers raises errors of its own
            cause = str(error) if isinstance(error, InputError) else f"{path} is damaged ({error})."
            fault = _UnreadableError(f"{self._path}: {cause}")
            fault.mesh = path
            raise fault from error

    def _check(self, link: Element, corners: Array) -> None:
        self._triangles += len(corners) // 3
        if self._triangles > MAX_TRIANGLES:
            raise InputError(
                f"{self._path} has over {MAX_TRIANGLES:,} triangles. Simplify its meshes."
            )
        if not (np.abs(corners) < FARTHEST).all():
            raise InputError(
                f"{self._path}: the link {link.get('name')!r} has a vertex that is not a number, "
                f"or beyond {FARTHEST:,.0f}. Check its meshes and their scale."
            )


class _TextureResolver(FilePathResolver):
    """Reaches one folder above a mesh, where PartNet-Mobility keeps its textures."""

    def __init__(self, mesh: Path) -> None:
        folder = mesh.parent.resolve()
        super().__init__(str(folder.parent))
        self._folder = folder.name

    def get(self, name: str) -> Any:
        path = Path(self._folder, name.strip().replace("\\", "/"))
        return _cleaned(path, super().get(str(path)))


def _cleaned(path: Path, content: bytes) -> bytes:
    """Return text as plain UTF-8: trimesh trips on a byte-order mark and on Latin-1 comments."""
    is_text = path.suffix.lower() in (".obj", ".mtl")
    return content.decode("utf-8-sig", "replace").encode() if is_text else content


def _read_mesh(path: Path) -> Iterator[tuple[Array, Array | None]]:
    if (kind := path.suffix.lower()[1:]) not in _FORMATS:
        raise InputError(f"Convert {path} to one of: {', '.join(_FORMATS)}.")
    content = io.BytesIO(_cleaned(path, read_input(path, "mesh", MAX_MESH_MEBIBYTES)))
    scene = trimesh.load_scene(content, kind, _TextureResolver(path), process=False)
    placed = [scene.graph[node] for node in scene.graph.nodes_geometry]
    meshes = [(pose, scene.geometry[name]) for pose, name in placed]
    meshes = [(pose, mesh) for pose, mesh in meshes if len(getattr(mesh, "faces", ()))]
    if not meshes:
        raise InputError(f"{path} holds no triangles. Export it again.")
    for pose, mesh in meshes:
        yield trimesh.transform_points(mesh.vertices, pose)[mesh.faces.ravel()], _colors(mesh)


def _colors(mesh: Any) -> Array | None:
    """Return a mesh's own colours, if any. A texture gives each triangle that at its middle."""
    visual = mesh.visual
    if visual.kind != "texture":
        return np.repeat(visual.face_colors[:, :3], 3, axis=0) if visual.kind else None
    material = visual.material
    image = getattr(material, "image", None) or getattr(material, "baseColorTexture", None)
    if image is not None and image.format is None:  # trimesh's placeholder for an absent material
        return None
    if image is not None and visual.uv is not None:
        with suppress(OSError):  # a damaged texture only costs a colour
            return np.repeat(uv_to_color(visual.uv[mesh.faces].mean(axis=1), image)[:, :3], 3, 0)
    return np.asarray(material.main_color[:3])
