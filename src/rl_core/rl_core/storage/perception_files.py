"""Saves one view's point cloud and top-down maps."""

import io
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import trimesh

from rl_core.contracts.data import Array
from rl_core.contracts.errors import InputError
from rl_core.perception import MapGrid, PointCloud, TopDownMaps
from rl_core.storage.files import Format, write_atomically

_FORMAT = Format("perception", version=1)
SUMMARY = "perception.json"
_FILES = (SUMMARY, "cloud.ply", "maps.npz", "color_map.png", "height_map.png", "mask.png")


def perception_summary(cloud: PointCloud, maps: TopDownMaps, grid: MapGrid) -> dict[str, Any]:
    """Return the figures of one view, whose `maps` lie on `grid`."""
    middle = np.add(grid.origin, grid.size * grid.cell / 2)
    return {
        "points": len(cloud.points),
        "centroid": cloud.points.mean(axis=0, dtype="float64").round(6).tolist(),
        "area": round(maps.area, 6),
        "table_height": round(float(maps.table.plane @ (*middle, 1)), 6),
        "table_plane": maps.table.plane.round(6).tolist(),
        "table_color": maps.table.color.astype(int).tolist(),
        "grid": grid.model_dump(mode="json"),
    }


def check_output(folder: Path, others: Iterable[str] = ()) -> None:
    """Raise `InputError` if `save_perception` would replace a file, or cannot make `folder`."""
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not existing.is_dir():
        raise InputError(f"{folder} is a file, or lies under one. Give a folder for the output.")
    for name in (*_FILES, *others):
        if (folder / name).exists():
            raise InputError(f"{folder} already holds a {name}. Give another folder.")


def save_perception(
    folder: Path,
    cloud: PointCloud,
    maps: TopDownMaps,
    summary: Mapping[str, Any],
    others: Mapping[str, bytes] | None = None,
) -> None:
    """Write the files and `others` into `folder`, where they replace nothing."""
    check_output(folder, others or ())
    arrays = io.BytesIO()
    np.savez_compressed(
        arrays, color=maps.color, height=maps.height, mask=maps.mask, measured=maps.measured
    )
    files = {
        "cloud.ply": _ply(cloud),
        "maps.npz": arrays.getvalue(),
        "color_map.png": _png(maps.color[..., ::-1]),
        "height_map.png": _png(_shaded(maps.height)),
        "mask.png": _png(maps.mask * np.uint8(255)),
        **(others or {}),
    }
    _FORMAT.write_json(folder / SUMMARY, summary)
    for name, content in files.items():
        write_atomically(folder / name, content)


def _ply(cloud: PointCloud) -> bytes:
    make_cloud: Any = trimesh.PointCloud  # untyped
    return bytes(make_cloud(cloud.points, cloud.colors).export(file_type="ply"))


def _shaded(height: Array) -> Array:
    """Return BGR that runs from dark purple at the table to yellow near the highest cells."""
    top = max(float(np.percentile(height, 99.5)), 0.02)
    levels = (255 * np.sqrt(np.minimum(height / top, 1))).astype(np.uint8)
    return np.asarray(cv2.applyColorMap(levels, cv2.COLORMAP_VIRIDIS))


def _png(picture: Array) -> bytes:
    """Encode a map as seen from above, with +y up; in the array's row order it is mirrored."""
    return cv2.imencode(".png", np.ascontiguousarray(picture[::-1]))[1].tobytes()
