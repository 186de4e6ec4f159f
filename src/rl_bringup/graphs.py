"""Each graph, described once for `ros2 launch` and for `rl launch`.

`ros2 launch` imports this in a Python that may lack our libraries, so it uses none.
"""

import json
import os
import re
import socket
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from tempfile import TemporaryDirectory
from typing import ClassVar

from rl_core.contracts.errors import InputError, unknown_choice
from rl_core.storage.files import BAG_FOLDER, LEARNER_FOLDER
from rl_nodes.common.exit_causes import FOLDER_VARIABLE, note_cause
from rl_nodes.common.freeze_monitor import FreezeMonitor
from rl_nodes.common.middleware import DISCOVERY_RANGES, OUR_RANGE
from rl_nodes.common.parameters import DRIVER_KINDS, PARAMETERS, Parameter, Value

Arguments = dict[str, Value]

NODE_PACKAGE = "rl_nodes"
RUNNER = "episode_runner"  # a graph is over when this node is
CONSOLE = "console"
_SAVING = ("learner", "recorder")  # the nodes that still write files once the leader has ended
SECONDS_TO_STOP = 25  # beyond the time that any node takes to save
WORKCELL_NAMESPACE = "cell"
LOG_LEVELS = ("debug", "info", "warn", "error", "fatal")
OWN_TO_A_NODE = ("device", "timeout")  # the parameters in which a graph's nodes may differ

_OFFERED = PARAMETERS | {
    "gui": Parameter("auto", "Start the console. auto: a simulation, from a desktop's terminal."),
    "namespace": Parameter("", "The nodes' namespace. Empty: none, or a free one if need be."),
    "discovery": Parameter("localhost", "How far the nodes are seen: localhost or subnet."),
    "params_file": Parameter("", "A ROS parameter file. An argument that is given wins over it."),
    "log_level": Parameter("info", "The least that the nodes log: debug, info, warn or error."),
}
_PLAYING = ("episodes", "split", "scene", "assets", "explore", "speed")
_REPLAYING = ("bag", "mapping", "rate", "rig")
_OF_ARMS = ("approve", "unaided", "item")
_DRIVING = ("rig", "drivers", *_OF_ARMS)
_OF_SINGLE_NODES = (
    "task",
    "own_clock",
    "launched",
    "answer",
    "camera",
    "arm",
    "board",
    "views",
    "manual",
)


def _offered(*groups: tuple[str, ...]) -> dict[str, Parameter]:
    """Return the launch arguments that every graph has, and those of `groups`."""
    others = {*_PLAYING, *_REPLAYING, *_DRIVING, *_OF_SINGLE_NODES}.difference(*groups)
    return {name: each for name, each in _OFFERED.items() if name not in others}


ARGUMENTS = _offered(_PLAYING)
_SETUP = (
    "policy",
    "mode",
    "checkpoint",
    "config",
    "shipped_weights",
    "timeout",
    "task",
    "bag",
    "mapping",
    "rig",
    "drivers",
)
_LEADING = ("seed", "out", "learn", "record", "pictures")


@dataclass(frozen=True)
class GraphNode:
    """One process. Its executable and its node have the same name."""

    name: str
    parameters: Mapping[str, Value]
    local_clock: bool = False  # /clock is taken into the namespace, so that graphs do not share it
    log_level: str = "info"

    def ros_arguments(self, namespace: str) -> list[str]:
        """Return what follows --ros-args. ROS reads values as YAML, so text must be quoted."""
        arguments = ["-r", f"__ns:=/{namespace}"]
        if self.local_clock:
            arguments += ["-r", "/clock:=clock"]
        if self.log_level == "debug":  # the node's own logger, since rcl's would drown it
            logger = f"{namespace}/{self.name}".strip("/").replace("/", ".")
            arguments += ["--log-level", f"{logger}:=debug"]
        elif self.log_level != "info":
            arguments += ["--log-level", self.log_level]
        for name, value in self.parameters.items():
            arguments += ["-p", f"{name}:={json.dumps(value, ensure_ascii=False)}"]
        return arguments


def _node(name: str, arguments: Arguments, *names: str, **own: Value) -> GraphNode:
    shared = {key: arguments[key] for key in (*_SETUP, *names) if key in arguments}
    return GraphNode(name, shared | own)


