"""Tells when the page that enabled a robot has gone, or the console that served it."""

import math
from typing import Any

from rl_nodes.common.node import Node
from rl_nodes.common.timeouts import DeadlineClock
from rl_nodes.messages import topics


class Presence:
    """Listens to `operator/presence`. Only the beats of the present enable count."""

    def __init__(self, node: Node, clock: DeadlineClock) -> None:
        self._clock = clock
        self.forget()
        node.subscribe(topics.PRESENCE, self._on_beat)

    def expect(self, prompt_id: str, seconds: float) -> None:
        """From now on, a beat that names this prompt must come at least that often."""
        self._id = prompt_id
        self._seconds = seconds
        self._heard = self._clock.now

    def forget(self) -> None:
        """Expect no more beats."""
        self.expect("", math.inf)

    def _on_beat(self, beat: Any) -> None:
        if beat.data == self._id:
            self._heard = self._clock.now

    def loss(self) -> str | None:
        """Return the cause of a stop, if the beats have ceased."""
        if self._clock.now - self._heard <= self._seconds:
            return None
        return (
            f"The page that enabled the robot has been gone for {self._seconds:g} s. Start the run "
            "again and keep the page open. Over a slow link, raise safety.operator_seconds."
        )
