"""Pictures for a page, and the way between their pixels and the world.

A place in a picture is (2,): the shares of its width and of its height, from its top left corner.
"""

from base64 import b64encode
from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from rl_core.contracts.data import Array, CameraFrame
from rl_core.contracts.errors import InputError
from rl_core.geometry.cameras import world_from_pixel
from rl_core.geometry.planar import placed_in, seen_from
from rl_core.perception.cloud import PointCloud, has_depth, point_cloud

MAP_METRES = 10.0  # the side of a base's map, in whose middle it stands, facing up

_WIDEST = 960  # pixels
_SMALL = 160  # up to this many, a picture is enlarged so much that a JPEG's blocks would show
_QUALITY = (cv2.IMWRITE_JPEG_QUALITY, 85)
_CLOUD_PIXELS = 20_000  # of each camera
_DEPTH_RADII = (2, 6, 15)  # pixels around a click, tried in turn
_MAP_PIXELS = 500
_FLOOR_HEIGHT = 0.05  # metres
_CEILING_HEIGHT = 1.8
_MAP_BACKGROUND = (18, 22, 29)
_MAP_GRID = (44, 52, 64)
_MAP_OBSTACLE = (235, 238, 244)
_MAP_TRAIL = (76, 160, 255)


def data_url(image: Array) -> str:
    """Return an RGB picture (H, W, 3), or a mask (H, W), as a URL."""
    pixels = image.astype(np.uint8) * np.uint8(255) if image.dtype == bool else image[..., ::-1]
    if (scale := _WIDEST / max(pixels.shape)) < 1:
        pixels = cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    if max(pixels.shape) <= _SMALL:
        kind, (_, encoded) = "png", cv2.imencode(".png", pixels)
    else:
        kind, (_, encoded) = "jpeg", cv2.imencode(".jpg", pixels, _QUALITY)
    return f"data:image/{kind};base64,{b64encode(encoded.tobytes()).decode()}"


def place_of(frame: CameraFrame, point: Array) -> Array:
    """Return where a frame shows a world point (3,). That may be beyond its edges."""
    x, y, depth, _ = np.linalg.solve(world_from_pixel(frame), [*point, 1])
    return np.asarray((np.array([x, y]) / max(depth, 0.01) + 0.5) / frame.depth.shape[::-1])


def point_at(frame: CameraFrame, place: Sequence[float]) -> Array:
    """Return the world point (3,) that a frame shows at a place. This inverts `place_of`."""
    pixel = np.multiply(place, frame.depth.shape[::-1]) - 0.5
    column, row = np.rint(pixel).astype(int)
    for radius in _DEPTH_RADII:
        rows, columns = (slice(max(at - radius, 0), at + radius + 1) for at in (row, column))
        around = frame.depth[rows, columns]
        if len(depths := np.sort(around[has_depth(around)])):
            depth = float(depths[len(depths) // 2])  # at an edge, a mean would lie on neither side
            return np.asarray((world_from_pixel(frame) @ [*(pixel * depth), depth, 1])[:3])
    raise InputError("The camera measures no depth there. Choose a point beside it.")


def sparse_cloud(frames: Sequence[CameraFrame]) -> PointCloud:
    """Return the points of every few pixels of each frame."""
    thinned = []
    for frame in frames:
        step = int(np.ceil(np.sqrt(frame.depth.size / _CLOUD_PIXELS)))
        intrinsics = frame.intrinsics / [[step], [step], [1]]
        color, depth = frame.color[::step, ::step], frame.depth[::step, ::step]
        thinned.append(replace(frame, color=color, depth=depth, intrinsics=intrinsics))
    return point_cloud(thinned)


def place_on_map(pose: Array, point: Array) -> Array:
    """Return where the map of a base at `pose` shows a point (2,) of the odometry's frame."""
    ahead, left, _ = seen_from(pose, (point[0], point[1], 0))
    return np.asarray(0.5 - np.array([left, ahead]) / MAP_METRES)


def point_on_map(pose: Sequence[float], place: Sequence[float]) -> Array:
    """Invert `place_on_map`."""
    left, ahead = (0.5 - np.array(place)) * MAP_METRES
    return placed_in(pose, (ahead, left, 0))[:2]


def draw_map(cloud: PointCloud, pose: Array, trail: Sequence[Array]) -> Array:
    """Return from above what a base sees, in its own frame, and the way that it came. RGB."""
    image = np.full((_MAP_PIXELS, _MAP_PIXELS, 3), _MAP_BACKGROUND, np.uint8)
    metre = round(_MAP_PIXELS / MAP_METRES)
    image[::metre] = image[:, ::metre] = _MAP_GRID
    cells = np.rint((0.5 - cloud.points[:, :2] / MAP_METRES) * _MAP_PIXELS).astype(int)
    heights = cloud.points[:, 2]
    shown = ((cells >= 1) & (cells < _MAP_PIXELS - 1)).all(axis=1) & (heights < _CEILING_HEIGHT)
    floor = shown & (heights < _FLOOR_HEIGHT)
    for chosen, colors in ((floor, cloud.colors[floor] // 2), (shown & ~floor, _MAP_OBSTACLE)):
        for offset in np.argwhere(np.ones((3, 3))) - 1:
            image[tuple((cells[chosen] + offset).T)] = colors
    if trail:
        pixels = np.array([place_on_map(pose, each) for each in trail]) * _MAP_PIXELS
        cv2.polylines(image, [pixels.round().astype(np.int32)], False, _MAP_TRAIL, 2, cv2.LINE_AA)
    return image
