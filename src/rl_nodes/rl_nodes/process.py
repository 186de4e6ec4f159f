"""The life of a node's process: signals, heartbeat, exit status, and never outliving a launcher.

The node works in a second thread, so that this one answers while that one compiles or trains.
"""

import faulthandler
import os
import signal
import sys
import threading
import time
import traceback
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import psutil

from rl_core.contracts.errors import InputError, RobotLearningError
from rl_core.runs.threads import ONE_THREAD
from rl_nodes.common.broken_ports import remove_broken_ports
from rl_nodes.common.exit_causes import note_cause
from rl_nodes.common.freeze_monitor import LOOK_SECONDS, Deadlock
from rl_nodes.common.middleware import check_rmw, limit_discovery

if TYPE_CHECKING:
    from rl_nodes.common.node import Node

_HEARTBEAT_SECONDS = 0.5
_LEAVING_SECONDS = 20.0
_DDS_PROFILE = Path(__file__).with_name("fastdds.xml")


def _launcher_is_gone() -> bool:
    if "RL_LAUNCHER_PID" not in os.environ:
        return False
    try:
        return psutil.Process(int(os.environ["RL_LAUNCHER_PID"])).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


class NodeProcess:
    """Runs the class `NODE` of the module `rl_nodes.<name>`."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._node: Node | None = None
        self._stopping = threading.Event()
        self._signal = 0
        self._status: int | None = None

    def run(self) -> int:
        """Return the exit status once the node has ended, or has had its time to."""
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
                signal.signal(number, self._on_signal)
        worker = threading.Thread(target=self._work, daemon=True)
        worker.start()
        next_heartbeat = 0.0
        next_look = 0.0
        deadlock = Deadlock(os.getpid())
        is_deadlocked = False
        while worker.is_alive() and not (self._signal or is_deadlocked):
            if self._node is not None and time.monotonic() > next_heartbeat:
                self._node.publish_diagnostics()
                next_heartbeat = time.monotonic() + _HEARTBEAT_SECONDS
            if time.monotonic() > next_look:
                is_deadlocked = deadlock.look()
                next_look = time.monotonic() + LOOK_SECONDS
            if _launcher_is_gone():
                self._signal = signal.SIGHUP
            worker.join(0.1)
        self._stopping.set()
        if is_deadlocked:
            self._fail("This node is deadlocked in Fast DDS, and hears nothing. Start it again.", 1)
        if (node := self._node) is None:
            return self._status or 128 + self._signal
        worker.join(node.seconds_to_stop)
        if worker.is_alive() and node.has_work_to_save:
            self._fail(f"Gave up saving after {node.seconds_to_stop:g} s.", 1)
        status = self._status
        self._status = status or 0  # what the worker raises from here on is of our making
        if not is_deadlocked:  # it would never return
            # Fast DDS can still deadlock now, with the GIL held. This timer needs no GIL.
            faulthandler.dump_traceback_later(_LEAVING_SECONDS, exit=True)
            node.publish_diagnostics()  # its last figures, or why it has failed
            node.destroy_node()  # or Fast DDS leaves its segments in /dev/shm
        if status is not None:
            return status
        return 128 + self._signal if node.must_finish else 0

    def _on_signal(self, number: int, _frame: object) -> None:
        self._signal = self._signal or number

    def _work(self) -> None:
        try:
            limit_discovery()
            check_rmw()
            # Imported only now, so that Ctrl-C during these seconds prints no traceback.
            import rclpy

            from rl_nodes.common.node import Stopped

            node_type = import_module(f"rl_nodes.{self._name}").NODE
            remove_broken_ports()
            rclpy.init(signal_handler_options=rclpy.SignalHandlerOptions.NO)
            node = self._node = node_type(self._name, self._stopping)
            with suppress(Stopped):
                node.run()
                self._status = 0
        except (RobotLearningError, OSError) as error:
            self._fail(str(error), 2 if isinstance(error, InputError) else 1)
        except BaseException:
            self._fail(traceback.format_exc(), 1)

    def _fail(self, message: str, status: int) -> None:
        if self._status is None:
            self._status = status
            if self._node:
                self._node.failure = message
            note_cause(self._name, f"{self._name}: {message}")
            with suppress(OSError):  # a dead launcher takes our pipes with it
                print(f"{self._name}: {message}", file=sys.stderr, flush=True)


def main() -> NoReturn:
    """Run the node that the executable is named after."""
    os.environ.update(ONE_THREAD)  # as in `rl eval`, so that both choose the same actions
    os.environ.setdefault("FASTRTPS_DEFAULT_PROFILES_FILE", str(_DDS_PROFILE))
    status = NodeProcess(Path(sys.argv[0]).name).run()
    # The worker may still be inside a kernel, under which the interpreter cannot be torn down.
    os._exit(status)
