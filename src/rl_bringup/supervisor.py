"""Starts a graph's processes where there is no `ros2 launch`, and ends them together."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

from ament_index_python import get_package_prefix

from rl_bringup.graphs import (
    NODE_PACKAGE,
    SECONDS_TO_STOP,
    Arguments,
    CommandGraph,
    Graph,
    GraphNode,
    NodeExits,
    claim_namespace,
    nodes_to_start,
    survived,
)
from rl_core.contracts.errors import RobotLearningError

_POLL_SECONDS = 0.05


def command_line(node: GraphNode, namespace: str) -> list[str]:
    """Return what starts a node."""
    executable = Path(get_package_prefix(NODE_PACKAGE), "lib", NODE_PACKAGE, node.name)
    return [str(executable), "--ros-args", *node.ros_arguments(namespace)]


class Supervisor:
    """Runs a graph's nodes, and stops them all when one ends or freezes, or a signal comes."""

    def __init__(self) -> None:
        self._running: dict[str, subprocess.Popen[bytes]] = {}
        self._exits = NodeExits()
        self._signal = 0

    def run(self, graph: Graph | CommandGraph, arguments: Arguments) -> int:
        """Return 0 if the run was completed, or 128 + N after signal N; otherwise raise."""
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._on_signal)
        namespace, claim = claim_namespace(str(arguments["namespace"]), graph.inner_namespace)
        if not arguments["namespace"] and namespace != graph.inner_namespace:
            print(f"rl: Another graph is running, so this one is /{namespace}.", file=sys.stderr)
        with claim, self._exits.causes:
            try:
                for node in nodes_to_start(graph, arguments):
                    self._running[node.name] = subprocess.Popen(
                        command_line(node, namespace),
                        stdin=subprocess.DEVNULL,
                        env=os.environ | self._exits.environment(arguments),
                    )
                while not (self._exits.statuses.keys() - graph.expendable or self._signal):
                    for name in self._poll() & set(graph.expendable):
                        print(survived(name), file=sys.stderr, flush=True)
            finally:
                self._stop()
        return self._exit_status(graph)

    def _on_signal(self, number: int, _frame: object) -> None:
        self._signal = self._signal or number

    def _poll(self) -> set[str]:
        """Return the nodes that have just ended."""
        time.sleep(_POLL_SECONDS)
        self._exits.freezes.look({name: process.pid for name, process in self._running.items()})
        running = set(self._running)
        for name, process in list(self._running.items()):
            if (status := process.poll()) is not None:
                self._exits.add(name, status)
                del self._running[name]
        return running - self._running.keys()

    def _stop(self) -> None:
        for process in self._running.values():
            process.terminate()
            process.send_signal(signal.SIGCONT)  # or a suspended node would not notice
        deadline = time.monotonic() + SECONDS_TO_STOP
        while self._running:
            if time.monotonic() > deadline:
                for process in self._running.values():
                    process.kill()
            self._poll()

    def _exit_status(self, graph: Graph | CommandGraph) -> int:
        if self._signal:
            print("rl: Interrupted.", file=sys.stderr)
            return 128 + self._signal
        if frozen := self._exits.freezes.cause(self._exits.statuses):
            raise RobotLearningError(frozen)
        if (found := self._exits.failure(graph.leader)) is None:
            return 0
        status, cause = found
        if status == 2 or (isinstance(graph, CommandGraph) and cause.endswith("above.")):
            return status  # the node has given the one message
        raise RobotLearningError(cause)
