"""Reads mesh files as triangles, placed as RViz places them.

Assimp, which RViz uses too, reads COLLADA and OBJ, and cuts polygons into triangles. trimesh reads
STL and glTF.
"""

import io
import re
import tempfile
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import assimp_py
import numpy as np
import trimesh
from PIL import Image
from trimesh.visual.color import uv_to_color

from rl_core.contracts.data import Array
from rl_core.contracts.errors import InputError
from rl_core.geometry.gltf_scenes import load_gltf
from rl_core.geometry.obj_text import (
    MATERIALS_FILE,
    NO_MATERIAL,
    enlarged,
    obj_from_rows,
    plain_obj,
)
from rl_core.geometry.ply_rows import off_rows, ply_rows

FORMATS = ("obj", "stl", "ply", "off", "glb", "gltf", "dae")
MAX_MEBIBYTES = 64
MAX_TRIANGLES = 2_000_000
Z_UP_FROM_Y_UP = np.array([(1.0, 0, 0, 0), (0, 0, -1, 0), (0, 1, 0, 0), (0, 0, 0, 1)])

_EXPORT_AGAIN = "Export it again as a mesh."
# Blender exports these with a mesh, and Assimp finds a file invalid if two have one name.
_CAMERA_OR_LIGHT = re.compile(rb"<instance_(?:camera|light)\s[^<>]*/>")
_ASSIMP_STEPS = (
    assimp_py.Process_ValidateDataStructure
    | assimp_py.Process_Triangulate
    | assimp_py.Process_SortByPType
)


@dataclass(frozen=True)
class Piece:
    """The triangles of one material in one node of a file."""

    triangles: Array  # (T, 3, 3): three corners each, in the frame and unit of `read_mesh`
    colors: Array | None = None  # (T, 3), 0 to 255; a texture gives that at a triangle's middle
    material: str = ""  # its name
    texture: Path | Image.Image | None = None  # a path is as the file gives it, and may be wrong
    uv: Array | None = None  # (T, 3, 2): each corner's place in the texture, with v upward
    names: tuple[str, ...] = ()  # of its node and its mesh

    def moved(self, transform: Array) -> "Piece":
        """Return this piece after an affine transform, (4, 4), with the same side outward."""
        triangles = self.triangles @ transform[:3, :3].T + transform[:3, 3]
        order = -1 if np.linalg.det(transform[:3, :3]) < 0 else 1
        uv = None if self.uv is None else self.uv[:, ::order]
        return replace(self, triangles=triangles[:, ::order], uv=uv)


def read_mesh(
    path: Path, max_mebibytes: int = MAX_MEBIBYTES, max_triangles: int = MAX_TRIANGLES
) -> trimesh.Trimesh:
    """Return all of a file's triangles as one mesh; raise `InputError` if it has none.

    glTF and COLLADA come in metres, with their nodes' transforms applied. glTF's y axis, which is
    up, becomes z. COLLADA's `up_axis` is ignored, as RViz and MoveIt ignore it. The other formats
    have neither a unit nor an up axis, and keep their numbers.
    """
    pieces = read_pieces(path, max_mebibytes, max_triangles)
    corners = np.concatenate([piece.triangles for piece in pieces]).reshape(-1, 3)
    vertices, faces = np.unique(corners, axis=0, return_inverse=True)
    return trimesh.Trimesh(vertices, faces.reshape(-1, 3), process=False)


