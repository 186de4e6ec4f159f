"""Keeps arrays that took long to work out in the user's cache, which may be deleted at any time."""

import hashlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from zipfile import BadZipFile

import numpy as np
from platformdirs import user_cache_path

from rl_core.contracts.data import Array
from rl_core.contracts.errors import RobotLearningError
from rl_core.storage.files import atomic_file


def cached(kind: str, sources: bytes, work_out: Callable[[], Sequence[Array]]) -> Sequence[Array]:
    """Return what `work_out` does. `sources` must hold all on which that depends."""
    name = hashlib.sha256(sources).hexdigest()
    kept = user_cache_path("ros2-robot-learning") / kind / f"{name}.npz"
    with suppress(OSError, ValueError, EOFError, BadZipFile), np.load(kept) as stored:
        return list(stored.values())
    arrays = work_out()
    with suppress(RobotLearningError), atomic_file(kept) as file:  # a read-only home costs time
        np.savez(file, *arrays)
    return arrays