def _common_nodes(arguments: Arguments, **own: Value) -> list[GraphNode]:
    """Return the nodes that every graph has, or starts on request."""
    out = arguments["out"]
    nodes = [
        _node("perception", arguments, **own),
        _node("policy", arguments, "device", "learn", **own),
    ]
    if arguments["learn"]:
        folder = f"{out}/{LEARNER_FOLDER}"
        nodes.append(_node("learner", arguments, "device", "seed", out=folder, **own))
    if arguments["record"]:
        folder = f"{out}/{BAG_FOLDER}"
        nodes.append(_node("recorder", arguments, "full_streams", "learn", out=folder, **own))
    return nodes


def _playing_nodes(arguments: Arguments) -> list[GraphNode]:
    """Return the nodes that play episodes, whether the bridge leads to a simulator or a robot."""
    runner = _node(RUNNER, arguments, *_LEADING, "episodes", "split", "scene", "assets", "explore")
    return [runner, *_common_nodes(arguments), *_console(arguments)]


def _console(arguments: Arguments) -> list[GraphNode]:
    address = {name: arguments[name] for name in ("console_host", "console_port")}
    return [GraphNode(CONSOLE, address | {"launched": True})] if arguments["gui"] is True else []


@dataclass(frozen=True)
class SimGraph:
    """A task played in its simulator: the graph `TASK_sim`."""

    task: str
    arguments: ClassVar[Mapping[str, Parameter]] = ARGUMENTS
    leader: ClassVar[str] = RUNNER
    inner_namespace: ClassVar[str] = ""
    expendable: ClassVar[tuple[str, ...]] = (CONSOLE,)  # nodes that the others go on without

    @property
    def name(self) -> str:
        """What `rl launch` and the launch file call it."""
        return f"{self.task}_sim"

    def nodes(self, arguments: Arguments) -> list[GraphNode]:
        """Return the nodes for arguments that `preflight.check` has completed."""
        arguments = arguments | {"task": self.task}
        return [_simulator("sim_bridge", arguments), *_playing_nodes(arguments)]


def _simulator(name: str, arguments: Arguments) -> GraphNode:
    return _node(name, arguments, "scene", "assets", "speed")


def _on_simulated_time(node: GraphNode) -> GraphNode:
    key = "own_clock" if node.name.startswith("sim_") else "use_sim_time"
    return GraphNode(node.name, {**node.parameters, key: True}, local_clock=True)


@dataclass(frozen=True)
class RealGraph:
    """A task played through a rig's drivers: the graph `TASK_real`."""

    task: str
    arguments: ClassVar[Mapping[str, Parameter]] = _offered(_PLAYING, _DRIVING) | {
        "timeout": Parameter(600.0, "Seconds to wait for a driver or the operator.", (0.1, 20000))
    }
    leader: ClassVar[str] = RUNNER
    # At the root, our camera topics, joint_states and tf would be the drivers' own.
    inner_namespace: ClassVar[str] = WORKCELL_NAMESPACE
    expendable: ClassVar[tuple[str, ...]] = ("learner", CONSOLE)
    fake_drivers: ClassVar[str] = "sim_drivers"  # the node that `drivers:=sim` adds

    @property
    def name(self) -> str:
        """What `rl launch` and the launch file call it."""
        return f"{self.task}_real"

    def nodes(self, arguments: Arguments) -> list[GraphNode]:
        """Return the nodes for arguments that `preflight.check` has completed."""
        arguments = arguments | {"task": self.task}
        bridges = self._bridges(arguments)
        if arguments["drivers"] == "sim":
            bridges.append(_simulator(self.fake_drivers, arguments))
            bridges = list(map(_on_simulated_time, bridges))
        # The bridges know the cause of a delay, so they must give up first. A reset asks thrice.
        timeout = 4 * float(arguments["timeout"])
        return bridges + _playing_nodes(arguments | {"timeout": timeout})

    def _bridges(self, arguments: Arguments) -> list[GraphNode]:
        return [_node("robot_bridge", arguments, *_OF_ARMS), _node("camera_bridge", arguments)]


@dataclass(frozen=True)
class BaseGraph(RealGraph):
    """The graph `TASK_real` of a task that drives a mobile base."""

    arguments: ClassVar[Mapping[str, Parameter]] = {
        name: each for name, each in RealGraph.arguments.items() if name not in _OF_ARMS
    }
    fake_drivers: ClassVar[str] = "sim_base"

    def _bridges(self, arguments: Arguments) -> list[GraphNode]:
        return [_node("base_bridge", arguments)]


