"""Whether the arms may move, the waits during which that is watched, and how they are stopped."""

import socket
import time
from collections.abc import Callable
from typing import Any
from zlib import crc32

from std_srvs.srv import Trigger

from rl_core.contracts.errors import InputError, RobotLearningError
from rl_core.control.trajectories import Unsafe
from rl_nodes import topics
from rl_nodes.node import TaskNode
from rl_nodes.real.arm_clients import Controller, tool_client
from rl_nodes.real.arm_sensors import SLIDER_REMEDY, listen_to_arms, sliders
from rl_nodes.real.wiring import Wiring
from rl_nodes.watchdogs import Heartbeats, Patience

HALT_SECONDS = 3.0

_SPIN_SECONDS = 0.01
_NEEDED_NODES = ("episode_runner", "camera_bridge")


class Interlock:
    """The only holder of the drivers' clients. It starts disarmed, and every fault disarms it."""

    def __init__(self, node: TaskNode, wiring: Wiring) -> None:
        self._node, self._safety, self._arms = node, wiring.rig.safety, wiring.rig.arms
        self.patience = Patience(node)
        self.sensors = listen_to_arms(node, wiring, self.patience)
        self.heartbeats = Heartbeats(node, self.patience)
        self.controllers = {arm: Controller(node, wiring, arm) for arm in self._arms}
        self.tools = {arm: tool_client(node, wiring, arm) for arm in self._arms}
        self.tools_on: dict[str, bool | None] = dict.fromkeys(self._arms)  # None: not known
        self.armed = False
        self._blowing: set[str] = set()  # switched on by us, and not yet off again
        self._unconfirmed: set[str] = set()  # blowers that each later stop tries again
        self._pending: list[Any] = []
        self._stop_cause = ""
        self._claims = [self._claim(each.name) for each in self.controllers.values()]
        node.ros.create_service(Trigger, topics.STOP, self._on_stop)

    def _claim(self, action: str) -> socket.socket:
        claim = socket.socket(socket.AF_UNIX)
        try:
            claim.bind(f"\0rl/{self._node.ros.context.get_domain_id()}/{crc32(action.encode())}")
        except OSError as error:
            raise InputError(f"Another run already commands {action}. End it first.") from error
        return claim

    def connect(self) -> None:
        """Wait until every driver is there."""
        node = self._node
        for arm, sensors in self.sensors.items():
            for kind, client in (("controller", self.controllers[arm]), ("tool", self.tools[arm])):
                node.wait_for(f"the {kind} of the {arm} arm, {client.name}", client.is_ready)
            try:
                node.wait_for(f"the joints of the {arm} arm", lambda: sensors.count)  # noqa: B023
            except RobotLearningError as error:
                on = sensors.driver.joint_states
                raise RobotLearningError(f"{error} On {on}, {sensors.trouble}.") from error
        node.wait_for_discovery()

    def request_stop(self, cause: str) -> None:
        """Disarm, and make the present or the next wait fail."""
        self.armed, self._stop_cause = False, cause

    def _on_stop(self, _request: Any, _response: Any) -> Any:
        self.request_stop(f"Stopped through `{topics.STOP}`.")
        return Trigger.Response(success=True, message="Stopping, and disarmed.")

    @property
    def blowing(self) -> bool:
        """Whether a blower may be on."""
        return bool(self._blowing)

    def send(self, client: Any, command: Any) -> Any:
        """Send a trajectory that has passed the safety stage, or switch a tool."""
        if not self.armed:
            raise Unsafe(self._stop_cause or "The robot is not enabled.")
        # The safety stage checked the arms at equal times, and a paused one would start by itself.
        seen, in_step = sliders(self.sensors)
        if isinstance(client, Controller) and not in_step:
            raise Unsafe(f"Refused to move: the speed scaling is {seen}. {SLIDER_REMEDY}")
        self._pending = [*(each for each in self._pending if not each.done), client.send(command)]
        return self._pending[-1]

    def switch(self, arms: list[str], on: bool) -> dict[str, bool]:
        """Switch tools together, and return which of them hold something."""
        self.tools_on |= dict.fromkeys(arms)
        self._blowing |= {arm for arm in arms if on and self._arms[arm].tool == "blower"}
        sent = {arm: self.send(self.tools[arm], on) for arm in arms}
        for each in sent.values():
            self.wait(f"{each.name} to answer", lambda: each.done, self._safety.answer_seconds)  # noqa: B023
        held = {arm: self.tools[arm].holds(sent[arm], on) for arm in arms}
        self.tools_on |= dict.fromkeys(arms, on)
        self._blowing -= set() if on else set(arms)
        return held

    def spin(self, *, watching: bool = True) -> None:
        """Run a callback. Raise after a stop or, when `watching`, if a sensor or node is gone."""
        self._node.check_stopping()
        self._node.spin_once(_SPIN_SECONDS)
        self.patience.tick()
        if cause := self._stop_cause:
            self._stop_cause = ""
            raise RobotLearningError(cause)
        if not (watching or self._blowing):
            return
        for arm, sensors in self.sensors.items():
            if self.patience.now - sensors.joints_heard > self._safety.stale_seconds:
                raise RobotLearningError(
                    f"The joint states of the {arm} arm are stale: on "
                    f"{sensors.driver.joint_states}, {sensors.trouble} for "
                    f"{self._safety.stale_seconds:g} s."
                )
        for name in _NEEDED_NODES:
            if self.heartbeats.silence(name) > self._safety.runner_seconds:
                raise RobotLearningError(f"{name} is dead: it has stopped reporting.")

    def wait(self, what: str, done: Callable[[], object], seconds: float) -> None:
        """Watch until `done`, for at most `seconds`."""
        deadline = self.patience.now + seconds
        # A simulator's clock stops with it, and `patience` with that.
        last_resort = time.monotonic() + seconds + self._node.parameter("timeout")
        while not done():
            if self.patience.now > deadline or time.monotonic() > last_resort:
                raise RobotLearningError(f"Waited {seconds:g} s for {what}.")
            self.spin()

    def halt(self) -> None:
        """Cancel every goal, stop the air and disarm. Grippers keep hold, so that nothing drops."""
        self.armed = False
        for each in self._pending:
            each.cancel()
        self.stop_air(self._pending)

    def stop_air(self, awaited: list[Any] | None = None) -> None:
        """Switch the blowers off, whatever else is wrong."""
        sent = {arm: self.tools[arm].send(False) for arm in self._blowing | self._unconfirmed}
        waiting, deadline = [*sent.values(), *(awaited or ())], time.monotonic() + HALT_SECONDS
        while not all(each.done for each in waiting) and time.monotonic() < deadline:
            self._node.spin_once(_SPIN_SECONDS)
        refused = [each for each in sent.values() if each.done and not each.future.result().success]
        self._unconfirmed = {arm for arm, each in sent.items() if not each.done or each in refused}
        if names := [each.name for each in waiting if not each.done or each in refused]:
            self._node.warn(f"{', '.join(names)} did not confirm the stop. Stop it by hand.")
        self.tools_on |= dict.fromkeys(self._blowing)
        self._blowing.clear()
        self._pending = [each for each in self._pending if each not in waiting]
