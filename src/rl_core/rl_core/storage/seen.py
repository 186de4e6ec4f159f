"""Remembers which transitions have been counted, in memory that does not grow with the run."""

from bisect import bisect_right
from dataclasses import dataclass, field

from rl_core.contracts.data import EpisodeKey, Stream, Transition


@dataclass
class _Unfinished:
    steps: set[int] = field(default_factory=set)
    length: int | None = None  # known once the last step has come


class SeenTransitions:
    """A set of transitions. Whole episodes merge into ranges, so only gaps take room."""

    def __init__(self) -> None:
        # For each series of episodes, the sorted bounds of its ranges: start, stop, start, ...
        self._whole: dict[tuple[str, Stream, str, int], list[int]] = {}
        self._unfinished: dict[tuple[str, EpisodeKey], _Unfinished] = {}

    def __contains__(self, transition: Transition) -> bool:
        bounds = self._whole.get(_series(transition.run, transition.episode), [])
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
            bounds = self._whole.setdefault(_series(transition.run, transition.episode), [])
            index = transition.episode.index
            bounds[:] = sorted({*bounds} ^ {index, index + 1})  # a shared bound joins two ranges

    def gaps(self) -> dict[str, str]:
        """Name by run the episodes, such as "3-7, 9", that lack transitions before its newest."""
        ends = {series: bounds[-1] for series, bounds in self._whole.items()}
        for (run, key), episode in self._unfinished.items():
            has_holes = len(episode.steps) <= max(episode.steps)
            end = key.index + 1 if has_holes else key.index
            series = _series(run, key)
            ends[series] = max(ends.get(series, 0), end)
        gaps: dict[str, list[str]] = {}
        for series, end in ends.items():
            bounds = [0, *self._whole.get(series, []), end]
            for start, stop in zip(bounds[::2], bounds[1::2], strict=True):
                if start < stop:
                    span = f"{start}-{stop - 1}" if stop - start > 1 else str(start)
                    gaps.setdefault(series[0], []).append(span)
        return {run: ", ".join(spans) for run, spans in gaps.items()}


def _series(run: str, key: EpisodeKey) -> tuple[str, Stream, str, int]:
    return run, key.stream, key.split, key.seed
