"""Serves the page on which a person watches and operates a graph: `rl console`."""

import asyncio
import math
import time
from concurrent import futures
from contextlib import suppress
from typing import Any

from rl_core.config.safety import Safety
from rl_core.contracts.errors import RobotLearningError
from rl_nodes.common.exit_causes import noted_causes
from rl_nodes.common.node import Node, Stopped
from rl_nodes.messages import topics
from rl_nodes.web.gate import Gate
from rl_nodes.web.pages import Command, Pages
from rl_nodes.web.port import listen
from rl_nodes.web.reports import LEADERS, Report
from rl_nodes.web.stage import furnish
from rl_nodes.web.viser_host import ViserHost
from rl_nodes.web.visit import Visit

_TICK_SECONDS = 0.08
_LAST_REPORTS_SECONDS = 0.5
_FAREWELL_SECONDS = 1.5  # at most, for the pages to get the last state
_ROBOTS = "/cell"
_INNER_NAMESPACES = (_ROBOTS, "", "/replay")  # in which a graph may be
_NO_RUN: dict[str, Any] = dict.fromkeys(
    ("prompt", "action", "camera", "map", "score", "learning")
) | {
    "panels": [],
    "health": [],
    "faults": [],
}


class Console(Node):
    """Joins a graph in its namespace. Started alone, it then waits for the next one."""

    seconds_to_stop = 3.0
    _visit: Visit | None = None

    def run(self) -> None:
        """Serve until stopped. A robot that one of its pages has enabled is stopped with it."""
        listener = listen(self.parameter("console_host"), self.parameter("console_port"))
        self._is_launched = self._paced = self.parameter("launched")
        own = self.ros.get_namespace().rstrip("/")
        inner = [""] if self._is_launched else _INNER_NAMESPACES
        self._namespaces = [own + each for each in inner]
        self._host = ViserHost()
        furnish(self._host.server)
        self._gate = Gate(listener, self._host)
        self._pages = Pages(self)
        self._post()
        self._gate.open(self._pages.serve)
        self.say(f"Console: {self._gate.address}")
        if not self._gate.is_private:
            self.say("Other machines can reach it, and nothing is encrypted. Prefer an SSH tunnel.")
        self._diagnostics = self.subscribe(topics.DIAGNOSTICS, self._on_diagnostics)
        self.status = "ready"
        with suppress(Stopped):
            while True:
                self.check_stopping()
                self._tick()
        self._take_leave()

    def _tick(self) -> None:
        due = time.monotonic() + _TICK_SECONDS
        if self._visit:
            self._visit.update(watched=bool(self._pages.count), paced=self._paced)
        # After the drawing, or a slow one would make the nodes seem silent. They are read directly,
        # since an executor takes a millisecond for each.
        for _ in range(topics.DIAGNOSTICS.qos.depth):
            taken = self._diagnostics.handle.take_message(topics.DIAGNOSTICS.message_type, False)
            if taken is None:
                break
            self._on_diagnostics(taken[0])
        self._post()
        self.diagnostics["pages"] = self._pages.count
        time.sleep(max(due - time.monotonic(), 0.01))

    def _on_diagnostics(self, message: Any) -> None:
        for status in message.status:
            namespace, _, name = status.name.rpartition("/")
            if namespace not in self._namespaces or name in ("console", "operator_console"):
                continue
            report = Report.read(status)
            if name in LEADERS and report.is_alive and self._is_new_run(namespace, report):
                self._leave()
                self._visit = Visit(namespace or "/", self._host.server, self.stopping)
            if self._visit and self._visit.namespace == (namespace or "/"):
                self._visit.reports.add(name, report)

    def _is_new_run(self, namespace: str, report: Report) -> bool:
        """A leader that was only silent for a while is still the same process."""
        if (visit := self._visit) is None:
            return True
        if visit.namespace != (namespace or "/"):
            return visit.is_over or namespace.endswith(_ROBOTS)  # a robot comes first
        leader = visit.reports.leader
        return bool(leader and leader.values.get("pid") != report.values.get("pid"))

    def _leave(self) -> None:
        visit = self._visit
        self._visit = None
        if visit:
            visit.close()

    def _post(self, **last_words: Any) -> None:
        waiting = {"phase": "waiting", "namespace": self.ros.get_namespace()}
        sections = self._visit.sections() if self._visit else {"run": waiting}
        self._pages.board = _NO_RUN | sections | {"scene": self._gate.scene_path} | last_words

    def _take_leave(self) -> None:
        """Leave the pages with the run's last state, since they cannot ask again."""
        if visit := self._visit:
            visit.desk.stop_if_enabled()
            if self._pages.count:
                time.sleep(_LAST_REPORTS_SECONDS)
                self._tick()
            visit.has_ended = self._is_launched
        self._post(closing={"causes": noted_causes()})
        farewell = asyncio.run_coroutine_threadsafe(self._pages.take_leave(), self._host.loop)
        futures.wait([farewell], _FAREWELL_SECONDS)
        self._gate.close()
        self._leave()

    # What follows is `pages.Robot`, and runs in the server's thread.

    @property
    def operator_seconds(self) -> float:
        """For how long an operator's page may be silent."""
        view = self._visit.view if self._visit else None
        usual: float = Safety.model_fields["operator_seconds"].default
        return (view.operator_seconds if view else None) or usual

    @property
    def rival_heard(self) -> float:
        """When the operator's page of another console was last heard."""
        return visit.desk.rival_heard if (visit := self._visit) else -math.inf

    async def stop(self) -> None:
        """Stop the robot."""
        await self._joined().desk.stop()

    async def obey(self, command: Command, page: str) -> None:
        """Carry out a command of the page that operates."""
        if self.stopping.is_set():
            raise RobotLearningError("The console is closing, so nothing was sent.")
        await self._joined().obey(command, page)

    def note_presence(self, page: str) -> None:
        """Learn that a page is there, and up to date."""
        if visit := self._visit:
            visit.desk.note_presence(page)

    def set_pace(self, on: bool) -> None:
        """Have a simulator keep to the clock, or not."""
        self._paced = on

    def _joined(self) -> Visit:
        if (visit := self._visit) is None:
            raise RobotLearningError("No robot is running, so nothing was sent.")
        return visit


NODE = Console
