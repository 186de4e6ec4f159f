"""Start states that can be saved and shared, for the tasks that offer it."""

from collections.abc import Callable
from typing import Protocol, runtime_checkable

from rl_core.contracts.data import Arrays, EpisodeKey
from rl_core.contracts.protocols import SceneFiles


@runtime_checkable
class SavesStarts(Protocol):
    """A `Task` whose `make_world` takes a saved set of its starts as the scene."""

    def make_starts(self, files: SceneFiles) -> Callable[[EpisodeKey], Arrays]:
        """Return what draws the start that a key names, as finite arrays of plain numbers.

        Starts may differ in their names and shapes, but a name has one dtype.
        """
