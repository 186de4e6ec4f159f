"""Finds the user's objects: one URDF, its folder, or a tree of such folders."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, StrictInt, TypeAdapter

from rl_core.contracts.errors import InputError
from rl_core.contracts.protocols import SceneFiles
from rl_tasks.articulated.assets.object_files import PARTNET_FILE, read_json, read_object
from rl_tasks.articulated.assets.objects import ArticulatedObject
from rl_tasks.articulated.config import SceneConfig
from rl_tasks.articulated.splits import SPLITS, TRAIN, UNSEEN_CATEGORIES, UNSEEN_INSTANCES

SPLIT_FILE = "split-full.json"  # UMPNet's
SPLIT_EXAMPLE = '{"train": {"Safe": {"train": ["101"], "test": ["102"]}}}'
# Every worker makes its own catalogue, and reading thousands of objects would outlast its deadline.
READ_AT_FIRST = 16
_DEPTH = 4
_SHOWN_NOTES = 10

_Share = Literal["train", "test"]
_SPLIT_FORM = TypeAdapter(dict[_Share, dict[str, dict[_Share, list[str | StrictInt]]]])
_log = logging.getLogger(__name__)


class _PartNetMeta(BaseModel):
    model_cat: str


_META_FORM = TypeAdapter(_PartNetMeta)


@dataclass(eq=False)
class ObjectFile:
    """A URDF, which is read when it is needed."""

    path: Path
    split: Sequence["ObjectFile"] = field(repr=False)  # all of its split, itself included
    fault: InputError | None = None

    def read(self, config: SceneConfig) -> tuple[ArticulatedObject, Sequence[str]]:
        """Return the object and what was mended. The next of its split replaces a useless one."""
        place = self.split.index(self)
        for each in (*self.split[place:], *self.split[:place]):
            try:
                if each.fault is None:
                    return read_object(each.path, config.size, config.up)
            except InputError as error:
                each.fault = error
                _log.warning("Left out: %s", error)
        raise InputError(f"No object of this split is of use. {self.fault}")


ObjectFiles = Mapping[str, Mapping[str, Sequence[ObjectFile]]]  # by split, and then by category


@dataclass(frozen=True)
class Catalogue:
    """The user's objects, and notes on them. With none, objects are generated."""

    objects: ObjectFiles = field(default_factory=dict)
    notes: Sequence[str] = ()


@cache
def read_catalogue(files: SceneFiles, config: SceneConfig) -> Catalogue:
    """Sort the objects into splits. One that is of no use is left out of a tree, or refused."""
    if files.assets:
        raise InputError("A URDF names its own meshes. Leave the assets out.")
    if (scene := files.scene) is None:
        return Catalogue()
    found: Mapping[Path, Path | None]
    try:
        found = dict(_urdfs(scene, None, _DEPTH)) if scene.is_dir() else {scene: None}
        if len(found) > 1 and (above := _split_file_above(scene)):
            found = {path: file or above for path, file in found.items()}
    except OSError as error:
        raise InputError(f"Cannot search {scene} ({error}). Check the path.") from error
    if not found:
        raise InputError(
            f"{scene} holds no URDF file, down to {_DEPTH} folders deep. Check the path."
        )
    splits, split_notes = _splits_of(found)
    usable, notes = _try_first(list(splits), config)
    if len(notes) > _SHOWN_NOTES:
        notes[_SHOWN_NOTES:] = [f"Further notes of this kind: {len(notes) - _SHOWN_NOTES}."]
    objects: dict[str, dict[str, list[ObjectFile]]] = {}
    members: dict[str, list[ObjectFile]] = {split: [] for split in SPLITS}
    for path in usable:
        category = _category(path)
        for split in splits[path]:
            file = ObjectFile(path, members[split])
            members[split].append(file)
            objects.setdefault(split, {}).setdefault(category, []).append(file)
    return Catalogue(objects, notes + split_notes)


