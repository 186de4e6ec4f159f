"""Replay as immutable HDF5 shards, one episode each. docs/formats.md describes the layout."""

import io
import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from rl_core.contracts.data import (
    Action,
    Array,
    Arrays,
    Chooser,
    Decision,
    Episode,
    EpisodeKey,
    Stream,
    Transition,
)
from rl_core.contracts.errors import InputError, RobotLearningError
from rl_core.contracts.specs import SpecError, TaskSpec
from rl_core.storage.files import Format, check_task, damaged, learning_folder, write_atomically

FORMAT = Format("replay", version=1)
REPLAY_FOLDER = "replay"
_CHUNK_BYTES = 1 << 20

_Places = dict[str, tuple[int, int]]  # array name -> (stack, row)


class _Stacks:
    """Gathers arrays of one role, name, type and shape, since each HDF5 dataset costs time."""

    def __init__(self) -> None:
        self.rows: dict[int, list[Array]] = defaultdict(list)
        self._numbers: dict[tuple[object, ...], int] = {}

    def put(self, role: str, arrays: Arrays) -> _Places:
        places = {}
        for name, array in arrays.items():
            kind = (role, name, array.dtype, array.shape)
            number = self._numbers.setdefault(kind, len(self._numbers))
            rows = self.rows[number]
            # One step's next observation is the next step's observation: store it once.
            if not rows or (rows[-1] is not array and rows[-1].tobytes() != array.tobytes()):
                rows.append(array)
            places[name] = (number, len(rows) - 1)
        return places

    def put_action(self, action: Action) -> dict[str, Any]:
        parameters = self.put("action", action.parameters)
        return {"primitive": action.primitive, "frame": action.frame, "parameters": parameters}

    def put_transition(self, transition: Transition) -> dict[str, Any]:
        key = transition.episode
        decision = transition.decision
        return {
            "run": transition.run,
            "stream": key.stream.value,
            "split": key.split,
            "seed": int(key.seed),
            "index": int(key.index),
            "step": int(transition.step),
            "stage": transition.stage,
            "observation": self.put("observation", transition.observation),
            "next_observation": self.put("observation", transition.next_observation),
            "truth": self.put("truth", transition.truth),
            "next_truth": self.put("truth", transition.next_truth),
            "action": self.put_action(decision.action),
            "executed": self.put_action(transition.executed),
            "chooser": decision.chooser.value,
            "weights_version": int(decision.weights_version),
            "state": self.put("state", decision.state),
            "extras": self.put("extras", decision.extras),
            "terminated": bool(transition.terminated),
            "truncated": bool(transition.truncated),
        }


