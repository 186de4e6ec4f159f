"""Nodes tell each other their settings, since a graph that disagrees would give wrong results.

Only the nodes that write results stop. A server goes on, so that a stray node cannot end it and
the user has only the odd one to start again.
"""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any
from zlib import crc32

from diagnostic_msgs.msg import DiagnosticStatus, KeyValue

from rl_core.config.layers import flatten
from rl_core.config.rig import Rig
from rl_core.contracts.errors import InputError
from rl_core.runs.setup import Setup
from rl_core.storage.checkpoints import weights_digest
from rl_nodes.common.node import Node
from rl_nodes.messages.topics import SETTINGS

# Only some nodes use these. The others do not tell them, and so agree with any.
_OF_SOME = ("checkpoint", "scene", "assets", "drivers")
_SHOWN = 4


def _file_name(path: Path | None) -> str:
    """Machines that share no disk have the same file in different folders."""
    if path and path.is_file():
        return f"{path.name} ({crc32(path.read_bytes()):08x})"
    return path.name if path else "none"


def settings_of_rig(rig: Rig) -> dict[str, str]:
    """Return the settings of a node that has a rig, but no task."""
    return {key: str(value) for key, value in flatten({"rig": rig.model_dump(mode="json")}).items()}


def settings_of(setup: Setup, *, scene: bool, weights: bool, drivers: str | None) -> dict[str, str]:
    """Return what decides a node's results, the likeliest causes of a difference first."""
    settings: dict[str, object] = {"task": setup.task_name}
    settings |= flatten(setup.config.model_dump(mode="json", exclude={"train"}))
    if weights:
        settings["checkpoint"] = weights_digest(setup.weights) if setup.weights else "none"
    if scene:
        settings["scene"] = _file_name(setup.files.scene)
        settings["assets"] = _file_name(setup.files.assets)
    if drivers:
        settings["drivers"] = drivers
    return {key: str(value) for key, value in settings.items()}


class SettingsCheck:
    """Publishes a node's settings and, on request, compares the other nodes' with them."""

    def __init__(self, node: Node, settings: Mapping[str, str]) -> None:
        self._node = node
        self._settings = settings
        self.heard: set[str] = set()
        values = [KeyValue(key=key, value=value) for key, value in settings.items()]
        node.publisher(SETTINGS).publish(DiagnosticStatus(name=node.ros.get_name(), values=values))

    def require_agreement(
        self,
        with_node: Callable[[str], bool] = lambda name: True,
        on_key: Callable[[str], bool] = lambda key: True,
    ) -> None:
        """From now on, the node's spinning raises `InputError` once it hears of a difference."""
        self._with_node = with_node
        self._on_key = on_key
        self._node.subscribe(SETTINGS, self._compare)

    def wait(self) -> None:
        """Wait until every node that has been discovered has been compared."""

        def all_heard() -> bool:
            publishers = self._node.ros.get_publishers_info_by_topic(SETTINGS.name)
            return {*filter(self._with_node, (each.node_name for each in publishers))} <= self.heard

        self._node.wait_for(f"the other nodes' `{SETTINGS.name}`", all_heard)

    def _compare(self, message: Any) -> None:
        self.heard.add(message.name)
        if not self._with_node(message.name):
            return
        differences = self._differences({each.key: each.value for each in message.values})
        if not differences:
            return
        named = [f"{key} = {theirs}, not {ours}" for key, (theirs, ours) in differences.items()]
        if len(named) > _SHOWN:
            named[_SHOWN:] = [f"and {len(named) - _SHOWN} more differences"]
        raise InputError(
            f"The node {message.name} was started with other settings than this one: "
            f"{'; '.join(named)}. Give both the same `task`, `policy`, `mode`, `checkpoint`, "
            "`config`, `rig` and `scene`."
        )

    def _differences(self, theirs: Mapping[str, str]) -> dict[str, tuple[str, str]]:
        """Return their value and ours, by key."""
        ours = self._settings
        keys: Iterable[str] = ["task"]
        if "task" not in theirs:
            keys = filter(self._on_key, theirs)
        elif theirs["task"] == ours["task"]:
            keys = filter(self._on_key, {**ours, **theirs})
        differences = {}
        for key in keys:
            is_compared = key not in _OF_SOME or (key in theirs and key in ours)
            if is_compared and theirs.get(key) != ours.get(key):
                differences[key] = theirs.get(key, "nothing"), ours.get(key, "nothing")
        return differences
