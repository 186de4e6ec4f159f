"""Turns the geometry and the material of an SDF visual into triangles."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain, cycle
from pathlib import Path
from urllib.parse import unquote
from xml.etree.ElementTree import Element

import numpy as np
import trimesh
from PIL import ImageColor
from trimesh import creation

from rl_core.contracts.data import Array
from rl_core.geometry.mesh_files import (
    MAX_MEBIBYTES,
    MAX_TRIANGLES,
    Z_UP_FROM_Y_UP,
    Piece,
    read_pieces,
)
from rl_tasks.navigation.assets.sdf_files import (
    ResourceFinder,
    in_any_case,
    is_true,
    numbers_of,
    text_of,
)

SOLID = ("solid",)  # the `Piece.names` of a closed, convex shape
GLTF_SUFFIXES = ".glb", ".gltf"
_SECTIONS = 24  # of a round shape
_TEXTURE_FOLDERS = "", "../materials/textures", "materials/textures", "textures", "../textures"


def _scaled(piece: Piece, factors: Array) -> Piece:
    return piece.moved(np.diag([*factors, 1.0]))


def _plane(shape: Element) -> Array:
    corners = np.array([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)]) / 2
    corners = corners * [*numbers_of(shape, "size", "1 1"), 0]
    turn = trimesh.geometry.align_vectors((0, 0, 1), numbers_of(shape, "normal", "0 0 1"))
    return np.asarray((corners @ turn[:3, :3].T)[[[0, 1, 2], [0, 2, 3]]])


def _polyline(shape: Element) -> Array:
    """Return the sides of an extruded outline. Its top is left open."""
    points = np.array([numbers_of(each, ".", "0 0") for each in shape.findall("point")])
    low = np.column_stack([points.reshape(-1, 2), np.zeros(len(points))])
    high = low + np.array([0, 0, *numbers_of(shape, "height", "1")])
    next_low, next_high = np.roll(low, 1, axis=0), np.roll(high, 1, axis=0)
    halves = np.stack([low, next_low, high], 1), np.stack([next_low, next_high, high], 1)
    return np.concatenate(halves)


def _primitive(shape: Element) -> Array | None:
    """Return the triangles, (T, 3, 3), of a shape, or None if it is of no known kind."""
    (radius,) = numbers_of(shape, "radius", "1" if shape.tag in ("cylinder", "sphere") else "0.5")
    (length,) = numbers_of(shape, "length", "1")
    match shape.tag:
        case "plane":
            return _plane(shape)
        case "polyline":
            return _polyline(shape)
        case "box":
            triangles = creation.box().triangles * numbers_of(shape, "size", "1 1 1")
        case "cylinder":
            triangles = creation.cylinder(1, 1, _SECTIONS).triangles * [radius, radius, length]
        case "cone":
            upright = creation.cone(1, 1, _SECTIONS).triangles - [0, 0, 0.5]
            triangles = upright * [radius, radius, length]
        case "capsule":
            triangles = creation.capsule(length, radius, (_SECTIONS // 2, _SECTIONS)).triangles
        case "sphere":
            triangles = creation.icosphere(2).triangles * radius
        case "ellipsoid":
            triangles = creation.icosphere(2).triangles * numbers_of(shape, "radii", "1 1 1")
        case _:
            return None
    return np.asarray(triangles)


def _face_uv(triangles: Array) -> Array:
    """Return texture coordinates, (T, 3, 2), that stretch a picture once over each side."""
    shares = (triangles - triangles.min((0, 1))) / np.maximum(np.ptp(triangles, axis=(0, 1)), 1e-9)
    normals = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
    axes = np.array([(1, 2), (0, 2), (0, 1)])[np.abs(normals).argmax(1)]
    return np.take_along_axis(shares, axes[:, None, :], axis=2)


def _with_found_texture(piece: Piece, mesh: Path) -> Piece:
    """Look for a lost texture by its name, since exporters write their own machine's paths."""
    texture = piece.texture
    if not isinstance(texture, Path) or os.path.isfile(texture):  # noqa: PTH113
        return piece
    places = [texture, *(mesh.parent / folder / texture.name for folder in _TEXTURE_FOLDERS)]
    return replace(piece, texture=next(chain(*map(in_any_case, places)), texture))


def _lost_companions(mesh: Path) -> list[Path]:
    """Return the missing pictures of a glTF, or the missing material files of an OBJ."""
    names = []
    if mesh.suffix.lower() == ".gltf":
        uris = (image.get("uri", "") for image in json.loads(mesh.read_bytes()).get("images", ()))
        names = [unquote(uri) for uri in uris if uri and not uri.startswith("data:")]
    elif mesh.suffix.lower() == ".obj":
        names = [os.fsdecode(name) for name in re.findall(rb"mtllib (.*\S)", mesh.read_bytes())]
    return [mesh.parent / name for name in names if not os.path.isfile(mesh.parent / name)]  # noqa: PTH113


