"""A set of start states as one HDF5 file. docs/start-states.md describes the layout."""

import io
import json
import math
import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import h5py
import numpy as np
from pydantic import BaseModel, Field, NonNegativeInt, TypeAdapter, ValidationError

from rl_core.contracts.data import Array, Arrays, EpisodeKey, Stream
from rl_core.contracts.errors import InputError
from rl_core.contracts.specs import SpecError, check_finite
from rl_core.storage.files import Format, check_task, damaged, write_atomically

FORMAT = Format("starts", version=1)
SUFFIXES = (".h5", ".hdf5")
MAX_STARTS = 2000
MAX_BYTES = 1 << 29  # of arrays, unpacked: every worker holds the whole set

_MAX_INDEX_BYTES = 1 << 22
_CHUNK_NUMBERS = 1 << 16
_Shapes = dict[str, tuple[NonNegativeInt, ...]]
_INDEX: TypeAdapter[list[_Shapes]] = TypeAdapter(
    Annotated[list[_Shapes], Field(min_length=1, max_length=MAX_STARTS)]
)
_PLAYED_BY = {
    Stream.TRAIN: "training",
    Stream.VALIDATION: "`rl eval --validation`",
    Stream.TEST: "`rl eval` without --validation, or a launch that does not learn",
}


class Origin(BaseModel):
    """The task, stream, split and seed that a set was drawn from. Start N is that of episode N."""

    task: str
    stream: Stream
    split: str
    seed: int = Field(ge=0, lt=2**32)
    scene: str | None = None  # the name of the user's file that replaced the split's scenes
    commit: str | None = None

    def key(self, index: int) -> EpisodeKey:
        """Return the key that drew a start."""
        return EpisodeKey(self.stream, self.split, self.seed, index)


@dataclass(frozen=True)
class StartSet:
    """The start states of a series of episodes, as read from a file."""

    path: Path
    origin: Origin
    starts: Sequence[Arrays]

    def check_run(self, stream: Stream, episodes: int) -> None:
        """Raise `InputError` unless the set can give that many episodes of `stream`."""
        held = self.origin.stream
        if stream != held:
            raise InputError(
                f"{self.path} holds {held.value} starts, which are kept out of {stream.value} "
                f"episodes. Leave the scene out, or play it with {_PLAYED_BY[held]}."
            )
        count = len(self.starts)
        if episodes > count:
            raise InputError(
                f"{self.path} has no more starts than {count}, and a repeat would make scores look "
                f"surer than they are. Set the episodes to {count}, or save a larger set."
            )


def is_start_set(path: Path) -> bool:
    """Return whether a scene file is named as a set of starts."""
    return path.suffix.lower() in SUFFIXES


def write_start_set(path: Path, origin: Origin, starts: Iterable[Arrays]) -> None:
    """Save atomically to a new file. A bad `path` is refused before any start is drawn."""
    _check_new(path)
    index = []
    pieces = defaultdict(list)
    size = 0
    for number, start in enumerate(starts):
        check_finite(f"Start {number}", start)
        size += sum(array.nbytes for array in start.values())
        if size > MAX_BYTES or number == MAX_STARTS:
            raise InputError(
                f"A set holds up to {MAX_STARTS} starts and {MAX_BYTES >> 20} MiB, which is "
                f"{number} of these. Save fewer episodes, or several sets with different seeds."
            )
        index.append({name: array.shape for name, array in start.items()})
        for name, array in start.items():
            pieces[name].append(array.ravel())
    content = io.BytesIO()
    # From 1.10 on HDF5 checksums its own structures, but not strings of variable length.
    with h5py.File(content, "w", libver=("v110", "v110")) as file:
        header = FORMAT.header | origin.model_dump(mode="json")
        file.attrs["header"] = np.bytes_(json.dumps(header))
        _write_numbers(file, "index", np.frombuffer(json.dumps(index).encode(), np.uint8))
        for name, arrays in pieces.items():
            _write_numbers(file, f"array.{name}", np.concatenate(arrays, casting="no"))
    _check_new(path)  # again, since drawing takes minutes
    write_atomically(path, content.getvalue())


