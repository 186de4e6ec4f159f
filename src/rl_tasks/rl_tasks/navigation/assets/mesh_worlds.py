"""A Gazebo world or a scan as a place to drive in. Its floor plan comes from its triangles."""

import math
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from rl_core.contracts.data import Array
from rl_core.contracts.errors import InputError
from rl_core.geometry.mesh_files import FORMATS, Z_UP_FROM_Y_UP, Piece
from rl_tasks.navigation.assets.building import CELL, CLIMB, clearance_in
from rl_tasks.navigation.assets.occupancy_maps import MAX_FREE_AREA
from rl_tasks.navigation.assets.sdf_shapes import GLTF_SUFFIXES, SOLID, read_textured
from rl_tasks.navigation.assets.sdf_worlds import MAX_TRIANGLES, read_sdf
from rl_tasks.navigation.assets.slices import floor_level, footprint, section
from rl_tasks.navigation.assets.textures import Surfaces, surfaces_of
from rl_tasks.navigation.config import WorldConfig

SDF_SUFFIXES = ".world", ".sdf"
WORLD_SUFFIXES = *SDF_SUFFIXES, *(f".{name}" for name in FORMATS)
MAX_METRES = 150  # of a side
_MAX_MEBIBYTES = 256  # of a scan
_FINE = 3  # pixels along a cell, in which the obstacles are drawn
_MARGIN = 2.0  # metres of floor that are kept around all that stands on it
_CRACK = 0.3  # metres; a narrower hole in the floor is taken for a flaw of the mesh
_DOORWAY = 2.5  # metres; a narrower gap in the outer wall still parts inside from outside
_SHRINK = "Crop it or, if a scan is not in metres, set world.scale."
_STOREY = 4.0  # metres; a shorter side of a scan may be its height or its width


@dataclass(frozen=True, eq=False)
class MeshWorld:
    """A `FloorPlan`, and the triangles that it was cut from."""

    origin: tuple[float, float, float]
    outside: Array | None
    solid: Array
    clearance: Array
    outline: Array
    triangles: Array  # (T, 3, 3) float32 metres, in the plan's frame with the floor at z = 0
    surfaces: Surfaces
    notes: list[str]  # for the user


def _read_scan(path: Path, config: WorldConfig) -> tuple[list[Piece], list[str]]:
    """Stand a scan upright. Tools disagree on the axis, even in glTF, and buildings are flat."""
    pieces = read_textured(path, _MAX_MEBIBYTES, MAX_TRIANGLES)
    ends = [end(piece.triangles, axis=(0, 1)) for piece in pieces for end in (np.min, np.max)]
    _, along_y, along_z = config.scale * np.ptp(ends, axis=0)
    up = config.up or ("y" if along_y < along_z else "z")
    if not config.up and max(along_y, along_z) < _STOREY:
        if path.suffix.lower() not in GLTF_SUFFIXES:
            raise InputError(
                f"{path} measures {along_y:.2g} m along y and {along_z:.2g} m along z, and either "
                "could be its height. Set world.up to y or z."
            )
        up = "y"  # as the format prescribes
    upright = np.diag([*[config.scale] * 3, 1]) @ (Z_UP_FROM_Y_UP if up == "y" else np.eye(4))
    notes = [] if config.up else [f"In {path}, {up} is taken to be up. If it is not, set world.up."]
    return [piece.moved(upright) for piece in pieces], notes


def _bounds(triangles: Array, bottom: float, top: float) -> tuple[Array, Array] | None:
    """Return the corners, (2,), around the triangles that reach between two heights."""
    heights = triangles[..., 2]
    corners = triangles[(heights.max(1) >= bottom) & (heights.min(1) <= top), :, :2].reshape(-1, 2)
    return (corners.min(0).astype(float), corners.max(0).astype(float)) if len(corners) else None


def _floor_of(triangles: Array, path: Path) -> float:
    upright = triangles[np.ptp(triangles[..., 2], axis=1) > 1e-3]  # a ground plane is far larger
    around = _bounds(upright, -math.inf, math.inf) or _bounds(triangles, -math.inf, math.inf)
    assert around
    level = floor_level(triangles, around[0] - 0.1, around[1] + 0.1)
    if level is None:
        raise InputError(f"{path} has no floor. Add one, such as model://ground_plane.")
    return level