def _write_dataset(file: h5py.File, name: str, array: Array) -> None:
    if array.size == 0:
        file.create_dataset(name, data=array)
        return
    rows = min(len(array), max(1, _CHUNK_BYTES // array[0].nbytes))
    file.create_dataset(
        name,
        data=array,
        chunks=(rows, *array.shape[1:]),
        compression="lzf",
        fletcher32=True,
    )


def write_shard(path: Path, task: str, spec: TaskSpec, episode: Episode) -> None:
    """Save an episode atomically; raise `SpecError` instead if it does not fit or is not finite."""
    store_shard(path, encode_shard(task, spec, episode))


def store_shard(path: Path, content: bytes) -> None:
    """Save what `encode_shard` has made, perhaps on another machine."""
    if path.exists():
        raise RobotLearningError(f"{path} exists already, and replay is never overwritten.")
    write_atomically(path, content)


def encode_shard(task: str, spec: TaskSpec, episode: Episode) -> bytes:
    """Return an episode as the content of its file."""
    stacks = _Stacks()
    for transition in episode:
        spec.check_transition(transition)
    index = json.dumps([stacks.put_transition(transition) for transition in episode])
    content = io.BytesIO()
    # From 1.10 on HDF5 checksums its own structures, but not strings of variable length.
    with h5py.File(content, "w", libver=("v110", "v110")) as file:
        header = FORMAT.header | {"task": task}
        file.attrs["header"] = np.bytes_(json.dumps(header))
        _write_dataset(file, "transitions", np.frombuffer(index.encode(), np.uint8))
        for number, rows in stacks.rows.items():
            _write_dataset(file, f"stacks/{number}", np.stack(rows))
    return content.getvalue()


def _entries(file: h5py.File) -> list[dict[str, Any]]:
    return list(json.loads(file["transitions"][()].tobytes()))


def _read_transitions(file: h5py.File, only: slice | None = None) -> list[Transition]:
    """Read all transitions at once, or `only` some, without the chunks of the others."""

    @cache
    def stack(number: int) -> Any:
        dataset = file[f"stacks/{number}"]
        return dataset if only else dataset[()]

    @cache
    def row(number: int, index: int) -> Array:
        return np.array(stack(number)[index])  # a view would keep its whole stack in memory

    def arrays(places: _Places) -> Arrays:
        return {name: row(*place) for name, place in places.items()}

    def action(entry: dict[str, Any]) -> Action:
        return Action(entry["primitive"], arrays(entry["parameters"]), entry["frame"])

    return [
        Transition(
            run=entry["run"],
            episode=EpisodeKey(
                Stream(entry["stream"]), entry["split"], entry["seed"], entry["index"]
            ),
            step=entry["step"],
            stage=entry["stage"],
            observation=arrays(entry["observation"]),
            truth=arrays(entry["truth"]),
            decision=Decision(
                action(entry["action"]),
                Chooser(entry["chooser"]),
                entry["weights_version"],
                arrays(entry["state"]),
                arrays(entry["extras"]),
            ),
            executed=action(entry["executed"]),
            next_observation=arrays(entry["next_observation"]),
            next_truth=arrays(entry["next_truth"]),
            terminated=entry["terminated"],
            truncated=entry["truncated"],
        )
        for entry in _entries(file)[only or slice(None)]
    ]


@contextmanager
def _opened(path: Path, task: str | None) -> Iterator[h5py.File]:
    try:
        with h5py.File(path, "r", locking=False) as file:
            header = json.loads(file.attrs.get("header", "null"))
            FORMAT.check(path, header)
            check_task(path, header["task"], task)
            yield file
    except (OSError, RuntimeError, ValueError, LookupError, TypeError) as error:
        raise damaged(path, FORMAT, error) from error


def read_first(path: Path) -> Transition | None:
    """Load only a shard's first transition, if it has any."""
    with _opened(path, task=None) as file:
        return next(iter(_read_transitions(file, slice(1))), None)


def count_steps(path: Path, task: str) -> int:
    """Return how many transitions a shard has, without loading their arrays."""
    with _opened(path, task) as file:
        return len(_entries(file))


def read_step(path: Path, task: str, spec: TaskSpec, place: int) -> Transition:
    """Load the one transition at a place in a shard, counted from 0."""
    return read_shard(path, task, spec, slice(place, place + 1))[0]


def read_shard(
    path: Path, task: str, spec: TaskSpec, only: slice | None = None
) -> list[Transition]:
    """Load an episode; raise `InputError` if it is damaged, foreign, too new or does not fit."""
    with _opened(path, task) as file:
        episode = _read_transitions(file, only)
    try:
        for transition in episode:
            spec.check_transition(transition)
    except SpecError as error:
        raise InputError(f"{path} does not fit. {error} Use the config of its run.") from error
    return episode


def shard_path(run: Path, number: int) -> Path:
    """Return where a run keeps its episode `number`, counted from 0."""
    return run / REPLAY_FOLDER / f"{number:08d}.h5"


def link_shard(source: Path, target: Path) -> None:
    """Give another run the same shard: as a link, since shards never change, or else a copy."""
    target.parent.mkdir(exist_ok=True)
    try:
        target.hardlink_to(source)
    except OSError:
        write_atomically(target, source.read_bytes())


def list_shards(run: Path) -> list[Path]:
    """Return a run folder's shards in order."""
    return sorted((learning_folder(run) / REPLAY_FOLDER).glob("[0-9]*.h5"))


def read_replay(run: Path, task: str, spec: TaskSpec) -> Iterator[Episode]:
    """Yield a run folder's episodes in order, holding one in memory at a time."""
    for path in list_shards(run):
        if episode := read_shard(path, task, spec):
            yield episode