def read_textured(
    path: Path, max_mebibytes: int = MAX_MEBIBYTES, max_triangles: int = MAX_TRIANGLES
) -> list[Piece]:
    """Return a mesh's pieces in the file's own axes. A lost texture is a path that is not there."""
    pieces = read_pieces(path, max_mebibytes, max_triangles)
    if path.suffix.lower() in GLTF_SUFFIXES:
        pieces = [piece.moved(Z_UP_FROM_Y_UP.T) for piece in pieces]
    bare = [k for k, piece in enumerate(pieces) if piece.texture is None and piece.uv is not None]
    if bare:
        for k, lost in zip(bare, cycle(_lost_companions(path)), strict=False):
            pieces[k] = replace(pieces[k], texture=lost)
    return [_with_found_texture(piece, path) for piece in pieces]


class ShapeReader:
    """Reads the visuals of one world, and each mesh file only once."""

    def __init__(self, finder: ResourceFinder) -> None:
        self._finder = finder
        self._meshes: dict[Path, list[Piece]] = {}
        self.unread: set[str] = set()  # the kinds of geometry that were left out

    def pieces(self, visual: Element, file: Path) -> Iterator[Piece]:
        """Yield a visual's or a collision's triangles, in its own frame."""
        material = visual.find("material")
        for shape in visual.iterfind("geometry/*"):
            found = []
            if shape.tag == "mesh":
                found = self._mesh(shape, file)
            elif (triangles := _primitive(shape)) is None:
                self.unread |= {shape.tag} - {"empty"}
            elif len(triangles):
                names = () if shape.tag in ("plane", "polyline") else SOLID
                found = [Piece(triangles, uv=_face_uv(triangles), names=names)]
            for piece in found:
                yield piece if material is None else self._painted(piece, material, file)

    def _mesh(self, shape: Element, file: Path) -> list[Piece]:
        if not (path := self._finder.require(text_of(shape, "uri", "(no uri)"), file)):
            return []
        if path not in self._meshes:
            self._meshes[path] = read_textured(path)  # Gazebo turns no format upright
        pieces = self._meshes[path]
        if name := text_of(shape, "submesh/name"):
            pieces = [piece for piece in pieces if name in piece.names]
            if not pieces:
                self._finder.missing.append(f"the submesh {name} of {path}")
            elif is_true(shape.findtext("submesh/center")):
                corners = np.concatenate([piece.triangles for piece in pieces])
                middle = (corners.min((0, 1)) + corners.max((0, 1))) / 2
                pieces = [replace(piece, triangles=piece.triangles - middle) for piece in pieces]
        return [_scaled(piece, numbers_of(shape, "scale", "1 1 1")) for piece in pieces]

    def _painted(self, piece: Piece, material: Element, file: Path) -> Piece:
        """Return a piece with the texture, or else the colour, that a material gives it."""
        texture = self._script_texture(material, file)
        if uri := text_of(material, "pbr/*/albedo_map"):
            texture = self._finder.find(uri, file) or file.parent / Path(uri).name
        if texture and piece.uv is not None:
            return replace(piece, texture=texture)
        color = None
        with suppress(ValueError):  # such as Gazebo/Grey
            color = ImageColor.getrgb(text_of(material, "script/name").removeprefix("Gazebo/"))[:3]
        for tag in ("ambient", "diffuse"):
            if text_of(material, tag):
                color = tuple(255 * numbers_of(material, tag, "", 4, 3)[:3].clip(0, 1))
        if color is None or piece.texture:
            return piece
        return replace(piece, colors=np.tile(color, (len(piece.triangles), 1)))

    def _script_texture(self, material: Element, file: Path) -> Path | None:
        """Return the first texture of the Ogre script that a material names."""
        name = re.escape(text_of(material, "script/name"))
        uris = (text_of(each, ".") for each in material.iterfind("script/uri"))
        places = [found for uri in uris if (found := self._finder.find(uri, file))]
        scripts = [each for place in places for each in (place, *place.glob("*.material"))]
        pattern = rf"\bmaterial\s+{name}\s(?:(?!\bmaterial\s).)*?\btexture\s+(\S+)"
        for script in filter(Path.is_file, scripts):
            if match := re.search(pattern, script.read_text("utf-8", "replace"), re.DOTALL):
                folders = [*places, script.parent, script.parent.parent / "textures"]
                textures = [folder / match[1] for folder in folders]
                return next(filter(Path.is_file, textures), textures[-1])
        return None