def _check_new(path: Path) -> None:
    if not is_start_set(path):
        raise InputError(f"{path} would not be taken for a set of starts. End its name in .h5.")
    if os.path.lexists(path):
        raise InputError(f"{path} exists already, and is never overwritten. Choose another name.")
    folder = next(parent for parent in path.absolute().parents if os.path.lexists(parent))
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise InputError(f"{folder} is not a folder that you can write to. Choose another.")


def _write_numbers(file: h5py.File, name: str, numbers: Array) -> None:
    if not len(numbers):
        file.create_dataset(name, data=numbers)
        return
    # Unlike LZF, these filters are in every HDF5 reader.
    filters = {"compression": "gzip", "shuffle": True, "fletcher32": True}
    file.create_dataset(name, data=numbers, chunks=(min(len(numbers), _CHUNK_NUMBERS),), **filters)


def read_start_set(path: Path, task: str | None = None) -> StartSet:
    """Load a set; raise `InputError` if it is damaged, foreign, too new, too large or not finite.

    What the numbers mean is for the task to check.
    """
    try:
        with h5py.File(path, "r", locking=False) as file:
            header = json.loads(file.attrs.get("header", "null"))
            FORMAT.check(path, header)
            origin = Origin.model_validate(header)
            check_task(path, origin.task, task)
            return StartSet(path, origin, _read_starts(path, file))
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "index"
        raise damaged(path, FORMAT, f"{place}: {first['msg']}") from error
    except (OSError, RuntimeError, ValueError, LookupError, TypeError, SpecError) as error:
        raise damaged(path, FORMAT, error) from error


def _read_starts(path: Path, file: h5py.File) -> list[Arrays]:
    index = _dataset(file, "index")
    _check_size(path, [index], _MAX_INDEX_BYTES)
    shapes = _INDEX.validate_json(index[()].tobytes())
    names = sorted({name for start in shapes for name in start})
    datasets = {name: _dataset(file, f"array.{name}") for name in names}
    _check_size(path, datasets.values(), MAX_BYTES)
    numbers = {
        name: dataset[()].astype(dataset.dtype.newbyteorder("="), copy=False)
        for name, dataset in datasets.items()
    }
    used: Counter[str] = Counter()
    starts: list[Arrays] = []
    for number, start in enumerate(shapes):
        arrays = {}
        for name, shape in start.items():
            first = used[name]
            used[name] += math.prod(shape)
            arrays[name] = numbers[name][first : used[name]].reshape(shape)
        check_finite(f"start {number}", arrays)
        starts.append(arrays)
    if any(used[name] != len(numbers[name]) for name in names):
        raise ValueError("its arrays are longer than its index says")
    return starts


def _dataset(file: h5py.File, name: str) -> Any:
    """Return a flat dataset of numbers. HDF5 could as well point at any other file on the disk."""
    is_own = "/" not in name and isinstance(file.get(name, getlink=True), h5py.HardLink)
    found = file[name] if is_own else None
    if not isinstance(found, h5py.Dataset) or found.external or found.is_virtual:
        raise ValueError(f"it lacks the dataset {name!r}")
    if found.ndim != 1 or found.dtype.kind not in "biuf":
        raise ValueError(f"{name!r} is not a flat array of numbers")
    return found


def _check_size(path: Path, datasets: Iterable[Any], limit: int) -> None:
    """Go by what the datasets declare: a small file can unpack to any size."""
    size = sum(max(each.shape + (each.chunks or ())) * each.dtype.itemsize for each in datasets)
    if size > limit:
        raise InputError(
            f"{path} unpacks to at least {size >> 20:,} MiB, more than a set of starts may. "
            "Save a smaller set."
        )
