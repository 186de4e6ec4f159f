"""Tells in /diagnostics how a run is going, so that whoever joins late knows it too."""

from collections import Counter, deque
from collections.abc import Mapping
from contextlib import suppress

from rl_core.contracts.data import Episode
from rl_core.contracts.protocols import Task
from rl_nodes.common.node import Node
from rl_nodes.common.ration import Ration

SO_FAR = "so_far."  # before the name of a metric of the running episode
MEAN = "mean."  # and before one of all that have ended

_SCORING_SHARE = 0.005  # of the time, at most
_KEPT_LINES = 3


class Scoreboard:
    """Keeps a leader's `episodes`, `finished`, `steps`, `progress` and metrics up to date."""

    def __init__(self, node: Node, task: Task, episodes: int) -> None:
        self._node = node
        self._task = task
        self._ration = Ration(_SCORING_SHARE)
        self._sums: dict[str, float] = {}
        self._counts = Counter[str]()
        self._finished = 0
        self._lines = deque[str](maxlen=_KEPT_LINES)
        node.diagnostics |= {"episodes": episodes, "finished": 0, "steps": 0}

    def show_step(self, episode: Episode, line: str | None) -> None:
        """Note a running episode's newest transition, and the task's line about it."""
        self._node.diagnostics["steps"] = len(episode)
        if len(episode) == 1:
            self._lines.clear()
        if line:
            self._lines.append(line)
        self._node.diagnostics["progress"] = "\n".join(self._lines)
        if self._ration.is_due:
            # A task promises to score only whole episodes, so it may raise anything for this one.
            with self._ration, suppress(Exception):
                metrics = self._task.metrics(episode).items()
                self._node.diagnostics |= {SO_FAR + k: v for k, v in metrics if v is not None}

    def show_end(self, metrics: Mapping[str, float]) -> None:
        """Count an episode that has ended."""
        self._finished += 1
        self._counts.update(metrics.keys())
        for name, value in metrics.items():
            self._sums[name] = self._sums.get(name, 0.0) + value
        kept = {k: v for k, v in self._node.diagnostics.items() if not k.startswith(SO_FAR)}
        means = {MEAN + name: total / self._counts[name] for name, total in self._sums.items()}
        self._node.diagnostics = kept | means | {"finished": self._finished, "steps": 0}
