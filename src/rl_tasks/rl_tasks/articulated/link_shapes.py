"""Reads what a URDF's links look like."""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np
import trimesh

from rl_core.contracts.data import Array
from rl_core.contracts.errors import InputError
from rl_core.geometry.meshes import Surface, smooth
from rl_core.geometry.urdf import collision_mesh, mesh_path, numbers, origin_of

MAX_MESH_BYTES, MAX_TRIANGLES = 64 * 2**20, 500_000
_GREY = "0.7 0.7 0.7 1"

logging.getLogger("trimesh").setLevel(logging.ERROR)  # an absent texture only costs a colour


class LinkShapes:
    """`absent` gathers the names of the meshes that are not there."""

    def __init__(self, path: Path, robot: Element) -> None:
        self._path, self._triangles, self.absent = path, 0, list[str]()
        self._materials = {each.get("name"): each for each in robot.findall("material")}

    def of(self, link: Element) -> list[Surface]:
        """Return a link's visual shapes or, if it has none, its collision shapes. Link frame."""
        return list(self._surfaces(link, "visual")) or list(self._surfaces(link, "collision"))

    def _surfaces(self, link: Element, kind: str) -> Iterator[Surface]:
        for element in link.findall(kind):
            own = element.find("material")
            named = self._materials.get(own.get("name")) if own is not None else None
            colors = [c for each in (own, named) if each is not None for c in each.findall("color")]
            plain = 255 * numbers(colors[0] if colors else None, "rgba", _GREY)[:3].clip(0, 1)
            for geometry in element.findall("geometry/*"):
                for mesh in self._meshes(geometry):
                    yield self._faceted(mesh, plain).moved(origin_of(element))

    def _meshes(self, geometry: Element) -> list[Any]:
        if geometry.tag != "mesh":
            return [collision_mesh(self._path, geometry, hull=False)]
        try:
            path = mesh_path(self._path, geometry)
        except InputError:
            self.absent.append(geometry.get("filename", ""))
            return []
        scale = np.diag([*np.broadcast_to(numbers(geometry, "scale", "1"), 3), 1])
        try:
            if path.stat().st_size > MAX_MESH_BYTES:
                raise ValueError(f"it is over {MAX_MESH_BYTES >> 20} MiB")
            found = trimesh.load_scene(path, process=False).dump()
        except Exception as error:  # each of trimesh's parsers raises errors of its own
            raise InputError(
                f"{self._path} names the mesh {path.name}, which cannot be read ({error})."
            ) from error
        return [each.apply_transform(scale) for each in found if len(getattr(each, "faces", ()))]

    def _faceted(self, mesh: Any, plain: Array) -> Surface:
        """Textures become the colours at the corners."""
        self._triangles += len(mesh.faces)
        if self._triangles > MAX_TRIANGLES or not np.isfinite(mesh.vertices).all():
            raise InputError(
                f"{self._path} has over {MAX_TRIANGLES:,} triangles, or a vertex that is not "
                "finite. Simplify its meshes."
            )
        corners, visual = mesh.faces.ravel(), mesh.visual
        if visual.kind == "texture":
            textured = getattr(visual.material, "image", None) and visual.uv is not None
            plain = (
                visual.to_color().vertex_colors[corners] if textured else visual.material.main_color
            )
        elif visual.kind:
            plain = visual.vertex_colors[corners]
        return smooth(
            mesh.vertices[corners], np.arange(len(corners)).reshape(-1, 3), plain[..., :3]
        )
