"""Finds the user's objects: one URDF, its folder, or a tree of such folders."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from rl_core.contracts.errors import InputError
from rl_core.contracts.protocols import SceneFiles
from rl_tasks.articulated.config import SceneConfig
from rl_tasks.articulated.object_files import ObjectFile, read_json
from rl_tasks.articulated.splits import SPLITS, TRAIN, UNSEEN_CATEGORIES, UNSEEN_INSTANCES

SPLIT_FILE = "split-full.json"  # UMPNet's
_PARTNET_FILE = "mobility.urdf"
_DEPTH, _SHOWN_NOTES = 4, 10

ObjectFiles = Mapping[str, Mapping[str, Sequence[ObjectFile]]]  # by split, and then by category


@dataclass(frozen=True)
class Catalogue:
    """No objects means generated ones."""

    objects: ObjectFiles = field(default_factory=dict)
    notes: Sequence[str] = ()


@cache
def read_catalogue(files: SceneFiles, config: SceneConfig) -> Catalogue:
    """Read every object once. One that is of no use is left out of a tree, and else refused."""
    if files.assets:
        raise InputError("A URDF names its own meshes. Leave the assets out.")
    if (scene := files.scene) is None:
        return Catalogue()
    paths = list(_urdfs(scene, _DEPTH)) if scene.is_dir() else [scene]
    usable, faults, notes = [], [], []
    for path in paths:
        try:
            notes += [f"{path}: {note}." for note in ObjectFile(path).read(config)[1]]
            usable.append(path)
        except InputError as error:
            faults.append(str(error))
    if not usable:
        raise InputError(faults[0] if faults else f"{scene} holds no URDF file.")
    notes = [f"Left out: {fault}" for fault in faults] + notes
    if len(notes) > _SHOWN_NOTES:
        notes[_SHOWN_NOTES:] = [f"There are {len(notes) - _SHOWN_NOTES} more such notes."]
    split_file = scene / SPLIT_FILE
    splits = _read_splits(split_file) if split_file.is_file() else None
    if splits is None and len(usable) > 1:
        notes.append(
            f"{scene} has no {SPLIT_FILE}, so all {len(usable)} objects are in every split."
        )
    objects: dict[str, dict[str, list[ObjectFile]]] = {}
    for path in usable:
        for split in SPLITS if splits is None else splits.get(path.parent.name, ()):
            category = objects.setdefault(split, {}).setdefault(str(path.parent.parent), [])
            category.append(ObjectFile(path))
    if not objects:
        raise InputError(f"{split_file} names none of the folders that hold the objects.")
    return Catalogue(objects, notes)


def _urdfs(folder: Path, depth: int) -> Iterator[Path]:
    """A PartNet-Mobility folder is one object, whatever copies of its URDF lie in it."""
    if (folder / _PARTNET_FILE).is_file():
        yield folder / _PARTNET_FILE
        return
    for path in sorted(each for each in folder.iterdir() if not each.name.startswith(".")):
        if path.is_dir():
            yield from _urdfs(path, depth - 1) if depth else ()
        elif path.suffix.lower() == ".urdf":
            yield path


def _read_splits(path: Path) -> dict[str, list[str]]:
    """Return the one split of each object's folder. If it is listed twice, it is held out."""
    content = read_json(path)
    try:
        listed = [
            (kind, share, str(name))
            for kind, categories in content.items()
            for shares in categories.values()
            for share, names in shares.items()
            for name in ([names] if isinstance(names, str) else names)
        ]
    except (AttributeError, TypeError) as error:
        raise InputError(
            f'{path} must look like {{"train": {{"Safe": {{"train": ["101"], "test": []}}}}}}.'
        ) from error
    ranks: dict[str, int] = {}
    for kind, share, name in listed:
        split = (
            UNSEEN_CATEGORIES
            if kind != "train"
            else TRAIN
            if share == "train"
            else UNSEEN_INSTANCES
        )
        ranks[name] = max(ranks.get(name, 0), SPLITS.index(split))
    return {name: [SPLITS[rank]] for name, rank in ranks.items()}
