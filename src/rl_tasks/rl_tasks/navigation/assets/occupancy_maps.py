"""Turns a ROS occupancy map into a building, by the rules of Nav2's map_server."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import cv2
import numpy as np
from PIL import Image
from pydantic import ConfigDict, Field, field_validator

from rl_core.config.layers import build_config, file_layer
from rl_core.config.units import Angle, Share, within
from rl_core.contracts.config import Section
from rl_core.contracts.data import Array
from rl_core.contracts.errors import InputError
from rl_core.perception.frame_files import MAX_MEBIBYTES
from rl_core.perception.input_files import read_input
from rl_core.perception.pictures import decode_picture
from rl_tasks.navigation.assets.building import CEILING, CELL, FURNITURE, ROOMS, WALL, Building

MAP_SUFFIXES = ".yaml", ".yml"
MAX_METRES = 210  # of a side, around the free space
MAX_FREE_AREA = 10_000  # square metres
# The occupancy from which a pixel stands for unseen space. map_saver's grey, 205, gives 0.196.
_UNKNOWN = 0.19
_MARGIN = 2.0  # metres of the free space outside a building that are kept
_LARGEST_FURNITURE = 4.0  # square metres; what is larger is a wall


class _MapFile(Section):
    model_config = ConfigDict(extra="ignore")  # as map_server does

    image: str = Field(min_length=1, max_length=250)
    resolution: Annotated[float, within(0.001, 1, "metres a pixel")]
    origin: tuple[float, float, Angle]  # x and y may be as large as UTM's
    negate: bool
    occupied_thresh: Share
    free_thresh: Share
    mode: Literal["trinary", "scale", "raw"] = "trinary"

    @field_validator("mode", mode="before")
    @classmethod
    def _in_any_case(cls, mode: object) -> str:
        return str(mode).lower()


@dataclass(frozen=True)
class _Map:
    """What map_server makes of a map's files. The arrays are (H, W) bools, as in the image."""

    settings: _MapFile
    free: Array
    unseen: Array  # free only because free_thresh admits the grey of unknown space
    around: Array  # free, but beyond walls that close all round


def _read_image(path: Path) -> tuple[Array, Array]:
    """Return the grey and the alpha, (H, W) to 255. Pillow heeds a PGM's own white level."""
    if not path.is_file():
        raise InputError(f"The map's image {path} is missing. Put it there, or correct `image`.")
    decode_picture(read_input(path, "map's image", MAX_MEBIBYTES), path)  # for its limits
    try:
        with Image.open(path) as image:
            if image.mode.startswith("I"):  # 16 bits, which `convert` would clip
                return np.array(image) // 257, np.full(image.size[::-1], 255)
            grey, alpha = image.convert("RGBA").convert("LA").split()
            return np.array(grey), np.array(alpha)
    except (OSError, SyntaxError, ValueError) as error:
        raise InputError(f"The map's image {path} cannot be read. Give a PGM or a PNG.") from error


def _read(path: Path) -> _Map:
    settings = build_config(_MapFile, {}, [file_layer(path)])
    grey, alpha = _read_image(path.parent / settings.image)
    if settings.mode == "raw":  # the shade is the cell's value, whatever the other settings say
        free = grey == 0
        return _Map(settings, free, np.zeros_like(free), _around(free))
    # In single precision, as map_server compares them.
    shades = np.arange(256, dtype=np.float32) / np.float32(255)
    occupancy = shades if settings.negate else 1 - shades
    lower, upper = np.array((settings.free_thresh, settings.occupied_thresh), np.float32)
    is_free = occupancy <= lower
    if settings.mode == "scale":  # values between the thresholds are rounded to a percent
        is_free |= occupancy - lower < (upper - lower) / 200
    free = is_free[grey] & (alpha == 255)
    unseen = free & (occupancy > _UNKNOWN)[grey]
    if np.array_equal(unseen, free):  # then the floor itself is grey
        unseen[:] = False
    return _Map(settings, free, unseen, _around(free & ~unseen))


