"""Scenes that are made while the episode before them is played."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Generic, Protocol, TypeVar, runtime_checkable

from rl_core.contracts.data import EpisodeKey

_Scene = TypeVar("_Scene")


@runtime_checkable
class Foreseeing(Protocol):
    """A simulated world whose scenes are slow to make."""

    def foresee(self, key: EpisodeKey) -> None:
        """Start on the scene that will probably be asked for next. It changes no result."""


class SceneMaker(Generic[_Scene]):
    """Calls `make` in a thread, where it must touch nothing that an episode uses."""

    def __init__(self, make: Callable[[EpisodeKey], _Scene]) -> None:
        self._make = make
        self._ahead: dict[EpisodeKey, Future[_Scene]] = {}  # at most one

    def begin(self, key: EpisodeKey) -> None:
        """Start making a scene."""
        thread = ThreadPoolExecutor(1)
        self._ahead = {key: thread.submit(self._make, key)}
        thread.shutdown(wait=False)

    def take(self, key: EpisodeKey) -> _Scene:
        """Return a scene, whether or not it was begun."""
        begun = self._ahead.pop(key, None)
        return begun.result() if begun else self._make(key)