def _urdfs(folder: Path, split_file: Path | None, depth: int) -> Iterator[tuple[Path, Path | None]]:
    """Yield each URDF, and the nearest split file above it."""
    if (folder / SPLIT_FILE).is_file():
        split_file = folder / SPLIT_FILE
    if (folder / PARTNET_FILE).is_file():  # one object, whatever copies of its URDF lie beside it
        yield folder / PARTNET_FILE, split_file
        return
    for path in sorted(each for each in folder.iterdir() if not each.name.startswith(".")):
        if path.is_dir():
            if depth:
                yield from _urdfs(path, split_file, depth - 1)
        elif path.suffix.lower() == ".urdf":
            yield path, split_file


def _split_file_above(folder: Path) -> Path | None:
    """Find the split file of a tree that the folder, such as one category, is a part of."""
    files = (parent / SPLIT_FILE for parent in folder.absolute().parents[:2])
    return next(filter(Path.is_file, files), None)


def _try_first(paths: Sequence[Path], config: SceneConfig) -> tuple[list[Path], list[str]]:
    """Return the paths but for those seen to be of no use, and notes on those that were read."""
    usable: list[Path] = []
    faults = []
    notes = []
    for path in paths:
        try:
            if len(usable) < READ_AT_FIRST:
                mended = read_object(path, config.size, config.up)[1]
                notes += [f"{path}: {note}." for note in mended]
            usable.append(path)
        except InputError as error:
            faults.append(str(error))
    if not usable:
        summary = f"None of {len(paths)} objects is of use. " if len(paths) > 1 else ""
        raise InputError(summary + faults[0])
    return usable, [f"Left out: {fault}" for fault in faults] + notes


def _category(path: Path) -> str:
    """Return an object's category, which PartNet-Mobility's flat tree names in each folder."""
    if path.name != PARTNET_FILE:
        return str(path.parent.parent)
    with suppress(InputError):
        return read_json(path.with_name("meta.json"), _META_FORM, "").model_cat
    return path.absolute().parent.parent.name


def _splits_of(found: Mapping[Path, Path | None]) -> tuple[dict[Path, Sequence[str]], list[str]]:
    """Return the splits of the objects that have any, and notes."""
    lists = {file: _read_splits(file) for file in dict.fromkeys(found.values()) if file}
    if not lists:
        # A lone object is the user's very subject. Of several, none may be scored once trained on.
        return dict.fromkeys(found, SPLITS if len(found) == 1 else [UNSEEN_INSTANCES]), []
    splits: dict[Path, Sequence[str]] = {}
    for path, file in found.items():
        folder = path.absolute().parent
        by_category = lists[file].get(folder.name, {}) if file else {}
        own = by_category.get(folder.parent.name)
        if by_category:
            splits[path] = [own or max(by_category.values(), key=SPLITS.index)]
    if not splits:
        raise InputError(
            f"{min(lists)} names none of the objects' folders, such as {min(found).parent}. "
            "List them by their names."
        )
    notes = []
    if unlisted := found.keys() - splits:
        notes.append(
            f"Left out {len(unlisted)} that {SPLIT_FILE} does not list, such as {min(unlisted)}."
        )
    there = {path.absolute().parent.name for path in splits}
    for file, listed in lists.items():
        if absent := listed.keys() - there:
            notes.append(f"{file} lists {len(absent)} that are not there, such as {min(absent)!r}.")
    return splits, notes


def _read_splits(path: Path) -> dict[str, dict[str, str]]:
    """Return the split by folder, and then by category. What is listed both ways is held out."""
    content = read_json(path, _SPLIT_FORM, SPLIT_EXAMPLE)
    splits: dict[str, dict[str, str]] = {}
    for categories in content.values():
        for category, shares in categories.items():
            held_out = category in content.get("test", {})
            for name in (*shares.get("train", ()), *shares.get("test", ())):
                tested = str(name) in map(str, shares.get("test", ()))
                split = UNSEEN_INSTANCES if tested else TRAIN
                by_category = splits.setdefault(str(name), {})
                by_category[category] = UNSEEN_CATEGORIES if held_out else split
    return splits
