"""Reads the arrangement files of VPG, VFT and MORE."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path, PureWindowsPath

import numpy as np
import trimesh
from scipy.spatial import Delaunay
from scipy.spatial.transform import Rotation

from rl_core.config.pasted_text import refuse_leftovers
from rl_core.contracts.data import Array
from rl_core.contracts.errors import InputError
from rl_core.geometry.planar import on_floor
from rl_core.geometry.poses import compose, matrix_from_pose, pose_from_matrix, rigid_transform
from rl_core.perception.input_files import read_input
from rl_tasks.push_grasp.assets.mesh_files import load_shape
from rl_tasks.push_grasp.assets.shapes import Block, Shape
from rl_tasks.push_grasp.config import MAX_BLOCKS, PushGraspConfig

MAX_FILES = 500
_FIELDS = "a file name, red, green and blue from 0 to 1, x, y and z, and three angles"
_FROM_BASE = 0.5  # metres from the robot to the middle of the workspace, in all of these files
_HEIGHTS = (-0.001, 0.4)  # metres
_RESTING = (-0.0003, 0.002)  # metres between the table and a block on it
_TIGHTER = 0.85  # of the volume of a mesh's own box
_ALIKE = 0.8  # the shorter of two sides over the longer, from which V-REP may take either
_CORE = 0.9  # of a convex part's size; only a true overlap reaches this far in
_SWAP = np.array([[0.0, 0, 1], [0, -1, 0], [1, 0, 0]])


@dataclass(frozen=True)
class Arrangement:
    """The blocks of a file that lie in the workspace, around its middle."""

    path: Path
    blocks: Sequence[Block]
    dropped: Sequence[int]  # the lines of those that lie outside it

    def placed(self, centre: Array, yaw: float) -> list[Block]:
        """Return the blocks around `centre` (2,) in the world, turned by `yaw`."""
        move = on_floor((*centre, yaw))
        return [replace(block, pose=compose(move, block.pose)) for block in self.blocks]


def read_arrangements(
    scene: Path, assets: Path | None, config: PushGraspConfig
) -> list[Arrangement]:
    """Read one file, or every .txt file of a folder."""
    paths = [scene]
    if scene.is_dir():
        visible = (path for path in scene.iterdir() if not path.name.startswith("."))
        paths = sorted(path for path in visible if path.suffix.lower() == ".txt")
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
    fields = {}
    readings = []
    try:
        for number, line in lines.items():
            with _naming(path, number):
                fields[number] = _fields(line)
    except InputError:
        refuse_leftovers(text, path)
        raise
    # VPG's table lies behind its robot, and VFT's ahead. A file has only one of them.
    tables = [np.array([x, 0, 0]) for x in (_FROM_BASE, -_FROM_BASE)]
    on_tables = [
        [n for n, (_, numbers) in fields.items() if _is_inside(numbers[1] - table, workspace)]
        for table in tables
    ]
    inside, table = max(zip(on_tables, tables, strict=True), key=lambda found: len(found[0]))
    if not inside:
        raise InputError(
            f"{path} has no object in the workspace, which is |x| = {_FROM_BASE} ± "
            f"{workspace / 2:g} m and y = 0 ± {workspace / 2:g} m."
        )
    for number in inside:
        name, (color, position, angles) = fields[number]
        with _naming(path, number):
            readings.append(_readings(_find(assets, name), color, position - table, angles))
    blocks = [each[0] for each in readings]
    for index, each in enumerate(readings):
        if len(each) > 1:
            others = blocks[:index] + blocks[index + 1 :]
            blocks[index] = each[np.argmin([_overlap(block, others) for block in each])]
    return Arrangement(path, blocks, [number for number in lines if number not in inside])


@contextmanager
def _naming(path: Path, line: int) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}, line {line}: {error}") from error


def _fields(line: str) -> tuple[str, Array]:
    """Return a line's file name, and its colour, position and angles, (3, 3)."""
    name, *words = line.rsplit(maxsplit=9)
    try:
        numbers = np.array(words, float).reshape(3, 3)
    except ValueError as error:
        raise InputError(f"expected {_FIELDS}, apart by spaces, with decimal points.") from error
    # A name may hold spaces, so a number too many would become its end, and shift all the others.
    if not re.search(r"\.[a-zA-Z]\S*$", name):
        raise InputError(f"expected {_FIELDS}, but {name!r} stands before the last nine numbers.")
    color, _, angles = numbers
    if not (np.isfinite(numbers).all() and color.min() >= 0 and color.max() <= 1):
        raise InputError(f"a number is out of range. Expected {_FIELDS}.")
    if np.abs(angles).max() > 4 * math.pi:
        raise InputError("give the angles in radians.")
    return name, numbers


