"""How a bridge and its watchdog each know that the other still works.

It is a socket and no topic, so that a death is heard at once, and DDS cannot take both down.
"""

import json
import math
import os
import select
import socket
import struct
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import psutil
from ament_index_python import get_package_prefix

from rl_nodes.common.node import Node

ENDED = "has ended"
SUSPENDED = "is suspended"
HANGS = "hangs"

_BEAT = struct.Struct("d")  # the seconds within which the next beat will come
_DISMISSED = -1.0
_BEAT_SECONDS = 0.02
# A longer pause between two looks was this process's own, so it does not count against the other.
_LONGEST_LOOK = 0.1


class Bond:
    """One end of the socket between the two. Once it has found trouble at the other, that stays."""

    def __init__(self, end: socket.socket, other: int) -> None:
        """`other` is the id of the process at the other end."""
        end.setblocking(False)
        self._end = end
        self._other = other
        self.heard = False
        self.dismissed = False  # the other end has left everything safe
        self._trouble = ""
        self._seconds_left = math.inf
        self._looked_at = time.monotonic()
        self._promised = math.nan
        self._next_beat = 0.0

    def beat(self, seconds: float) -> None:
        """Promise the next beat within `seconds`, which may be infinite."""
        now = time.monotonic()
        if seconds != self._promised or now > self._next_beat:
            with suppress(OSError):  # it is gone or does not read, which `trouble` will tell
                self._end.send(_BEAT.pack(seconds))
                self._promised = seconds
            self._next_beat = now + _BEAT_SECONDS

    def dismiss(self) -> None:
        """Tell the other end that there is nothing left to guard."""
        self.beat(_DISMISSED)

    def cut(self) -> None:
        """Make the other end find trouble, as soon as it looks."""
        with suppress(OSError):
            self._end.shutdown(socket.SHUT_WR)

    def wait(self, seconds: float) -> None:
        """Sleep, but only until the other end beats or dies."""
        select.select([self._end], [], [], seconds)

    def trouble(self) -> str:
        """Return what has become of the other process, such as `ENDED`; empty if it is well."""
        self._trouble = self._trouble or self._look()
        return self._trouble

    def _look(self) -> str:
        now = time.monotonic()
        self._seconds_left -= min(now - self._looked_at, _LONGEST_LOOK)
        self._looked_at = now
        try:
            while beat := self._end.recv(_BEAT.size):
                (self._seconds_left,) = _BEAT.unpack(beat)
                self.heard = True
                self.dismissed = self._seconds_left == _DISMISSED
            return ENDED
        except BlockingIOError:
            pass
        except ConnectionResetError:  # it left some of our beats unread, but may have dismissed us
            return self._look()
        with suppress(psutil.Error):
            if psutil.Process(self._other).status() == psutil.STATUS_STOPPED:
                return SUSPENDED
        return HANGS if self._seconds_left < 0 else ""


def start_watchdog(
    node: Node, claims: Sequence[socket.socket]
) -> tuple[Bond, "subprocess.Popen[bytes]"]:
    """Start the node `watchdog` for a node's rig. It holds the `claims` until it has done."""
    ours, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    # It takes the node's own remappings. The first of a name counts, but a parameter's last value.
    words = ["--ros-args", "-r", "__node:=watchdog", "-r", f"__ns:={node.ros.get_namespace()}"]
    words += ["--", *sys.argv[1:], "--ros-args", "-p", "use_sim_time:=false"]
    for name in ("rig", "drivers"):
        words += ["-p", f"{name}:={json.dumps(node.parameter(name), ensure_ascii=False)}"]
    # It must outlive the launcher too.
    environment = {key: value for key, value in os.environ.items() if key != "RL_LAUNCHER_PID"}
    environment["ROS_DOMAIN_ID"] = str(node.ros.context.get_domain_id())
    executable = Path(get_package_prefix("rl_nodes"), "lib", "rl_nodes", "watchdog")
    with theirs:
        process = subprocess.Popen(
            [str(executable), *words],
            stdin=theirs.fileno(),
            env=environment,
            pass_fds=[claim.fileno() for claim in claims],
            start_new_session=True,  # so that Ctrl-Z, or a kill of the whole graph, spares it
        )
    return Bond(ours, process.pid), process
