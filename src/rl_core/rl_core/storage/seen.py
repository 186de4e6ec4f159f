"""Remembers which transitions have been counted, in memory that a long run does not add to."""

from bisect import bisect_right
from dataclasses import dataclass, field

from rl_core.contracts.data import EpisodeKey, Stream, Transition


@dataclass
class _Unfinished:
    steps: set[int] = field(default_factory=set)
    length: int | None = None  # known once the last step has come


class SeenTransitions:
    """An exact set. Whole episodes merge into ranges, so only gaps and broken ones take room."""

    def __init__(self) -> None:
        # For each series of episodes, the sorted bounds of its ranges: start, stop, start, ...
        self._whole: dict[tuple[str, Stream, str, int], list[int]] = {}
        self._unfinished: dict[tuple[str, EpisodeKey], _Unfinished] = {}

    def __contains__(self, transition: Transition) -> bool:
        bounds = self._whole.get(_series(transition), [])
        if bisect_right(bounds, transition.episode.index) % 2:
            return True
        episode = self._unfinished.get((transition.run, transition.episode))
        return episode is not None and transition.step in episode.steps

    def add(self, transition: Transition) -> None:
        """Remember a transition."""
        if transition in self:
            return
        name = (transition.run, transition.episode)
        episode = self._unfinished.setdefault(name, _Unfinished())
        episode.steps.add(transition.step)
        if transition.last:
            episode.length = transition.step + 1
        if len(episode.steps) == episode.length == max(episode.steps) + 1:
            del self._unfinished[name]
            bounds = self._whole.setdefault(_series(transition), [])
            index = transition.episode.index
            bounds[:] = sorted({*bounds} ^ {index, index + 1})  # a shared bound joins two ranges


def _series(transition: Transition) -> tuple[str, Stream, str, int]:
    key = transition.episode
    return transition.run, key.stream, key.split, key.seed
