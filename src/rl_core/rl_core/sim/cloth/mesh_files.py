"""Reads a user's mesh file into one clean, connected surface."""

import io
import logging
from pathlib import Path

import numpy as np
import trimesh
from scipy.spatial import KDTree
from trimesh import Trimesh
from trimesh.graph import connected_component_labels

from rl_core.contracts.data import Array
from rl_core.contracts.errors import InputError

FORMATS = ("obj", "ply", "stl", "off", "glb", "gltf")
MAX_FILE_BYTES = 32 * 2**20
MAX_TRIANGLES = 200_000
WELD_DISTANCE = 1e-5  # of the mesh's longest extent
MIN_MAIN_PIECE = 0.9  # of the surface; the rest is taken for buttons and labels

_EXPORT_AGAIN = "Export the garment as a triangle or quad mesh."
_log = logging.getLogger(__name__)


def read_surface(path: Path) -> Trimesh:
    """Return the file's surface, welded and without loose parts, scaled to fit a unit cube."""
    mesh = _parse(path)
    vertices = np.array(mesh.vertices)
    faces = np.array(mesh.faces)
    if len(faces) == 0:
        raise InputError(f"{path} has no faces: it holds only points, or no mesh. {_EXPORT_AGAIN}")
    if len(faces) > MAX_TRIANGLES:
        raise InputError(
            f"{path} has {len(faces):,} triangles; the limit is {MAX_TRIANGLES:,}. Decimate it."
        )
    if vertices.shape[1:] != (3,) or faces.min() < 0 or faces.max() >= len(vertices):
        raise InputError(f"{path} has faces whose vertices are missing. {_EXPORT_AGAIN}")
    corners = vertices[faces].reshape(-1, 3)
    if not np.isfinite(corners).all():
        raise InputError(f"{path} has vertices that are NaN or infinite. Repair the mesh.")
    corners = (corners - corners.min(axis=0)) / (np.ptp(corners, axis=0).max() or 1.0)
    surface = _without_degenerate_faces(*_welded(corners))
    if surface is None:
        raise InputError(f"{path} has no surface: every face has zero area. {_EXPORT_AGAIN}")
    return _main_piece(surface, path)


def _parse(path: Path) -> Trimesh:
    kind = path.suffix.lower().removeprefix(".")
    if not path.is_file():
        cause = "is not a file" if path.exists() else "does not exist"
        raise InputError(f"The garment {path} {cause}. Give the path of a mesh file.")
    if kind not in FORMATS:
        raise InputError(f"{path} is not a mesh file. Give one of: .{', .'.join(FORMATS)}.")
    size = path.stat().st_size
    if size == 0:
        raise InputError(f"{path} is empty. {_EXPORT_AGAIN}")
    if size > MAX_FILE_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_FILE_BYTES >> 20} MiB. Decimate it.")
    try:
        source = _plain_obj(path) if kind == "obj" else path
        mesh = trimesh.load(source, kind, force="mesh", process=False, skip_materials=True)
    except Exception as error:  # trimesh's parsers raise whatever the damage happens to cause
        cause = f"it is cut short, damaged or not a valid {kind.upper()} file"
        if kind == "obj" or isinstance(error, OSError):
            cause = str(error)[:160]
        raise InputError(f"Cannot read {path}: {cause}. {_EXPORT_AGAIN}") from error
    assert isinstance(mesh, Trimesh)
    return mesh


def _plain_obj(path: Path) -> io.StringIO:
    """Return only the vertices and faces, checked, and with absolute indices.

    trimesh silently skips indented or tabbed lines, and counts relative indices from the end.
    """
    vertices: list[str] = []
    faces: list[str] = []
    text = path.read_text("utf-8-sig", errors="replace").replace("\\\n", " ")
    for number, line in enumerate(text.splitlines(), start=1):
        keyword, *fields = line.partition("#")[0].split() or [""]
        try:
            if keyword == "v":
                if len(fields) < 3:
                    raise ValueError("a vertex needs three numbers")
                vertices.append("v {} {} {}".format(*map(float, fields[:3])))
            elif keyword == "f" and len(fields) >= 3:
                faces.append(" ".join(["f", *(_index(field, len(vertices)) for field in fields)]))
        except ValueError as error:
            raise ValueError(f"line {number}: {error}") from error
    return io.StringIO("\n".join(vertices + faces))


def _index(corner: str, count: int) -> str:
    index = int(corner.partition("/")[0])
    if not 1 <= abs(index) <= count:
        raise ValueError(f"there is no vertex {index} before it")
    return str(index if index > 0 else count + 1 + index)


def _welded(corners: Array) -> tuple[Array, Array]:
    """Return vertices (N, 3) and faces (T, 3) in which coincident corners (3T, 3) are one."""
    bins = np.round(corners / WELD_DISTANCE).astype(np.int64) @ (1 << 40, 1 << 20, 1)
    _, first, bin_of_corner = np.unique(bins, return_index=True, return_inverse=True)
    # Rounding alone would leave a seam open wherever it straddles two bins.
    pairs = KDTree(corners[first]).query_pairs(WELD_DISTANCE, output_type="ndarray")
    labels = connected_component_labels(pairs, len(first))
    _, kept_bins = np.unique(labels, return_index=True)
    vertices = corners[first[kept_bins]]
    return vertices, labels[bin_of_corner].reshape(-1, 3)


def _without_degenerate_faces(vertices: Array, faces: Array) -> Trimesh | None:
    faces = faces[(faces != np.roll(faces, 1, axis=1)).all(axis=1)]
    if len(faces) == 0:
        return None
    surface = Trimesh(vertices, faces, process=False)
    surface.update_faces(surface.unique_faces())
    has_area = surface.area_faces > WELD_DISTANCE**2
    # A flat sliver between three others closes a T-junction; without it there would be a slit.
    edges = surface.faces_unique_edges
    surface.update_faces(has_area | (np.bincount(edges.ravel())[edges] == 2).all(axis=1))
    return surface if has_area.any() else None


def _main_piece(surface: Trimesh, path: Path) -> Trimesh:
    labels = connected_component_labels(surface.edges_unique, len(surface.vertices))
    _, piece = np.unique(labels[surface.faces[:, 0]], return_inverse=True)
    shares = np.bincount(piece, surface.area_faces) / surface.area
    if shares.max() < MIN_MAIN_PIECE:
        raise InputError(
            f"{path} has {len(shares):,} separate pieces, the largest only {shares.max():.0%} of "
            "its surface. Export one garment with its seams welded."
        )
    if len(shares) > 1:
        _log.warning(
            "%s has %d separate pieces; using the largest, %.1f%% of its surface.",
            path,
            len(shares),
            100 * shares.max(),
        )
    surface.update_faces(piece == shares.argmax())
    surface.remove_unreferenced_vertices()
    return surface