def read_pieces(
    path: Path, max_mebibytes: int = MAX_MEBIBYTES, max_triangles: int = MAX_TRIANGLES
) -> list[Piece]:
    """Return what `read_mesh` does, by material and with the file's own colours."""
    kind = path.suffix.lower().removeprefix(".")
    content = _content(path, kind, max_mebibytes)
    _check_count(path, _faces_at_a_glance(kind, content), max_triangles)
    try:
        if kind == "stl":
            pieces = _stl_pieces(content)
        elif kind in ("glb", "gltf"):
            pieces = _gltf_pieces(path, kind, content)
        else:
            pieces = _assimp_pieces(path, kind, content)
        found = [piece for piece in pieces if len(piece.triangles)]
    except InputError:
        raise
    except Exception as error:  # the parsers raise whatever the damage happens to cause
        raise InputError(
            f"{path} is cut short, damaged or not a valid {kind.upper()} file "
            f"({str(error)[:160].rstrip('. ')}). {_EXPORT_AGAIN}"
        ) from error
    if not found:
        raise InputError(
            f"{path} has no faces: it is cut short, or holds only points, or no mesh. "
            f"{_EXPORT_AGAIN}"
        )
    _check_count(path, sum(len(piece.triangles) for piece in found), max_triangles)
    if not all(np.isfinite(piece.triangles).all() for piece in found):
        raise InputError(f"{path} has vertices that are NaN or infinite. Repair the mesh.")
    return found


def _faces_at_a_glance(kind: str, content: bytes) -> int:
    """Count the faces of the formats that are slow to read, or else return 0."""
    if kind == "obj":
        return content.count(b"\nf ")
    header = re.search(rb"element face (\d{1,18})|OFF\s+\d+\s+(\d{1,18})", content[:4096])
    return int(header[1] or header[2]) if header and kind in ("ply", "off") else 0


def _check_count(path: Path, count: int, limit: int) -> None:
    if count > limit:
        raise InputError(f"{path} has {count:,} faces; the limit is {limit:,}. Decimate it.")


def _content(path: Path, kind: str, max_mebibytes: int) -> bytes:
    try:
        if not path.is_file():
            cause = "is not a file" if path.exists() else "does not exist"
            raise InputError(f"The mesh {path} {cause}. Give the path of a mesh file.")
        if kind not in FORMATS:
            raise InputError(f"{path} is not a mesh file. Give one of: .{', .'.join(FORMATS)}.")
        if path.stat().st_size > max_mebibytes << 20:
            raise InputError(f"{path} is over the limit of {max_mebibytes} MiB. Decimate it.")
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    if not content:
        raise InputError(f"{path} is empty. {_EXPORT_AGAIN}")
    if content.startswith(b"version https://git-lfs"):
        raise InputError(f"{path} is only a Git LFS pointer. Fetch the mesh with `git lfs pull`.")
    if content.startswith((BOM_UTF16_LE, BOM_UTF16_BE)) and kind not in ("dae", "stl"):
        raise InputError(f"{path} is UTF-16 text. Save it as UTF-8.")
    return content


def _stl_pieces(content: bytes) -> Iterator[Piece]:
    is_binary = len(content) == 84 + 50 * int.from_bytes(content[80:84], "little")
    text = io.StringIO("" if is_binary else content.decode("utf-8-sig", "replace"), newline=None)
    # A binary file's first 80 bytes are a comment, in any encoding.
    stream = io.BytesIO(bytes(80) + content[80:] if is_binary else text.read().encode())
    for mesh in trimesh.load_scene(stream, "stl", process=False).geometry.values():
        yield Piece(mesh.triangles)


def _gltf_pieces(path: Path, kind: str, content: bytes) -> Iterator[Piece]:
    scene = load_gltf(path, kind, content)
    for node in scene.graph.nodes_geometry:
        pose, name = scene.graph[node]
        mesh = scene.geometry[name]
        if not isinstance(mesh, trimesh.Trimesh):
            continue
        material = getattr(mesh.visual, "material", None)
        places = getattr(mesh.visual, "uv", None)
        yield Piece(
            mesh.triangles,
            _gltf_colors(mesh),
            getattr(material, "name", None) or "",
            None if places is None else getattr(material, "baseColorTexture", None),
            None if places is None else places[mesh.faces],
            (str(node), str(name)),
        ).moved(Z_UP_FROM_Y_UP @ pose)


