"""`rl launch`: run a graph of ROS nodes."""

import argparse
import json
import os
import shutil
import sys
from pathlib import Path
from typing import Any

from rl_bringup.graphs import (
    Arguments,
    BaseGraph,
    Graph,
    RealGraph,
    ReplayGraph,
    SimGraph,
    split_words,
)
from rl_core.contracts.errors import unknown_choice


def _describe_arguments(graph: Graph) -> str:
    lines = [f"launch arguments of {graph.name}, with their defaults:"]
    for name, argument in graph.arguments.items():
        default = json.dumps(argument.default).strip('"')
        lines.append(f"  {name + ':=' + default:<23}{argument.description}")
    return "\n".join(lines)


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "launch",
        help="run a graph of ROS nodes",
        epilog=_describe_arguments(SimGraph("TASK")),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("graph", metavar="GRAPH", help="TASK_sim or TASK_real, such as cloth_sim; or replay")
    add("words", nargs="*", default=[], metavar="name:=value", help="see below")
    add("-s", "--show-args", action="store_true", help="list the graph's launch arguments")
    add("--check", type=Path, metavar="FILE", help="only check the arguments; write them as JSON")


def find_graph(name: str) -> Graph:
    """Return the graph of that name, or of that launch file."""
    from rl_core.capabilities import RunsOnBase
    from rl_core.contracts.registry import find_task, task_names

    tasks = task_names()
    offered: list[Graph] = [*map(SimGraph, tasks), *map(RealGraph, tasks), ReplayGraph()]
    graphs = {graph.name: graph for graph in offered}
    if name.removesuffix(".launch.py") not in graphs:
        raise unknown_choice("graph", name, graphs)
    graph = graphs[name.removesuffix(".launch.py")]
    if isinstance(graph, RealGraph) and isinstance(find_task(graph.task), RunsOnBase):
        return BaseGraph(graph.task)
    return graph


def _hand_over_to_ros2(graph: Graph, arguments: Arguments) -> None:
    """Become `ros2 launch`, if it is installed and the graph has a launch file."""
    from ament_index_python import get_package_share_path

    file = get_package_share_path("rl_bringup") / "launch" / f"{graph.name}.launch.py"
    if file.is_file() and (ros2 := shutil.which("ros2")):
        # `ros2 launch` refuses empty values, which are all defaults.
        words = [f"{name}:={value}" for name, value in arguments.items() if value != ""]
        sys.stdout.flush()
        os.execv(ros2, [ros2, "launch", "rl_bringup", file.name, *words])


def run(args: argparse.Namespace) -> int:
    """Check the arguments, then run the graph to its end."""
    graph = find_graph(args.graph)
    if args.show_args:
        print(_describe_arguments(graph))
        return 0
    from rl_bringup.params_file import with_params_file

    given = split_words(args.words)
    asked = with_params_file(graph, given)
    from rl_bringup.preflight import check
    from rl_bringup.supervisor import Supervisor

    arguments = check(graph, asked)
    if args.check:
        args.check.write_text(json.dumps(arguments, indent=2))
        return 0
    # The rest is left out, or it would win over `params_file`.
    decided = {
        name: each for name, each in arguments.items() if name in given or each != asked.get(name)
    }
    _hand_over_to_ros2(graph, decided)
    print(f"Starting {graph.name}. A first start may compile for a minute.", file=sys.stderr)
    return Supervisor().run(graph, arguments)
