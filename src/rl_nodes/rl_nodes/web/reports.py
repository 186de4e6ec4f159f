"""What the nodes say on /diagnostics, as a page shows it: health, faults, scores and learning."""

import math
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus

from rl_nodes.common.scoreboard import MEAN, SO_FAR

LEADERS = ("episode_runner", "bag_player")
SILENT_SECONDS = 4.0  # eight heartbeats

_MOST_POINTS = 200  # of a curve; then one goes where they are densest
_WARNING_SECONDS = 60.0  # after which a warning stands only beside its node
_LONGEST_TEXT = 2000


def _plain(cause: str) -> str:
    """Drop the name of the service that a bridge's cause has come through."""
    return re.sub(r"^`\w+` failed: ", "", cause)


@dataclass(frozen=True)
class Report:
    """A node's newest diagnostics."""

    level: bytes
    message: str
    values: Mapping[str, str]
    heard: float  # monotonic seconds

    @classmethod
    def read(cls, status: Any) -> "Report":
        """Read a DiagnosticStatus that has just come."""
        values = {each.key: each.value for each in status.values}
        return cls(status.level, status.message[-_LONGEST_TEXT:], values, time.monotonic())

    @property
    def is_alive(self) -> bool:
        """Whether its node was heard lately, and had not failed."""
        has_failed = self.level == DiagnosticStatus.ERROR
        return time.monotonic() - self.heard < SILENT_SECONDS and not has_failed

    @property
    def warning(self) -> str:
        """The last fault that its node has survived."""
        return self.values.get("last_warning", "")[-_LONGEST_TEXT:]

    def numbers(self, prefix: str = "") -> dict[str, float]:
        """Return the finite values whose keys have a prefix, without it."""
        found = {}
        for key, text in self.values.items():
            with suppress(ValueError):
                if key.startswith(prefix) and math.isfinite(float(text)):
                    found[key.removeprefix(prefix)] = float(text)
        return found


class RunReports:
    """The reports of one run's nodes, and the history that a page needs after a reload."""

    def __init__(self) -> None:
        self.nodes: dict[str, Report] = {}
        self._warned: dict[str, float] = {}  # by node: when its last warning was first heard
        self._curves: dict[str, list[tuple[float, float]]] = {}  # over the transitions learned from

    @property
    def leader(self) -> Report | None:
        """The report of the node that plays the episodes."""
        return next((self.nodes[name] for name in LEADERS if name in self.nodes), None)

    def add(self, node: str, report: Report) -> None:
        """Take a node's newest report."""
        if node not in self.nodes or report.warning != self.nodes[node].warning:
            self._warned[node] = report.heard
        self.nodes[node] = report
        if node == "learner" and (figures := report.numbers()).get("samples"):
            for name, value in figures.items():
                curve = self._curves.setdefault(name, [])
                if curve and curve[-1][0] == figures["samples"]:
                    curve.pop()
                curve.append((figures["samples"], value))
                if len(curve) > _MOST_POINTS:
                    spans = [
                        after[0] - before[0]
                        for before, after in zip(curve, curve[2:], strict=False)
                    ]
                    del curve[1 + spans.index(min(spans))]

    def health(self, is_over: bool) -> list[dict[str, str]]:
        """Return each node's name, `level` and what it is doing."""
        rows = []
        for name, report in sorted(self.nodes.items()):
            level = "warning" if report.warning else "ok"
            text = report.message
            if report.level == DiagnosticStatus.ERROR:
                level, text = "fault", "failed"
            elif is_over:
                level, text = "off", "ended"
            elif not report.is_alive:
                level, text = "fault", "silent"
            rows.append({"name": name, "level": level, "text": text, "warning": report.warning})
        return rows

    def faults(self, is_over: bool) -> list[dict[str, str]]:
        """Return what is wrong, the worst first. The nodes' own words hold the remedies."""
        faults = []
        for name, report in sorted(self.nodes.items()):
            if report.level == DiagnosticStatus.ERROR:
                faults.append({"node": name, "level": "fault", "text": _plain(report.message)})
            elif not (report.is_alive or is_over):
                text = "It has fallen silent. Look at the terminal that started it for the cause."
                faults.append({"node": name, "level": "fault", "text": text})
        for name, report in sorted(self.nodes.items()):
            cause = report.warning.removeprefix("Halted and disarmed. ")
            is_news = report.heard - self._warned[name] < _WARNING_SECONDS
            if cause and is_news and not any(cause in each["text"] for each in faults):
                faults.append({"node": name, "level": "warning", "text": report.warning})
        return faults

    def score(self, headline: str) -> dict[str, Any] | None:
        """Return the counts and the metrics of the episodes."""
        if (leader := self.leader) is None:
            return None
        figures = leader.numbers()
        so_far = leader.numbers(SO_FAR)
        means = leader.numbers(MEAN)
        names = sorted(so_far | means, key=lambda name: name != headline)
        return {
            **{key: figures.get(key) for key in ("episodes", "finished", "steps", "decisions")},
            "metrics": [(name, so_far.get(name), means.get(name)) for name in names],
            "lines": leader.values.get("progress", "").splitlines(),
        }

    def learning(self, headline: str) -> dict[str, Any] | None:
        """Return the learner's curves: the score of its episodes, and its losses."""
        if (learner := self.nodes.get("learner")) is None:
            return None
        names = [name for name in self._curves if name == headline or name.endswith("loss")]
        return {
            "weights": learner.numbers().get("weights"),
            "curves": [(name, list(self._curves[name])) for name in names],
        }
