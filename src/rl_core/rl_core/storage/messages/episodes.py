"""Joins transitions that arrive one by one, from a topic or a bag, into episodes."""

from rl_core.contracts.data import Episode, EpisodeKey, Transition
from rl_core.storage.seen import SeenTransitions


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