def _around(free: Array) -> Array:
    """Return the white margin of a drawn floor plan, if there is one."""
    _, regions = cv2.connectedComponents(free.astype(np.uint8), connectivity=4)
    rim = np.concatenate([regions[0], regions[-1], regions[:, 0], regions[:, -1]])
    margin = free & np.isin(regions, rim)
    if np.count_nonzero(rim) < len(rim) / 2 or free.all():
        return np.zeros_like(free)
    # In an open yard, the hollows of the obstacles are only a small part of what is drawn.
    drawn = cv2.contourArea(cv2.convexHull(cv2.findNonZero((~free).astype(np.uint8))))
    return np.asarray(margin & (np.count_nonzero(free & ~margin) > drawn / 2))


def map_notes(path: Path) -> list[str]:
    """Tell which of the space that map_server calls free is not part of the building."""
    found = _read(path)
    notes = []
    if found.unseen.any():
        area = np.count_nonzero(found.unseen) * found.settings.resolution**2
        notes.append(
            f"In {path}, free_thresh {found.settings.free_thresh:g} makes {area:,.2f} m² of grey, "
            "unseen space free, as it does in Nav2. No episode starts or aims there, but the "
            "robot may cross it. Set free_thresh to 0.196 to close it."
        )
    if found.around.any():
        notes.append(f"In {path}, no episode starts or aims in the free space around the walls.")
    return notes


def read_map(path: Path) -> Building:
    """Read a map's YAML file. What stands alone and is small becomes furniture."""
    found = _read(path)
    settings = found.settings
    free = found.free[::-1].T
    outside = (found.unseen | found.around)[::-1].T
    if not free.any():
        raise InputError(f"{path} has no free space. Check its negate, mode and free_thresh.")
    metres = settings.resolution
    inside = free & ~outside
    y, x, depth, width = cv2.boundingRect(inside.astype(np.uint8))
    if max(width, depth) * metres > MAX_METRES or inside.sum() * metres**2 > MAX_FREE_AREA:
        raise InputError(
            f"The free space in {path} is over the limit of {MAX_METRES} m a side or "
            f"{MAX_FREE_AREA:,} m². Check its resolution, or crop it."
        )
    margin = round(_MARGIN / metres)
    near = np.s_[max(x - margin, 0) : x + width + margin, max(y - margin, 0) : y + depth + margin]
    kept = np.zeros(free.shape, np.uint8)
    kept[near] = free[near]
    y, x, depth, width = cv2.boundingRect(kept)
    size = [max(round(side * metres / CELL), 1) for side in (depth, width)]

    def cells_with(pixels: Array) -> Array:
        shares = pixels[x : x + width, y : y + depth].astype(np.float32)
        resized = cv2.resize(shares, size, interpolation=cv2.INTER_AREA)
        return np.pad(resized > 0.01, 1, constant_values=1)

    solid = cells_with(~free)
    _, labels, stats, _ = cv2.connectedComponentsWithStats(solid.astype(np.uint8))
    numbers = np.arange(len(stats))
    is_furniture = stats[:, cv2.CC_STAT_AREA] * CELL**2 < _LARGEST_FURNITURE
    is_furniture[labels[0, 0]] = False
    heights = np.where(is_furniture, np.random.default_rng(0).uniform(0.5, 2, len(stats)), CEILING)
    kinds = np.where(is_furniture, FURNITURE[0] + numbers % len(FURNITURE), WALL)
    heights[0] = 0
    kinds[0] = ROOMS[0]
    origin_x, origin_y, yaw = settings.origin
    offset = complex(x * metres - CELL, y * metres - CELL)
    corner_at = complex(origin_x, origin_y) + offset * complex(math.cos(yaw), math.sin(yaw))
    origin = corner_at.real, corner_at.imag, yaw
    of_cells = labels.astype(np.intp)
    return Building(
        heights.astype(np.float32)[of_cells],
        kinds.astype(np.uint8)[of_cells],
        origin,
        cells_with(outside) & ~solid if outside.any() else None,
    )
