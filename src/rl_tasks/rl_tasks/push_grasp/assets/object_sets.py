"""Reads a folder of objects as such sets are published, often with many files for each object."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import numpy as np

from rl_core.contracts.data import Array
from rl_core.contracts.errors import InputError
from rl_core.geometry.mesh_files import FORMATS
from rl_tasks.push_grasp.assets.cache import cached
from rl_tasks.push_grasp.assets.mesh_files import Model, named_meshes, read_model
from rl_tasks.push_grasp.assets.shapes import Shape, flat_shaded

MAX_OBJECTS = 300
MAX_FILES = 20_000
_KINDS = ("urdf", "obj", "glb", "gltf", "dae", *FORMATS)  # those that carry colours come first
_COLLIDING = r"v_?hacd|coacd|coll(?:isions?|ider)?|convex(?:_?hull)?|hull|decomp\w*"
# Names of files and folders that say which form of an object they hold, and not which object.
_FORMS = (
    rf"{_COLLIDING}|(?:non|un)?textured|visuals?|mesh(?:es)?|models?(?:_eval|_fine)?|objs?|urdfs?|simplified"
    r"|simple|normalized|google_\d+k|tsdf|poisson|clouds|merged_cloud"
)
_FORM = re.compile(rf"(?:(?:^|[ _.-])(?:(?:{_COLLIDING})[ _-]?\d+|{_FORMS}))+$")
_LAST_RESORT = re.compile(rf"(?:^|[ _./-])(?:{_COLLIDING}|clouds|tsdf|poisson|eval)(?:[ _./\d-]|$)")
_USUAL_SIZES = (0.01, 0.4)  # metres, of the median object's longest side
_SAMPLED = 9  # objects, by which the unit is judged before the rest are read


@dataclass(frozen=True)
class ObjectSet:
    """The objects of a folder that can be used, and what is to be said about the others."""

    shapes: Sequence[Shape] = ()
    notes: Sequence[str] = ()


def read_object_set(
    folder: Path, scale: float, misfit: Callable[[Model], str | None], judged_by: str
) -> ObjectSet:
    """Read objects whose unit is `scale` metres. Each worker and node does, so it is cached.

    `misfit` says why an object cannot be grasped, and `judged_by` is all on which it depends.
    """
    listed = [folder / path for path in _all_files(folder)]
    files = object_files(folder)
    stamps = []
    for path in (*listed, *_used_meshes(files), *Path(__file__).parents[1].glob("*/*.py")):
        with suppress(OSError):
            stamps.append((path, path.stat().st_size, path.stat().st_mtime_ns))
    sources = repr((sorted(stamps), scale, judged_by)).encode(errors="backslashreplace")
    notes, *arrays = cached("object-sets", sources, lambda: _read(folder, files, scale, misfit))
    shapes = [
        Shape(np.split(corners, ends[:-1]), flat_shaded(triangles, colors), float(volume))
        for corners, ends, triangles, colors, volume in zip(*[iter(arrays)] * 5, strict=True)
    ]
    return ObjectSet(shapes, notes.tolist())


def _read(
    folder: Path, files: Sequence[Path], scale: float, misfit: Callable[[Model], str | None]
) -> list[Array]:
    """Return the notes, and then five arrays for each shape."""
    models = []
    faults = []
    # The first few come from all over the set.
    for path in dict.fromkeys([*files[:: len(files) // _SAMPLED + 1], *files]):
        try:
            models.append(read_model(path, scale))
        except InputError as error:
            faults.append(str(error))
            continue
        if len(models) == _SAMPLED < len(files) / 2:
            _check_unit(folder, models, scale)
    _check_unit(folder, models, scale)
    shapes = []
    for model in sorted(models, key=lambda each: each.path):
        try:
            model.check()
            if reason := misfit(model):
                raise InputError(f"{model.path} {reason}.")
            shapes.append(model.shape()[0])
        except InputError as error:
            faults.append(str(error))
    if not shapes:
        raise InputError(f"No object in {folder} can be used. {' '.join(faults[:3])}")
    count = f"{folder}: piles are made of {len(shapes)} of its {len(files)} objects."
    arrays = [np.array([*(f"Left out: {fault}" for fault in faults), count])]
    for shape in shapes:
        surface = shape.surface
        arrays += [np.vstack(shape.hulls), np.cumsum([len(hull) for hull in shape.hulls])]
        arrays += [surface.vertices.reshape(-1, 3, 3), surface.colors[::3].astype(np.uint8)]
        arrays.append(np.array(shape.volume))
    return arrays


def _check_unit(folder: Path, models: Sequence[Model], scale: float) -> None:
    by_size = sorted(models, key=lambda model: model.extents.max())
    for middle in by_size[len(models) // 2 :][:1]:
        size = middle.extents.max()
        if size and not _USUAL_SIZES[0] <= size <= _USUAL_SIZES[1]:
            factor = scale * 10 ** np.round(np.log10(0.1 / size))
            raise InputError(
                f"The objects in {folder} are not in metres: {middle.path.relative_to(folder)} "
                f"measures {middle.size}. Give the metres in one of their units, as in "
                f"--set scene.asset_scale={factor:g}"
            )


def object_files(folder: Path) -> list[Path]:
    """Return the best file of each object under a folder."""
    found = [path for path in _all_files(folder) if path.suffix.lower()[1:] in _KINDS]
    used = {mesh.resolve() for mesh in _used_meshes([folder / path for path in found])}
    taken = {_name(path) for path in found if (folder / path).resolve() in used}
    own = [path for path in found if path.suffix.lower() == ".urdf" or _name(path) not in taken]
    files = [min(forms, key=_rank) for _, forms in groupby(sorted(own, key=_name), _name)]
    if not files:
        kinds = ", .".join(dict.fromkeys(_KINDS))
        raise InputError(f"{folder} holds no object. Give a folder with files of .{kinds}.")
    if len(files) > MAX_OBJECTS:
        raise InputError(f"{folder} holds {len(files)} objects. Give at most {MAX_OBJECTS}.")
    return [folder / path for path in files]


def _used_meshes(files: Sequence[Path]) -> Iterator[Path]:
    for urdf in (path for path in files if path.suffix.lower() == ".urdf"):
        with suppress(InputError):  # it is told when the URDF is read
            yield from named_meshes(urdf)


def _all_files(folder: Path) -> list[Path]:
    """Return the files that are not hidden, relative to the folder. Links are followed once."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Give the folder that holds your objects.")
    found = []
    visited = set()
    count = 0
    for parent, folders, names in os.walk(folder, followlinks=True):
        count += 1 + len(names)
        if count > MAX_FILES:
            raise InputError(f"{folder} holds over {MAX_FILES:,} files. Give a smaller folder.")
        visited.add(Path(parent).resolve())
        folders[:] = sorted(
            each
            for each in folders
            if not each.startswith((".", "__")) and Path(parent, each).resolve() not in visited
        )
        found += [Path(parent, name).relative_to(folder) for name in names if name[0] != "."]
    return found


def _name(path: Path) -> tuple[str, ...]:
    """Return what a file's path has in common with the other forms of its object."""
    words = (_FORM.sub("", word.lower()) for word in path.with_suffix("").parts)
    return tuple(word for word, _ in groupby(filter(None, words)))


def _rank(path: Path) -> tuple[bool, int, bool, Path]:
    text = path.as_posix().lower()
    kind = _KINDS.index(path.suffix.lower()[1:])
    return bool(kind and _LAST_RESORT.search(text)), kind, "ntextured" in text, path