def _gltf_colors(mesh: Any) -> Array | None:
    visual = mesh.visual
    if visual.kind != "texture":
        return visual.face_colors[:, :3] if visual.kind else None
    if visual.material.baseColorTexture is not None and visual.uv is not None:
        with suppress(OSError):  # a damaged texture only costs a colour
            return _texture_colors(visual.material.baseColorTexture, visual.uv[mesh.faces])
    return np.tile(visual.material.main_color[:3], (len(mesh.faces), 1))


def _texture_colors(image: Image.Image, uv: Array) -> Array:
    """Return the colours, (T, 3), at the middles of triangles whose corners are `uv`, (T, 3, 2)."""
    return np.asarray(uv_to_color(uv.mean(axis=1), image)[:, :3])


def _assimp_pieces(path: Path, kind: str, content: bytes) -> Iterator[Piece]:
    content = content.removeprefix(BOM_UTF8).lstrip()
    name = "mesh.dae" if kind == "dae" else "mesh.obj"
    files = {name: content}
    if kind == "dae":
        files[name] = _CAMERA_OR_LIGHT.sub(b"", content)
    elif kind == "obj":
        files[name], files[MATERIALS_FILE] = plain_obj(path, content)
    elif kind in ("ply", "off"):
        files[name] = obj_from_rows(*(ply_rows if kind == "ply" else off_rows)(content))
    if not files[name]:
        return
    scale = 1.0
    if kind != "dae":
        files[name], scale = enlarged(files[name])
    with tempfile.TemporaryDirectory() as folder:
        for each, text in files.items():
            Path(folder, each).write_bytes(text)
        try:
            scene: Any = assimp_py.import_file(f"{folder}/{name}", _ASSIMP_STEPS)
        except RuntimeError as error:
            raise ValueError(str(error).replace(f"{folder}/{name}", path.name)) from error
    # The root holds the file's unit, and a turn to Assimp's own up axis, which is left out.
    unit = np.linalg.norm(np.array(scene.root_node.transformation)[:3, 0]) / scale
    nodes = [(scene.root_node, np.diag((unit, unit, unit, 1)))]
    for node, pose in nodes:  # the list grows meanwhile
        nodes += [(child, pose @ child.transformation) for child in node.children]
        for mesh in (scene.meshes[index] for index in node.mesh_indices):
            if not mesh.num_faces or mesh.num_indices != 3 * mesh.num_faces:  # points or lines
                continue
            faces = np.reshape(mesh.indices, (-1, 3))
            material = scene.materials[mesh.material_index]
            triangles = np.reshape(mesh.vertices, (-1, 3)).astype(float)[faces]
            texture, uv = _assimp_texture(path, mesh, faces, material)
            colors = _assimp_colors(mesh, faces, material)
            if texture and uv is not None:
                # A lost or damaged texture only costs a colour.
                with suppress(OSError), Image.open(texture) as image:
                    colors = _texture_colors(image, uv)
            names = node.name, mesh.name
            yield Piece(triangles, colors, material.get("NAME", ""), texture, uv, names).moved(pose)


def _assimp_texture(
    path: Path, mesh: Any, faces: Array, material: dict[str, Any]
) -> tuple[Path | None, Array | None]:
    if not mesh.texcoords:
        return None, None
    uv = np.reshape(mesh.texcoords[0], (mesh.num_vertices, -1))[faces, :2]
    textures = material.get("TEXTURES", {}).get(assimp_py.TextureType_DIFFUSE)
    return path.parent / textures[0].replace("\\", "/") if textures else None, uv


def _assimp_colors(mesh: Any, faces: Array, material: dict[str, Any]) -> Array | None:
    if mesh.colors:
        shares = np.reshape(mesh.colors[0], (mesh.num_vertices, -1))[faces, :3].mean(axis=1)
    elif material.get("NAME", NO_MATERIAL) != NO_MATERIAL and "COLOR_DIFFUSE" in material:
        shares = np.tile(material["COLOR_DIFFUSE"][:3], (len(faces), 1))
    else:
        return None
    return np.asarray((255 * shares).clip(0, 255).round())
