"""Counts each transition once, in memory that does not grow with the run, and joins episodes."""

from bisect import bisect_right
from dataclasses import dataclass, field

from rl_core.contracts.data import Episode, EpisodeKey, Stream, Transition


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


class EpisodeAssembler:
    """Groups transitions by episode, once each, though they interleave, repeat or get lost."""

    def __init__(self) -> None:
        self._open: dict[tuple[str, EpisodeKey], list[Transition]] = {}
        self._seen = SeenTransitions()

    def add(self, transition: Transition) -> list[Episode]:
        """Return the episodes that this transition ends, or shows to have been interrupted."""
        if transition in self._seen:
            return []
        self._seen.add(transition)
        name = (transition.run, transition.episode)
        closed: list[Episode] = []
        if name in self._open and self._open[name][-1].step + 1 != transition.step:
            closed.append(self._open.pop(name))
        self._open.setdefault(name, []).append(transition)
        if transition.last:
            closed.append(self._open.pop(name))
        return closed

    def flush(self) -> list[Episode]:
        """Give up waiting, and return the unfinished episodes."""
        unfinished: list[Episode] = list(self._open.values())
        self._open.clear()
        return unfinished
