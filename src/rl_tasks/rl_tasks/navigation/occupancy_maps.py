"""Turns a ROS occupancy map into a building, by the rules of Nav2's map_server."""

import math
from pathlib import Path
from typing import Literal

import cv2
import numpy as np
from PIL import Image
from pydantic import ConfigDict, Field, field_validator, model_validator

from rl_core.contracts.config import Section
from rl_core.contracts.config_files import build_config, file_layer
from rl_core.contracts.data import Array
from rl_core.contracts.errors import InputError
from rl_core.contracts.units import Share
from rl_core.perception.frame_files import read_picture
from rl_tasks.navigation.building import CEILING, CELL, ROOMS, THINGS, WALL, Building

MAX_METRES = 210  # of a side, around the free space
MAX_FREE_AREA = 10_000  # square metres
_LARGEST_THING = 4.0  # square metres; what is larger is a wall


class _MapFile(Section):
    model_config = ConfigDict(extra="ignore")  # as map_server does

    image: str
    resolution: float = Field(ge=0.001, le=1)
    origin: tuple[float, float, float]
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
    read_picture(path, "map's image")  # refuses one that is damaged or too large
    try:
        with Image.open(path) as image:
            if image.mode.startswith("I"):  # 16 bits, which `convert` would clip
                return np.dstack([np.array(image) >> 8] * 3 + [np.full(image.size[::-1], 255)])
            return np.array(image.convert("RGBA"))
    except (OSError, ValueError) as error:
        raise InputError(f"The map's image {path} cannot be read. Give a PGM or a PNG.") from error


def _free_pixels(settings: _MapFile, path: Path) -> Array:
    """Return (H, W) bools. What is unknown, or partly occupied, is not free."""
    if not path.is_file():
        raise InputError(f"The map's image {path} is missing. Put it there, or correct `image`.")
    picture = _read_image(path)
    shade, opaque = picture[..., :3].mean(2) / 255, picture[..., 3] == 255
    if settings.mode == "raw":
        occupancy = np.rint(255 * shade) / 100
    else:
        occupancy = shade if settings.negate else 1 - shade
    return np.asarray((occupancy < settings.free_thresh) & opaque)


def read_map(path: Path) -> Building:
    """Read a map's YAML file. What stands alone and is small becomes furniture."""
    if path.suffix.lower() not in (".yaml", ".yml"):
        raise InputError(f"{path} is not a map's YAML file. Give the one that names its image.")
    settings = build_config(_MapFile, {}, [file_layer(path)])
    free = _free_pixels(settings, path.parent / settings.image)[::-1].T.astype(np.uint8)
    if not free.any():
        raise InputError(f"{path} has no free space. Check its negate, mode and free_thresh.")
    y, x, depth, width = cv2.boundingRect(free)
    metres, area = settings.resolution, free.sum() * settings.resolution**2
    if max(width, depth) * metres > MAX_METRES or area > MAX_FREE_AREA:
        raise InputError(
            f"The free space in {path} is over the limit of {MAX_METRES} m a side or "
            f"{MAX_FREE_AREA:,} m². Check its resolution, or crop it."
        )
    size = [max(round(side * metres / CELL), 1) for side in (depth, width)]
    blocked = 1 - free[x : x + width, y : y + depth].astype(np.float32)
    solid = np.pad(
        cv2.resize(blocked, size, interpolation=cv2.INTER_AREA) > 0.01, 1, constant_values=1
    )
    _, labels, stats, _ = cv2.connectedComponentsWithStats(solid.astype(np.uint8))
    numbers, is_thing = np.arange(len(stats)), stats[:, cv2.CC_STAT_AREA] * CELL**2 < _LARGEST_THING
    is_thing[labels[0, 0]] = False
    heights = np.where(is_thing, np.random.default_rng(0).uniform(0.5, 2, len(stats)), CEILING)
    kinds = np.where(is_thing, THINGS[0] + numbers % len(THINGS), WALL)
    heights[0], kinds[0] = 0, ROOMS[0]
    *corner, yaw = settings.origin
    corner_at = complex(*corner) + complex(x * metres - CELL, y * metres - CELL) * complex(
        math.cos(yaw), math.sin(yaw)
    )
    origin = corner_at.real, corner_at.imag, yaw
    of_cells = labels.astype(np.intp)
    return Building(heights.astype(np.float32)[of_cells], kinds.astype(np.uint8)[of_cells], origin)
