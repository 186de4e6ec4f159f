"""Reads the arrangement files of VPG, VFT and MORE."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PureWindowsPath

import numpy as np
import trimesh
from scipy.spatial.transform import Rotation

from rl_core.contracts.data import Array, Pose
from rl_core.contracts.errors import InputError
from rl_core.geometry.poses import compose, pose_from_matrix
from rl_core.perception.input_files import read_input
from rl_tasks.push_grasp.assets import load_shape
from rl_tasks.push_grasp.config import MAX_BLOCKS, PushGraspConfig
from rl_tasks.push_grasp.shapes import Block, Shape

MAX_FILES = 500
_FIELDS = "a file name, red, green and blue from 0 to 1, x, y and z, and three angles"
_FROM_BASE = 0.5  # metres from the robot to the middle of the workspace, in all of these files
_HEIGHTS = (-0.001, 0.4)  # metres
_RESTING = (-0.0003, 0.002)  # metres between the table and a block on it
_TIGHTER = 0.85  # of the volume of a mesh's own box
_SWAP = np.array([[0.0, 0, 1], [0, -1, 0], [1, 0, 0]])


@dataclass(frozen=True)
class Arrangement:
    """The blocks of a file that lie in the workspace, around its middle."""

    path: Path
    blocks: Sequence[Block]
    dropped: Sequence[int]  # the lines of those that lie outside it

    def placed(self, centre: Array, yaw: float) -> list[Block]:
        """Return the blocks around `centre` (2,) in the world, turned by `yaw`."""
        x, y = centre.tolist()
        move = Pose((x, y, 0.0), (0.0, 0.0, math.sin(yaw / 2), math.cos(yaw / 2)))
        return [replace(block, pose=compose(move, block.pose)) for block in self.blocks]


def read_arrangements(
    scene: Path, assets: Path | None, config: PushGraspConfig
) -> list[Arrangement]:
    """Read one file, or every .txt file of a folder."""
    paths = [scene]
    if scene.is_dir():
        paths = sorted(
            p for p in scene.iterdir() if p.suffix.lower() == ".txt" and p.name[0] != "."
        )
    if not 0 < len(paths) <= MAX_FILES:
        raise InputError(f"{scene} holds {len(paths)} .txt files. Give 1 to {MAX_FILES}.")
    return [_read(path, assets or path.parent, config.scene.workspace) for path in paths]


def _read(path: Path, assets: Path, workspace: float) -> Arrangement:
    try:
        text = read_input(path, "arrangement", 1).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as such.") from error
    lines = {n: line.strip() for n, line in enumerate(text.splitlines(), start=1)}
    lines = {n: line for n, line in lines.items() if line and not line.startswith("#")}
    if len(lines) > MAX_BLOCKS:
        raise InputError(f"{path} has {len(lines)} objects, and the limit is {MAX_BLOCKS}.")
    blocks, dropped = [], []
    for number, line in lines.items():
        try:
            block = _block(line, assets, workspace)
        except InputError as error:
            raise InputError(f"{path}, line {number}: {error}") from error
        if block:
            blocks.append(block)
        else:
            dropped.append(number)
    if not blocks:
        raise InputError(
            f"{path} has no object in the workspace, which is |x| = {_FROM_BASE} ± "
            f"{workspace / 2:g} m and y = 0 ± {workspace / 2:g} m."
        )
    return Arrangement(path, blocks, dropped)


def _block(line: str, assets: Path, workspace: float) -> Block | None:
    name, *words = line.rsplit(maxsplit=9)
    try:
        numbers = np.array(words, float).reshape(3, 3)
    except ValueError as error:
        raise InputError(f"expected {_FIELDS}, apart by spaces, with decimal points.") from error
    color, position, angles = numbers
    if not (np.isfinite(numbers).all() and color.min() >= 0 and color.max() <= 1):
        raise InputError(f"a number is out of range. Expected {_FIELDS}.")
    if np.abs(angles).max() > 4 * math.pi:
        raise InputError("give the angles in radians.")
    # VPG's table lies behind its robot, and VFT's ahead.
    position[0] -= math.copysign(_FROM_BASE, position[0])
    if np.abs(position[:2]).max() > workspace / 2 or not _HEIGHTS[0] < position[2] < _HEIGHTS[1]:
        return None
    file = assets.joinpath(*PureWindowsPath(name).parts) if "\\" in name else assets / name
    if not file.is_file():
        raise InputError(f"there is no {file}. Put it there, or name its folder as the assets.")
    shape, centre = load_shape(file)
    matrix = np.eye(4)
    if file.suffix.lower() == ".urdf":
        matrix[:3, :3] = Rotation.from_euler("xyz", angles).as_matrix()
        matrix[:3, 3] = position + matrix[:3, :3] @ centre
    else:
        matrix[:3] = _as_in_vrep(shape, Rotation.from_euler("XYZ", angles).as_matrix(), position)
    return Block(shape, 255 * color, pose_from_matrix(matrix))


def _as_in_vrep(shape: Shape, turn: Array, position: Array) -> Array:
    """Return the shape's pose, (3, 4). The file has that of the frame that V-REP gave its mesh.

    That frame lies in the middle of the tightest box, with the longer of x and z along z. Where
    they are nearly equal V-REP may choose otherwise, which shows in the height that it rests at.
    """
    corners = shape.surface.vertices.astype(np.float64)
    tight, sides = trimesh.bounds.oriented_bounds(corners)
    boxed = tight[:3, :3] if sides.prod() < _TIGHTER * np.ptp(corners, axis=0).prod() else np.eye(3)
    corners = corners @ boxed.T
    middle, (x, _, z) = (corners.min(axis=0) + corners.max(axis=0)) / 2, np.ptp(corners, axis=0)
    turns = [turn @ _SWAP, turn] if x > z else [turn, turn @ _SWAP]
    gaps = [position[2] + ((corners - middle) @ each[2]).min() for each in turns]
    resting = (
        each for each, gap in zip(turns, gaps, strict=True) if _RESTING[0] < gap < _RESTING[1]
    )
    chosen = next(resting, turns[0])
    return np.column_stack([chosen @ boxed, position - chosen @ middle])