@dataclass(frozen=True)
class CommandGraph:
    """One node that serves a command, with fake drivers beside it on request."""

    leader: str
    inner_namespace: str
    simulated_time: bool = False
    fake_drivers: str = RealGraph.fake_drivers
    expendable: ClassVar[tuple[str, ...]] = ()

    def nodes(self, arguments: Arguments) -> list[GraphNode]:
        """Return the nodes. All of `arguments` but the launcher's own are their parameters."""
        names = arguments.keys() & PARAMETERS.keys() - {"use_sim_time"}  # not for its publisher
        parameters = {name: arguments[name] for name in sorted(names)}
        if arguments["drivers"] != "sim":
            return [GraphNode(self.leader, parameters)]
        nodes = [GraphNode(name, parameters) for name in (self.leader, self.fake_drivers)]
        return list(map(_on_simulated_time, nodes)) if self.simulated_time else nodes


@dataclass(frozen=True)
class ReplayGraph:
    """A bag played into the live nodes, with no bridge to any robot."""

    name: ClassVar[str] = "replay"
    arguments: ClassVar[Mapping[str, Parameter]] = _offered(_REPLAYING) | {
        "task": Parameter("cloth", "The task for a camera-only bag. Ours name their own.")
    }
    expendable: ClassVar[tuple[str, ...]] = (CONSOLE,)
    leader: ClassVar[str] = "bag_player"
    # In a robot's own namespace, the bag's frames and the weights learned from it would steer it.
    inner_namespace: ClassVar[str] = "replay"

    def nodes(self, arguments: Arguments) -> list[GraphNode]:
        """Return the nodes for arguments that `preflight.check` has completed."""
        player = _node(self.leader, arguments, *_LEADING, "rate")
        nodes = [player, *_common_nodes(arguments, use_sim_time=True)]
        return [replace(node, local_clock=True) for node in nodes] + _console(arguments)


Graph = SimGraph | RealGraph | ReplayGraph


def nodes_to_start(graph: Graph | CommandGraph, arguments: Arguments) -> list[GraphNode]:
    """Return a graph's nodes, after the arguments that mean the same in every graph."""
    nodes = []
    for node in graph.nodes(arguments):
        if arguments.get("use_sim_time") and node.name != CONSOLE:  # which needs no clock
            is_player = node.name == ReplayGraph.leader  # which always publishes its clock
            node = replace(node if is_player else _on_simulated_time(node), local_clock=False)
        keys = {name: f"{node.name}.{name}" for name in OWN_TO_A_NODE}
        own = {name: arguments[key] for name, key in keys.items() if key in arguments}
        level = str(arguments.get("log_level", "info"))
        nodes.append(replace(node, parameters={**node.parameters, **own}, log_level=level))
    return nodes


def split_words(words: Sequence[str]) -> dict[str, str]:
    """Split `name:=value` words. As in `ros2 launch`, the last of a name wins."""
    for word in words:
        if ":=" not in word:
            raise InputError(f"{word!r} is not a launch argument. Write name:=value.")
    return dict(word.split(":=", 1) for word in words)


def parse_arguments(
    texts: Mapping[str, str], declared: Mapping[str, Parameter] = ARGUMENTS
) -> Arguments:
    """Return every argument's value, given the texts of some."""
    arguments = {name: each.default for name, each in declared.items()}
    for name, text in texts.items():
        if name not in declared:
            raise unknown_choice("launch argument", name, declared)
        if not text.replace("\t", "").isprintable():
            raise InputError(f"{name}:={text!r} holds a character that ROS cannot pass. Rename it.")
        arguments[name] = declared[name].parse(name, text)
    if arguments["full_streams"] and not arguments["record"]:
        raise InputError("full_streams:=true says what to record. Add record:=true.")
    for name in ("gui", "approve"):
        if arguments.get(name, "auto") != "auto":
            truth = Parameter(False, "").parse(name, str(arguments[name]))
            arguments[name] = truth if name == "gui" else str(truth).lower()
    if arguments.get("drivers", "real") not in DRIVER_KINDS:
        raise unknown_choice("kind of drivers", str(arguments["drivers"]), DRIVER_KINDS)
    if arguments["discovery"] not in DISCOVERY_RANGES:
        raise unknown_choice("discovery range", str(arguments["discovery"]), DISCOVERY_RANGES)
    arguments["log_level"] = str(arguments["log_level"]).lower().replace("warning", "warn")
    if arguments["log_level"] not in LOG_LEVELS:
        raise unknown_choice("log level", texts["log_level"], LOG_LEVELS)
    arguments["namespace"] = checked_namespace(str(arguments["namespace"]))
    return arguments


