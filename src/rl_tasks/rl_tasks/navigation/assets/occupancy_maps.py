"""Turns a ROS occupancy map into a building, by the rules of Nav2's map_server."""

import math
from pathlib import Path
from typing import Annotated, Literal

import cv2
import numpy as np
from PIL import Image
from pydantic import ConfigDict, Field, field_validator, model_validator

from rl_core.config.layers import build_config, file_layer
from rl_core.config.units import Angle, Share, within
from rl_core.contracts.config import Section
from rl_core.contracts.data import Array
from rl_core.contracts.errors import InputError
from rl_core.perception.frame_files import MAX_MEBIBYTES
from rl_core.perception.input_files import read_input
from rl_core.perception.pictures import decode_picture
from rl_tasks.navigation.assets.building import CEILING, CELL, FURNITURE, ROOMS, WALL, Building

MAX_METRES = 210  # of a side, around the free space
MAX_FREE_AREA = 10_000  # square metres
_UNKNOWN = 205  # the shade that map_saver gives to what it has not seen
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

    @model_validator(mode="after")
    def _is_ordered(self) -> "_MapFile":
        if self.free_thresh > self.occupied_thresh:
            raise ValueError("free_thresh must not be above occupied_thresh")
        return self


def _read_image(path: Path) -> Array:
    """Return (H, W, 4) uint8 RGBA. Unlike OpenCV, Pillow heeds a PGM's own white level."""
    if not path.is_file():
        raise InputError(f"The map's image {path} is missing. Put it there, or correct `image`.")
    decode_picture(read_input(path, "map's image", MAX_MEBIBYTES), path)  # for its limits
    try:
        with Image.open(path) as image:
            if image.mode.startswith("I"):  # 16 bits, which `convert` would clip
                return np.dstack([np.array(image) >> 8] * 3 + [np.full(image.size[::-1], 255)])
            return np.array(image.convert("RGBA"))
    except (OSError, SyntaxError, ValueError) as error:
        raise InputError(f"The map's image {path} cannot be read. Give a PGM or a PNG.") from error


def _read(path: Path) -> tuple[_MapFile, Array, Array]:
    """Return a map's settings, its image, and (H, W) bools of what is known to be wholly free."""
    if path.suffix.lower() not in (".yaml", ".yml"):
        raise InputError(f"{path} is not a map's YAML file. Give the one that names its image.")
    settings = build_config(_MapFile, {}, [file_layer(path)])
    picture = _read_image(path.parent / settings.image)
    shade = picture[..., :3].mean(2)
    opaque = picture[..., 3] == 255
    if settings.mode == "raw":
        occupancy = np.rint(shade) / 100
    else:
        occupancy = (shade if settings.negate else 255 - shade) / 255
    return settings, picture, (occupancy <= settings.free_thresh) & opaque


def map_notes(path: Path) -> list[str]:
    """Warn if the unseen space around a building counts as free, as it does in map_server."""
    _, picture, free = _read(path)
    grey = free & (picture[..., 0] == _UNKNOWN)
    if np.concatenate([grey[0], grey[-1], grey[:, 0], grey[:, -1]]).mean() < 0.5:
        return []
    return [f"In {path}, the grey around the map counts as free. Set free_thresh to 0.196."]


def read_map(path: Path) -> Building:
    """Read a map's YAML file. What stands alone and is small becomes furniture."""
    settings, _, free = _read(path)
    free = free[::-1].T.astype(np.uint8)
    if not free.any():
        raise InputError(f"{path} has no free space. Check its negate, mode and free_thresh.")
    y, x, depth, width = cv2.boundingRect(free)
    metres = settings.resolution
    area = free.sum() * settings.resolution**2
    if max(width, depth) * metres > MAX_METRES or area > MAX_FREE_AREA:
        raise InputError(
            f"The free space in {path} is over the limit of {MAX_METRES} m a side or "
            f"{MAX_FREE_AREA:,} m². Check its resolution, or crop it."
        )
    size = [max(round(side * metres / CELL), 1) for side in (depth, width)]
    blocked = 1 - free[x : x + width, y : y + depth].astype(np.float32)
    resized = cv2.resize(blocked, size, interpolation=cv2.INTER_AREA)
    solid = np.pad(resized > 0.01, 1, constant_values=1)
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
    return Building(heights.astype(np.float32)[of_cells], kinds.astype(np.uint8)[of_cells], origin)
