"""Keeps camera messages until it is known which of them a decision used."""

from collections import defaultdict, deque
from collections.abc import Hashable
from typing import Generic, TypeVar

_Message = TypeVar("_Message")

_RECENT = 32  # messages of each topic: a second of a usual camera
_AFTER_COMMAND = 8


class FrameCache(Generic[_Message]):
    """Keeps each topic's newest messages, and its first ones after the last command.

    Perception takes the first frames that follow a command, but may name them much later.
    """

    def __init__(self) -> None:
        self._recent: dict[Hashable, deque[tuple[int, _Message]]] = defaultdict(
            lambda: deque(maxlen=_RECENT)
        )
        self._after_command: dict[Hashable, list[tuple[int, _Message]]] = defaultdict(list)
        self._command_stamp: int | None = None

    def command_ended(self, stamp: int) -> None:
        """Hold on to the first messages from `stamp` on, in nanoseconds."""
        self._command_stamp = stamp
        for topic, recent in self._recent.items():
            later = [entry for entry in recent if entry[0] >= stamp]
            self._after_command[topic] = later[:_AFTER_COMMAND]

    def put(self, topic: Hashable, stamp: int, message: _Message) -> None:
        """Keep a message for a while."""
        self._recent[topic].append((stamp, message))
        follows = self._command_stamp is not None and stamp >= self._command_stamp
        if follows and len(self._after_command[topic]) < _AFTER_COMMAND:
            self._after_command[topic].append((stamp, message))

    def find(self, topic: Hashable, stamp: int, within: float = 0) -> _Message | None:
        """Return the message whose stamp is nearest, if it is at most `within` nanoseconds off."""
        kept = [*self._after_command.get(topic, ()), *self._recent.get(topic, ())]
        nearest = min(reversed(kept), key=lambda entry: abs(entry[0] - stamp), default=None)
        return nearest[1] if nearest and abs(nearest[0] - stamp) <= within else None
