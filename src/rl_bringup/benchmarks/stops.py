"""The seconds from each way of ending a run until its drivers are told to stop.

Each trial launches a graph on fake drivers, whose names no robot has. It interferes while the
base drives, or while two arms move and the blower blows. The base has no timeout of its own.
"""

import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import psutil
from std_srvs.srv import Trigger

from rl_bringup.graphs import SECONDS_TO_STOP, WORKCELL_NAMESPACE
from rl_core.config.layers import file_layer, yaml_text
from rl_core.config.rig_names import find_rig
from rl_core.contracts.errors import RobotLearningError
from rl_core.runs.reporting.episode_logger import SUMMARY_FILE
from rl_nodes.common.self_test import lone_node
from rl_nodes.messages import topics

EPISODES = 3  # trials of each robot and event
EVENTS = ("stop", "ctrl_c", "bridge_killed", "bridge_suspended", "watchdog_killed")

_START_SECONDS = 600.0  # a first start compiles
_STOP_SECONDS = 20.0


@dataclass(frozen=True)
class Robot:
    """A graph to try, and the diagnostics by which its fake drivers tell what they were sent."""

    graph: str
    rig: str
    bridge: str
    changes: Mapping[str, Any]  # sections that are added to the rig
    speed: float
    busy: Mapping[str, str]  # the diagnostics of the moment to interfere
    stopped: Mapping[str, tuple[str, ...]]  # by part: the diagnostics with the time of its stop


ROBOTS = {
    "base": Robot(
        graph="navigation_real",
        rig="mobile_base",
        bridge="base_bridge",
        # Slow, so that a step does not end by itself meanwhile.
        changes={
            "simulation": {"command_timeout": 0},
            "base": {"max_speed": 0.05, "max_turn_rate": 0.1},
        },
        speed=1.0,
        busy={"moving": "base"},
        stopped={"base": ("base_stopped_at",)},
    ),
    "workcell": Robot(
        graph="cloth_real",
        rig="three_ur5e",
        bridge="robot_bridge",
        # The cloth is then lowered into the jet for over a second of the wall clock.
        changes={"settings": {"cloth": {"primitives": {"carry_speed": 0.08}}}},
        speed=4.0,
        busy={"moving": "left right", "blower_tool": "on"},
        stopped={
            "arms": ("left_cancelled_at", "right_cancelled_at"),
            "blower": ("blower_switched_at",),
        },
    ),
}


@dataclass(frozen=True)
class Trial:
    """How one run ended."""

    delays: dict[str, float]  # seconds, by part
    status: int  # of `rl launch`
    output: str
    cause: str  # as the run's summary gives it


class _Observer:
    """Hears the fake drivers of one graph, and can call its `stop`."""

    def __init__(self, node: Any) -> None:
        self._workcell = f"{node.get_namespace()}/{WORKCELL_NAMESPACE}"
        self._executor = node.executor
        self.diagnostics: dict[str, str] = {}
        topic = topics.DIAGNOSTICS
        node.create_subscription(topic.message_type, topic.name, self._hear, topic.qos)
        self.stop = node.create_client(Trigger, f"{self._workcell}/{topics.STOP}")

    def _hear(self, message: Any) -> None:
        for status in message.status:
            if status.name.startswith(f"{self._workcell}/sim_"):
                self.diagnostics = {each.key: each.value for each in status.values}

    def wait(self, done: Callable[[], object], seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while not done() and time.monotonic() < deadline:
            self._executor.spin_once(0.02)
        return bool(done())


@contextmanager
def _launched(
    robot: Robot, safety: Mapping[str, float], namespace: str, folder: Path
) -> Iterator["subprocess.Popen[bytes]"]:
    rig = dict(file_layer(find_rig(robot.rig)).values)
    for section, changes in {**robot.changes, "safety": safety}.items():
        rig[section] = {**rig.get(section, {}), **changes}
    (folder / "rig.yaml").write_text(yaml_text(rig), "utf-8")
    command = [sys.executable, "-m", "rl_bringup", "launch", robot.graph, "drivers:=sim"]
    command += [f"speed:={robot.speed}", f"namespace:={namespace}", "rig:=rig.yaml", "out:=run"]
    command += ["pictures:=false", "gui:=false"]
    with (folder / "output").open("wb") as output:
        launcher = subprocess.Popen(
            command, cwd=folder, stdout=output, stderr=output, start_new_session=True
        )
    try:
        yield launcher
    finally:
        with suppress(ProcessLookupError):
            os.killpg(launcher.pid, signal.SIGKILL)
        launcher.wait()


def trial(robot: Robot, event: str, safety: Mapping[str, float] | None = None) -> Trial:
    """Run one of `EVENTS`. Raise `RobotLearningError` if a part is never told to stop."""
    namespace = f"bench{os.getpid()}"
    with (
        TemporaryDirectory() as folder,
        lone_node("observer", namespace) as node,
        _launched(robot, safety or {}, namespace, Path(folder)) as launcher,
    ):
        observer = _Observer(node)
        output = Path(folder, "output")

        def is_busy() -> bool:
            return robot.busy.items() <= observer.diagnostics.items()

        def is_running(name: str) -> psutil.Process | None:
            processes = psutil.Process(launcher.pid).children(recursive=True)
            return next((each for each in processes if each.name() == name), None)

        def delays() -> dict[str, float]:
            found = {}
            for part, keys in robot.stopped.items():
                times = [float(observer.diagnostics.get(key, 0)) for key in keys]
                if min(times) > began:
                    found[part] = max(times) - began
            return found

        observer.wait(lambda: is_busy() or launcher.poll() is not None, _START_SECONDS)
        if not (is_busy() and (bridge := is_running(robot.bridge))):
            raise RobotLearningError(f"{robot.graph} did not get to move:\n{output.read_text()}")
        (watchdog,) = bridge.children()
        interferences: dict[str, Callable[[], object]] = {
            "stop": lambda: observer.stop.call_async(Trigger.Request()),
            "ctrl_c": lambda: os.killpg(launcher.pid, signal.SIGINT),
            "bridge_killed": bridge.kill,
            "bridge_suspended": bridge.suspend,
            "watchdog_killed": watchdog.kill,
        }
        began = time.time()
        interferences[event]()
        observer.wait(lambda: delays().keys() == robot.stopped.keys(), _STOP_SECONDS)
        told = delays()
        if missing := robot.stopped.keys() - told.keys():
            raise RobotLearningError(f"After {event}, nothing stopped the {missing.pop()}.")
        with suppress(psutil.NoSuchProcess):
            bridge.resume()
        observer.wait(lambda: launcher.poll() is not None, 2 * SECONDS_TO_STOP)
        if delays() != told or observer.diagnostics["moving"]:
            raise RobotLearningError(f"After {event}, the robot was made to move again.")
        status = launcher.wait(SECONDS_TO_STOP)
        cause = json.loads(Path(folder, "run", SUMMARY_FILE).read_bytes())["cause"]
        return Trial(told, status, output.read_text("utf-8", "replace"), cause)


def measure(episodes: int) -> dict[str, Any]:
    """Return the longest delay of `episodes` trials, in seconds, by part and event."""
    longest: dict[str, dict[str, float]] = {}
    for robot in ROBOTS.values():
        for event in EVENTS:
            trials = [trial(robot, event).delays for _ in range(episodes)]
            for part in robot.stopped:
                longest.setdefault(part, {})[event] = max(each[part] for each in trials)
    return {"longest_seconds": longest}
