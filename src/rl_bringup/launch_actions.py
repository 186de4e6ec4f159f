"""Turns a graph into ordinary launch_ros actions. Only `ros2 launch` imports this."""

import json
import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

from ament_index_python import get_package_prefix
from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, LogInfo, OpaqueFunction, Shutdown
from launch_ros.actions import Node

from rl_bringup.graphs import (
    NODE_PACKAGE,
    SECONDS_TO_STOP,
    Arguments,
    Graph,
    NodeExits,
    claim_namespace,
    nodes_to_start,
    split_words,
    survived,
)
from rl_core.contracts.errors import InputError, RobotLearningError, unknown_choice
from rl_nodes.common.freeze_monitor import LOOK_SECONDS

# launch reads these itself.
_LAUNCH_ARGUMENTS = ("emulate_tty", "launch-prefix", "launch-prefix-filter", "sigterm_timeout")


def _check(graph: Graph, texts: dict[str, str]) -> Arguments:
    """Run `preflight.check` in the nodes' Python, which need not be that of `ros2`."""
    rl = Path(get_package_prefix("rl_bringup"), "bin", "rl")
    words = [f"{name}:={text}" for name, text in texts.items()]
    with NamedTemporaryFile(suffix=".json") as file:
        command = [str(rl), "launch", "--check", file.name, graph.name, *words]
        done = subprocess.run(command, stderr=subprocess.PIPE, text=True, errors="replace")
        if done.returncode:
            raise InputError(done.stderr.strip().removeprefix("rl: "))
        arguments: Arguments = json.load(file)
    return arguments


class _Launch:
    """One start of a graph. launch exits with 1 only after an exception, so failures raise."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._exits = NodeExits()

    def note_given(self, context: Any) -> None:
        """Run before the declarations. Their defaults must not win over `params_file`."""
        known = context.launch_configurations
        self._given = {name: known[name] for name in self._graph.arguments if name in known}

    def start(self, context: Any) -> list[Any]:
        graph = self._graph
        # launch ignores misspelt arguments. Under another launch file, they may be that file's.
        if f"{graph.name}.launch.py" in (Path(word).name for word in sys.argv):
            given = split_words(context.argv)
            for name in given.keys() - {*_LAUNCH_ARGUMENTS, *graph.arguments}:
                raise unknown_choice("launch argument", name, graph.arguments)
        arguments = _check(graph, self._given)
        namespace, self._claim = claim_namespace(str(arguments["namespace"]), graph.inner_namespace)
        self._nodes = {
            node.name: Node(
                package=NODE_PACKAGE,
                executable=node.name,
                ros_arguments=node.ros_arguments(namespace),
                additional_env=self._exits.environment(arguments),
                output="screen",
                sigterm_timeout=str(SECONDS_TO_STOP),
                on_exit=self._on_exit,
            )
            for node in nodes_to_start(graph, arguments)
        }
        self._watch(context)
        return list(self._nodes.values())

    def _watch(self, context: Any) -> None:
        """Look for frozen nodes, again and again. A TimerAction would keep launch from ending."""
        pids = {
            name: node.process_details["pid"]
            for name, node in self._nodes.items()
            if "pid" in (node.process_details or {}) and name not in self._exits.statuses
        }
        self._exits.freezes.look(pids)
        if context.is_shutdown:
            for pid in pids.values():
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGCONT)  # or a suspended node would not notice
        context.asyncio_loop.call_later(LOOK_SECONDS, self._watch, context)

    def _on_exit(self, event: Any, context: Any) -> list[Any]:
        name = event.action.node_executable
        self._exits.add(name, event.returncode)
        have_all_ended = len(self._exits.statuses) == len(self._nodes)
        if have_all_ended and (found := self._exits.failure(self._graph.leader)):
            _, cause = found
            raise RobotLearningError(self._exits.freezes.cause(self._exits.statuses) or cause)
        if name in self._graph.expendable and not context.is_shutdown:
            return [LogInfo(msg=survived(name))]
        return [] if context.is_shutdown else [Shutdown(reason=f"{event.process_name} ended")]


def launch_description(graph: Graph) -> LaunchDescription:
    """Return the graph's declared arguments, and an action that checks them and starts it."""
    declared = [
        DeclareLaunchArgument(
            name, default_value=json.dumps(each.default).strip('"'), description=each.description
        )
        for name, each in graph.arguments.items()
    ]
    launch = _Launch(graph)
    return LaunchDescription(
        [
            OpaqueFunction(function=launch.note_given),
            *declared,
            OpaqueFunction(function=launch.start),
        ]
    )
