"""The training samples that a learner has derived, kept in memory."""

import numpy as np

from rl_core.contracts.data import Array, Arrays


class ReplayBuffer:
    """A ring buffer of samples, each a set of named arrays. The oldest make room for new ones."""

    def __init__(self, capacity: int) -> None:
        self.added = 0
        self._capacity = capacity
        self._columns: Arrays = {}

    def __len__(self) -> int:
        return min(self.added, self._capacity)

    def __getitem__(self, name: str) -> Array:
        """Return one array of every sample, as a view through which it can be changed."""
        return self._columns[name][: len(self)]

    def add(self, sample: Arrays) -> None:
        """Keep a sample. All must have the names, shapes and types of the first."""
        if not self._columns:
            # Untouched pages of zeros take no memory.
            self._columns = {
                name: np.zeros((self._capacity, *array.shape), array.dtype)
                for name, array in sample.items()
            }
        for name, column in self._columns.items():
            column[self.added % self._capacity] = sample[name]
        self.added += 1

    def take(self, rows: Array) -> dict[str, Array]:
        """Return a copy of some samples."""
        return {name: column[rows] for name, column in self._columns.items()}