def _is_inside(position: Array, workspace: float) -> bool:
    x, y, z = position.tolist()
    return bool(max(abs(x), abs(y)) <= workspace / 2 and _HEIGHTS[0] < z < _HEIGHTS[1])


def _find(assets: Path, name: str) -> Path:
    file = assets.joinpath(*PureWindowsPath(name).parts) if "\\" in name else assets / name
    with suppress(OSError):  # such as a name that is too long
        if file.is_file():
            return file
    raise InputError(f"there is no {file}. Put it there, or name its folder as the assets.")


def _readings(file: Path, color: Array, position: Array, angles: Array) -> list[Block]:
    """Return the poses in which an object may lie, the likelier first."""
    shape, centre = load_shape(file)
    if file.suffix.lower() == ".urdf":
        turn = Rotation.from_euler("xyz", angles).as_matrix()
        poses = [rigid_transform(turn, position + turn @ centre)]
    else:
        poses = _as_in_vrep(shape, Rotation.from_euler("XYZ", angles).as_matrix(), position)
    return [Block(shape, 255 * color, pose_from_matrix(pose)) for pose in poses]


def _parts(block: Block) -> list[Array]:
    matrix = matrix_from_pose(block.pose)
    return [hull @ matrix[:3, :3].T + matrix[:3, 3] for hull in block.shape.hulls]


def _overlap(block: Block, others: Sequence[Block]) -> int:
    """Count the corners of a block's core that lie inside the others."""
    core = np.vstack([_CORE * part + (1 - _CORE) * part.mean(axis=0) for part in _parts(block)])
    solids = (Delaunay(part, qhull_options="QJ") for other in others for part in _parts(other))
    return sum(int((solid.find_simplex(core) >= 0).sum()) for solid in solids)


def _as_in_vrep(shape: Shape, turn: Array, position: Array) -> list[Array]:
    """Return the shape's poses, (4, 4). The file has that of the frame that V-REP gave its mesh.

    That frame lies in the middle of the tightest box, with the longer of x and z along z. Where
    they are nearly equal V-REP may choose otherwise, which shows in the height that it rests at.
    For an object that lies on another, both remain possible.
    """
    corners = shape.surface.vertices.astype(np.float64)
    tight, sides = trimesh.bounds.oriented_bounds(corners)
    boxed = tight[:3, :3] if sides.prod() < _TIGHTER * np.ptp(corners, axis=0).prod() else np.eye(3)
    corners = corners @ boxed.T
    middle = (corners.min(axis=0) + corners.max(axis=0)) / 2
    x, _, z = np.ptp(corners, axis=0)
    turns = [turn @ _SWAP, turn] if x > z else [turn, turn @ _SWAP]
    gaps = [position[2] + ((corners - middle) @ each[2]).min() for each in turns]
    resting = [
        each for each, gap in zip(turns, gaps, strict=True) if _RESTING[0] < gap < _RESTING[1]
    ]
    undecided = turns if min(x, z) > _ALIKE * max(x, z) else turns[:1]
    possible = resting[:1] or undecided
    return [rigid_transform(each @ boxed, position - each @ middle) for each in possible]
