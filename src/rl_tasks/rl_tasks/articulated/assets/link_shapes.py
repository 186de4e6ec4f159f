"""Reads what a URDF's links look like."""

from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from rl_core.contracts.data import Array
from rl_core.contracts.errors import InputError
from rl_core.geometry.mesh_files import Piece, read_pieces
from rl_core.geometry.meshes import VisualMesh, smooth
from rl_core.geometry.urdf import collision_mesh, mesh_path, numbers, origin_of

MAX_MESH_MEBIBYTES = 32
MAX_TRIANGLES = 500_000
FARTHEST = 1e6  # in the file's unit; areas overflow float32 not far beyond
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
                for piece in self._pieces_of(geometry):
                    corners = piece.triangles.reshape(-1, 3)
                    self._check(link, corners)
                    triangles = np.arange(len(corners)).reshape(-1, 3)
                    colors = plain if piece.colors is None else piece.colors.repeat(3, axis=0)
                    yield smooth(corners, triangles, colors).moved(origin_of(element))

    def _pieces_of(self, geometry: Element) -> list[Piece]:
        if geometry.tag != "mesh":
            return [Piece(collision_mesh(self._path, geometry, hull=False).triangles)]
        try:
            path = mesh_path(self._path, geometry)
        except InputError:
            self._absent.add(geometry.get("filename", ""))
            return []
        scale = numbers(geometry, "scale", "1", 3, 1)
        try:
            pieces = read_pieces(path, MAX_MESH_MEBIBYTES, MAX_TRIANGLES)
        except InputError as error:
            fault = _UnreadableError(f"{self._path}: {error}")
            fault.mesh = path
            raise fault from error
        return [piece.moved(np.diag([*scale * np.ones(3), 1])) for piece in pieces]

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
