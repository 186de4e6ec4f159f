"""Replay shards as a PyTorch dataset."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.utils.data import Dataset

from rl_core.contracts.data import Arrays, Transition
from rl_core.contracts.specs import TaskSpec
from rl_core.storage.replay import count_steps, read_step


class TransitionDataset(Dataset[dict[str, Any]]):
    """A run's transitions, in the order in which they were collected.

    Every item has the same keys, shapes and types, so a `DataLoader` batches them as they are.
    Lengths are in metres, and points are in the world frame.

    | Key | Value |
    |---|---|
    | `observation`, `next_observation` | A tensor for each array of the task's observation |
    | `primitive` | The place in `primitives` of what was executed |
    | `parameters` | Tensors by primitive and by name. Those of other primitives are zeros |
    | `truth`, `next_truth` | What rewards are made from, such as a cloth's `coverage` |
    | `episode`, `step` | The episode's number in the run, and the step's in the episode |
    | `terminated`, `truncated` | As in Gymnasium |

    Attributes:
        primitives: The names of the task's primitives.
    """

    def __init__(self, shards: Sequence[Path], task: str, spec: TaskSpec) -> None:
        self.primitives = tuple(spec.primitives)
        self._shards = shards
        self._task = task
        self._spec = spec
        self._starts = np.cumsum([0, *(count_steps(path, task) for path in shards)])

    def __len__(self) -> int:
        return int(self._starts[-1])

    def __getitem__(self, index: int) -> dict[str, Any]:
        episode, step = self._read(index)
        spec = self._spec
        parameters = {
            primitive: {name: np.zeros(each.shape, each.dtype) for name, each in specs.items()}
            for primitive, specs in spec.primitives.items()
        }
        parameters[step.executed.primitive] = dict(step.executed.parameters)
        return {
            "observation": _tensors(step.observation),
            "next_observation": _tensors(step.next_observation),
            "primitive": self.primitives.index(step.executed.primitive),
            "parameters": {name: _tensors(arrays) for name, arrays in parameters.items()},
            "truth": _tensors({name: step.truth[name] for name in spec.learning_truth}),
            "next_truth": _tensors({name: step.next_truth[name] for name in spec.learning_truth}),
            "episode": episode,
            "step": step.step,
            "terminated": step.terminated,
            "truncated": step.truncated,
        }

    def transition(self, index: int) -> Transition:
        """Return all that is stored of an item, as NumPy arrays."""
        return self._read(index)[1]

    def _read(self, index: int) -> tuple[int, Transition]:
        index = range(len(self))[index]
        episode = int(np.searchsorted(self._starts, index, side="right")) - 1
        place = index - int(self._starts[episode])
        return episode, read_step(self._shards[episode], self._task, self._spec, place)


def _tensors(arrays: Arrays) -> dict[str, torch.Tensor]:
    # PyTorch has hardly any operation for unsigned types beyond uint8.
    return {
        name: torch.tensor(array.astype(np.int32) if array.dtype == np.uint16 else array)
        for name, array in arrays.items()
    }
