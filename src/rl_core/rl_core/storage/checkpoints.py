"""Weights and checkpoints as safetensors files. docs/formats.md describes the layout."""

import hashlib
import json
import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, NonNegativeInt
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from rl_core.contracts.data import Array, Arrays, Weights
from rl_core.contracts.errors import InputError
from rl_core.contracts.specs import SpecError, check_finite
from rl_core.storage.files import Format, check_task, damaged, learning_folder, write_atomically

FORMAT = Format("checkpoint", version=1)
CHECKPOINT_FOLDER = "checkpoints"
_HEADER_KEY = "ros2_robot_learning"


@dataclass(frozen=True)
class Checkpoint:
    """Weights with their task and config and, unless exported, what a resume needs."""

    task: str
    config: dict[str, Any]
    weights: Weights
    card: dict[str, Any] = field(default_factory=dict)  # how they came about; JSON values
    learner_state: Arrays = field(default_factory=dict)
    previous_weights: Weights | None = None  # before the last update; collection lags behind


class _Header(BaseModel):
    task: str
    config: dict[str, Any]
    card: dict[str, Any]
    weights_version: NonNegativeInt
    previous_version: NonNegativeInt | None
    halved: list[str]  # float32 tensors that are stored as float16
    crc32: dict[str, int]


def _fits_float16(array: Array) -> bool:
    # Single numbers are rates and scales: halving them saves nothing.
    if array.dtype != np.float32 or array.size <= 1:
        return False
    return bool(np.abs(array).max() <= np.finfo(np.float16).max)


def weights_digest(weights: Weights) -> str:
    """Return a short name for these weights that survives their export as float16."""
    digest = hashlib.sha256()
    for name, array in sorted(weights.tensors.items()):
        exported = array.astype(np.float16) if _fits_float16(array) else array
        digest.update(name.encode() + exported.tobytes())
    return digest.hexdigest()[:16]


def write_checkpoint(path: Path, checkpoint: Checkpoint, *, float16: bool = False) -> None:
    """Save atomically; raise `SpecError` instead if anything is NaN or infinite."""
    previous = checkpoint.previous_weights
    groups = {
        "weights": checkpoint.weights.tensors,
        "learner": checkpoint.learner_state,
        "previous": previous.tensors if previous else {},
    }
    tensors = {
        f"{group}/{name}": np.asarray(array, order="C")
        for group, arrays in groups.items()
        for name, array in arrays.items()
    }
    check_finite("The checkpoint", tensors)
    halved = [name for name, array in tensors.items() if float16 and _fits_float16(array)]
    tensors.update({name: tensors[name].astype(np.float16) for name in halved})
    header = _Header(
        task=checkpoint.task,
        config=checkpoint.config,
        card=checkpoint.card,
        weights_version=checkpoint.weights.version,
        previous_version=previous.version if previous else None,
        halved=halved,
        crc32={name: zlib.crc32(array.tobytes()) for name, array in tensors.items()},
    )
    text = json.dumps(FORMAT.header | header.model_dump())
    write_atomically(path, save(tensors, {_HEADER_KEY: text}))


def read_checkpoint(path: Path, task: str | None = None) -> Checkpoint:
    """Load a file; raise `InputError` if it is damaged, foreign, too new or not for `task`."""
    groups: dict[str, dict[str, Array]] = {"weights": {}, "learner": {}, "previous": {}}
    try:
        with safe_open(path, framework="numpy") as file:
            fields = json.loads((file.metadata() or {}).get(_HEADER_KEY, "null"))
            FORMAT.check(path, fields)
            header = _Header.model_validate(fields)
            check_task(path, header.task, task)
            for key, checksum in header.crc32.items():
                array = file.get_tensor(key)
                if zlib.crc32(array.tobytes()) != checksum:
                    raise ValueError(f"the checksum of {key!r} is wrong")
                check_finite("a tensor", {key: array})
                group, _, name = key.partition("/")
                groups[group][name] = array.astype(np.float32) if key in header.halved else array
    except (SafetensorError, SpecError, OSError, ValueError, KeyError, TypeError) as error:
        raise damaged(path, FORMAT, error) from error
    previous = None
    if header.previous_version is not None:
        previous = Weights(header.previous_version, groups["previous"])
    return Checkpoint(
        task=header.task,
        config=header.config,
        weights=Weights(header.weights_version, groups["weights"]),
        card=header.card,
        learner_state=groups["learner"],
        previous_weights=previous,
    )


def checkpoint_path(run: Path, iteration: int) -> Path:
    """Return where a run keeps the checkpoint made after `iteration` updates."""
    return run / CHECKPOINT_FOLDER / f"{iteration:06d}.safetensors"


def list_checkpoints(run: Path) -> list[Path]:
    """Return a run folder's numbered checkpoints, oldest first."""
    paths = (run / CHECKPOINT_FOLDER).glob("*.safetensors")
    return sorted((p for p in paths if p.stem.isdecimal()), key=lambda path: int(path.stem))


def find_checkpoint(path: Path) -> Path:
    """Return `path` if it is a file, or the newest checkpoint of the run folder that it is."""
    if path.is_file():
        return path
    if found := list_checkpoints(learning_folder(path)):
        return found[-1]
    cause = "holds no checkpoint" if path.is_dir() else "does not exist"
    raise InputError(f"{path} {cause}. Give a .safetensors file or the folder of a training run.")
