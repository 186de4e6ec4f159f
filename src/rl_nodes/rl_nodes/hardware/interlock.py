"""The one owner, enable and stop of a rig's drivers, whether they move arms or a base."""

import math
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from std_srvs.srv import Trigger

from rl_core.contracts.errors import RobotLearningError
from rl_core.control.trajectories import UnsafeCommand
from rl_nodes.common.node import Node
from rl_nodes.common.timeouts import DeadlineClock, Heartbeats
from rl_nodes.hardware.arm_clients import Goal
from rl_nodes.hardware.bond import HANGS, SUSPENDED, start_watchdog
from rl_nodes.hardware.ownership import DriverTaken, Ownership
from rl_nodes.hardware.presence import Presence
from rl_nodes.hardware.safe_states import HALT_SECONDS, SafeState, repeat_stop
from rl_nodes.messages import topics

SECONDS_TO_CLOSE = 4 * HALT_SECONDS  # a halt under way, the last one, and the watchdog's

_SPIN_SECONDS = 0.01


class WatchdogLost(RobotLearningError):
    """Nothing would stop the drivers if this process died, so it must end."""


class Interlock:
    """Decides whether anything may move. It starts disarmed, and every fault disarms it.

    Its user must `close` it.
    """

    def __init__(self, node: Node, state: SafeState) -> None:
        self._node = node
        self._state = state
        self._ownership = Ownership(node, state.drivers)
        self._is_owner = False  # until discovery has had time to show another
        self._bond, self._watchdog = start_watchdog(node, self._ownership.sockets)
        self._promised = math.inf
        self.clock = DeadlineClock(node)
        self.heartbeats = Heartbeats(node, self.clock)
        self.presence = Presence(node, self.clock)
        self.armed = False
        self._stop_cause = ""
        self._cancelled: list[Goal] = []  # trajectories that have yet to end after a halt
        node.ros.create_service(Trigger, topics.STOP, self._on_stop)

    def take_over(self) -> None:
        """Become the drivers' owner, once they have been found. Raise if another run is."""
        self._node.wait_for_discovery()
        self._check_ownership()
        self._is_owner = True

    def wait_for_watchdog(self) -> None:
        """Return once the watchdog has found the drivers too."""
        bond = self._bond
        self._node.wait_for("the watchdog", lambda: bond.trouble() or bond.heard)
        self._check_watchdog()
        self._check_ownership()
        self._beat()

    def _check_ownership(self) -> None:
        try:
            self._ownership.check()
        except DriverTaken:
            self._is_owner = False
            raise

    def _check_watchdog(self) -> None:
        if trouble := self._bond.trouble():
            self.armed = False
            raise WatchdogLost(f"The watchdog {trouble}, and nothing may move without it.")

    def arm(self) -> None:
        """Allow motion, unless a stop has come meanwhile."""
        self._check_ownership()
        self.armed = not self._stop_cause

    def request_stop(self, cause: str) -> None:
        """Disarm, and make the present or the next wait fail."""
        self.armed = False
        self._stop_cause = cause

    def _on_stop(self, _request: Any, _response: Any) -> Any:
        self.request_stop(f"Stopped through `{topics.STOP}`.")
        return Trigger.Response(success=True, message="Stopping, and disarmed.")

    def check_may_move(self) -> None:
        """Raise unless a command to move may be sent now."""
        self._node.check_stopping()
        self._check_watchdog()
        if not self.armed:
            raise UnsafeCommand(self._stop_cause or "The robot is not enabled.")

    def promise(self, seconds: float) -> None:
        """Have the watchdog stop the drivers if this thread does not spin for `seconds`."""
        self._promised = seconds
        self._beat()

    def _beat(self) -> None:
        if self._is_owner:
            self._bond.beat(self._promised)

    def spin(self, *, watching: bool = True) -> None:
        """Run a callback. Raise after a stop or, when `watching`, if a sensor is silent."""
        self._node.check_stopping()
        self._node.spin_once(_SPIN_SECONDS)
        self.clock.tick()
        self._beat()
        self._check_watchdog()
        if loss := self.presence.loss():
            self.presence.forget()
            self.request_stop(self._stop_cause or loss)
        if cause := self._stop_cause:
            self._stop_cause = ""
            raise RobotLearningError(cause)

    def wait(self, what: str, done: Callable[[], object], seconds: float) -> None:
        """Watch until `done`, for at most `seconds`."""
        deadline = self.clock.now + seconds
        # A simulator's clock stops with it, and ours with that.
        last_resort = time.monotonic() + seconds + self._node.parameter("timeout")
        while not done():
            if self.clock.now > deadline or time.monotonic() > last_resort:
                raise RobotLearningError(f"Waited {seconds:g} s for {what}.")
            self.spin()

    def halt(self) -> bool:
        """Disarm and make the drivers safe. Return whether they have confirmed it."""
        self.armed = False
        self.presence.forget()
        stop = self._state.command
        if self._is_owner and not repeat_stop(self._node, stop, self._beat, self._cancelled):
            return False
        self.promise(math.inf)
        return True

    def close(self) -> None:
        """Halt, and end the watchdog. If the halt has failed, it tries too."""
        if self.halt():
            self._bond.dismiss()
        self._bond.cut()
        if self._bond.trouble() in (SUSPENDED, HANGS):
            # If it woke later, it would stop the drivers of whichever run has them by then.
            self._watchdog.kill()
        elif not self._bond.heard:
            self._watchdog.terminate()
        with suppress(subprocess.TimeoutExpired):
            self._watchdog.wait(HALT_SECONDS + 1)
        for claim in self._ownership.sockets:
            claim.close()