def _extent(triangles: Array, level: float, height: float, path: Path) -> tuple[Array, Array]:
    """Return the corners, (2,) metres, of the floor that matters."""
    floor = _bounds(triangles, level - CLIMB, level + CLIMB)
    things = _bounds(triangles, level + CLIMB, level + height)
    if not floor:
        raise InputError(f"{path} has no floor at z = {level:g}. Correct world.floor.")
    low, high = floor
    if things:
        low, high = np.maximum(low, things[0] - _MARGIN), np.minimum(high, things[1] + _MARGIN)
    if (side := (high - low).max()) > MAX_METRES:
        cause = "" if things else ", and nothing stands on it"
        raise InputError(
            f"The floor of {path} is {side:,.0f} m long{cause}. The limit is "
            f"{MAX_METRES} m. {_SHRINK}"
        )
    return low - 2 * CELL, np.maximum(high, low) + 2 * CELL


def _outside(things: Array, free: Array) -> Array | None:
    """Return the floor beyond the outer walls, if there are such. Both are (X, Y) bools."""
    if not things.any():
        return None
    reach = _DOORWAY / 2
    pad = math.ceil(reach / CELL) + 2
    is_open = clearance_in(~np.pad(things, pad)) > reach
    _, regions = cv2.connectedComponents(is_open.astype(np.uint8))
    beyond = (clearance_in(regions != regions[0, 0]) < reach + CELL)[pad:-pad, pad:-pad]
    built = cv2.contourArea(cv2.convexHull(cv2.findNonZero(things.astype(np.uint8))))
    is_enclosed = np.count_nonzero(free & ~beyond) > built / 2
    return np.asarray(free & beyond) if is_enclosed else None


def _outline(solid: Array) -> Array:
    """Return the `FloorPlan.outline` of fine pixels, through the middles of the outermost."""
    contours, _ = cv2.findContours(solid.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    lines = []
    for contour in contours:
        corners = cv2.approxPolyDP(contour, 0.6, closed=True)[:, 0, ::-1] + 0.5
        # The small offset gives a length to the outline of a single pixel.
        lines.append(np.stack([corners, np.roll(corners, 1, axis=0) + 0.05], 1))
    return np.asarray(np.concatenate(lines) * CELL / _FINE)


def read_world(path: Path, assets: Path | None, config: WorldConfig, height: float) -> MeshWorld:
    """Read a world for a base that is `height` metres tall."""
    if path.suffix.lower() in SDF_SUFFIXES:
        pieces, notes = read_sdf(path, assets, config.skip_missing)
    else:
        pieces, notes = _read_scan(path, config)
    if not pieces:
        raise InputError(f"{path} shows nothing. Give a world with a floor and models.")
    triangles = np.concatenate([piece.triangles for piece in pieces])
    level = _floor_of(triangles, path) if config.floor is None else config.floor
    low, high = _extent(triangles, level, height, path)
    cells = np.ceil((high - low) / CELL).astype(int)
    shape = int(cells[0]), int(cells[1])
    floor = footprint(triangles, level - CLIMB, level + CLIMB, low, CELL, shape)
    crack = np.ones((round(_CRACK / CELL) + 1,) * 2, np.uint8)
    has_floor = np.pad(cv2.morphologyEx(floor, cv2.MORPH_CLOSE, crack)[1:-1, 1:-1] > 0, 1)
    if (area := np.count_nonzero(has_floor) * CELL**2) > MAX_FREE_AREA:
        raise InputError(
            f"The floor of {path} has {area:,.0f} m². The limit is {MAX_FREE_AREA:,}. {_SHRINK}"
        )
    fine = _FINE * shape[0], _FINE * shape[1]
    insides = [section(each.triangles, level + height) for each in pieces if each.names == SOLID]
    filled = np.concatenate([triangles, *insides])
    things = footprint(filled, level + CLIMB, level + height + 1e-6, low, CELL / _FINE, fine) > 0
    solid = things | ~has_floor.repeat(_FINE, 0).repeat(_FINE, 1)
    middles = np.s_[_FINE // 2 :: _FINE, _FINE // 2 :: _FINE]
    # To the middle of a solid pixel, as the outline is.
    clearance = clearance_in(~solid, CELL / _FINE)[middles] + np.float32(0.6 * CELL / _FINE)
    coarse = np.asarray(things.reshape(shape[0], _FINE, shape[1], _FINE).any((1, 3)))
    surfaces, lost = surfaces_of(pieces)
    if lost:
        notes.append(f"These textures are missing or damaged, and drawn plain: {', '.join(lost)}.")
    return MeshWorld(
        origin=(float(low[0]), float(low[1]), 0.0),
        outside=_outside(coarse, has_floor & ~coarse),
        solid=coarse | ~has_floor,
        clearance=clearance,
        outline=_outline(solid),
        triangles=(triangles - [*low, level]).astype(np.float32),
        surfaces=surfaces,
        notes=[f"In {path}, the floor is at z = {round(level, 2) + 0:g} m.", *notes],
    )
