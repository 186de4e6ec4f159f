"""Makes a rig's drivers safe when the bridge that started it dies, is suspended or hangs."""

import os
import signal
import socket
import sys
from contextlib import suppress

import psutil

from rl_core.contracts.errors import InputError, RobotLearningError
from rl_nodes.common.node import Node
from rl_nodes.hardware.bond import HANGS, Bond
from rl_nodes.hardware.safe_states import (
    HALT_SECONDS,
    ArmsAtRest,
    BaseAtRest,
    SafeState,
    repeat_stop,
)
from rl_nodes.hardware.wiring import Wiring, any_wiring

_LOOK_SECONDS = 0.02
_OWN_SECONDS = 3.0  # of silence, after which the bridge takes this process to hang


class Watchdog(Node):
    """Watches one bridge. It acts once and ends, and the bridge does not go on without it."""

    seconds_to_stop = 2 * HALT_SECONDS

    def run(self) -> None:
        """Watch until the bridge has gone."""
        parent = os.getppid()
        try:
            bond = Bond(socket.socket(fileno=sys.stdin.fileno()), parent)
        except OSError as error:
            raise InputError("A bridge starts its own watchdog. Start the bridge.") from error
        bridge = "The bridge"
        with suppress(psutil.Error):
            bridge = psutil.Process(parent).name()
        wiring = any_wiring(self)
        state = ArmsAtRest(self, wiring) if isinstance(wiring, Wiring) else BaseAtRest(self, wiring)
        try:
            self._watch(bond, state)
        finally:
            bond.cut()
            # A bridge beats only once it is sure that the drivers are no other run's.
            is_needed = bond.heard and not bond.dismissed
            if is_needed:
                repeat_stop(self, state.command, lambda: None)
        if is_needed and (trouble := bond.trouble()):
            if trouble == HANGS and os.getppid() == parent:
                os.kill(parent, signal.SIGTERM)  # nothing else would end it, and the run with it
            raise RobotLearningError(f"{bridge} {trouble}, so the drivers were told to stop.")

    def _watch(self, bond: Bond, state: SafeState) -> None:
        while not (bond.trouble() or self.stopping.is_set()):
            if self.status == "ready":
                bond.beat(_OWN_SECONDS)
            elif state.is_ready():
                self.wait_for_discovery()
                self.status = "ready"
            bond.wait(_LOOK_SECONDS)


NODE = Watchdog