def checked_namespace(text: str) -> str:
    """Return a namespace without its outer slashes."""
    namespace = text.strip("/")
    is_valid = re.fullmatch(r"[A-Za-z_]\w*(/[A-Za-z_]\w*)*", namespace, re.ASCII)
    if ReplayGraph.inner_namespace in namespace.split("/"):
        raise InputError(f"namespace:={namespace} is kept for replayed bags. Choose another.")
    if WORKCELL_NAMESPACE in namespace.split("/"):
        raise InputError(f"namespace:={namespace} is kept for real robots. Choose another.")
    if namespace and not (is_valid and len(namespace) <= 64):
        raise InputError(
            f"namespace:={namespace} is not a ROS name. "
            "Use at most 64 letters, digits and _, starting with a letter."
        )
    return namespace


def domain_id() -> int:
    """Return the DDS domain."""
    text = os.environ.get("ROS_DOMAIN_ID") or "0"
    if not re.fullmatch(r"[0-9]{1,3}", text) or int(text) > 232:
        raise InputError(f"ROS_DOMAIN_ID is {text!r}. Set it to a number from 0 to 232.")
    return int(text)


def claim_namespace(wanted: str, inner: str = "") -> tuple[str, socket.socket]:
    """Return `wanted` or, if it is empty, the first free namespace; hold the socket to keep it.

    The nodes go into `inner`, if it is given, within that namespace.
    Two graphs in one namespace would answer each other's requests. An abstract socket's name is
    as far-reaching as localhost discovery, and the kernel frees it however its process ends.
    """
    claim = socket.socket(socket.AF_UNIX)
    for outer in [wanted] if wanted else ["", *(f"rig{count}" for count in range(2, 100))]:
        namespace = f"{outer}/{inner}".strip("/")
        try:
            claim.bind(f"\0ros2-robot-learning/{domain_id()}/{namespace}")
        except OSError:
            continue
        return namespace, claim
    claim.close()
    raise InputError(f"Another graph is running in /{namespace}. Give another namespace:=NAME.")


def survived(name: str) -> str:
    """Return what to say when one of a graph's `expendable` nodes has ended."""
    return f"rl: The {name} has died. The episodes go on without it."


class NodeExits:
    """How a launcher's nodes have ended. The others find each cause in a folder, for the report."""

    def __init__(self) -> None:
        self.statuses: dict[str, int] = {}  # in the order of exit
        self.causes = TemporaryDirectory(prefix="rl-causes-")
        self.freezes = FreezeMonitor(self.causes.name)

    def environment(self, arguments: Arguments) -> dict[str, str]:
        """Return what the launcher adds to its nodes' environment."""
        return {
            "RL_LAUNCHER_PID": str(os.getpid()),  # nodes stop when this process has gone
            FOLDER_VARIABLE: self.causes.name,
            OUR_RANGE: str(arguments["discovery"]),
        }

    def add(self, name: str, status: int) -> None:
        """Note an exit. A node that was killed could not say why it ended, so this does."""
        self.statuses[name] = status
        if status < 0:
            note_cause(name, f"{name} was killed by signal {-status}.", self.causes.name)

    def failure(self, leader: str) -> tuple[int, str] | None:
        """Return the exit status and the cause of a run that has failed."""
        first = next(iter(self.statuses))
        is_complete = first == leader and self.statuses[leader] == 0
        for name, status in self.statuses.items():
            if is_complete and self.freezes.has_ended(name) and name not in _SAVING:
                continue  # Fast DDS deadlocks most often as peers leave, when nothing is lost
            if status < 0:
                return 1, f"{name} was killed by signal {-status}."
            if 0 < status < 128:
                return (2 if status == 2 else 1), f"{name} failed; its message is above."
            was_stopped = status >= 128 if name == leader else name == first
            if was_stopped:
                return 1, f"{name} was stopped before the run was over."
        return None
