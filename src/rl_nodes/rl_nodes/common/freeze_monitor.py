"""Tells a frozen node from a busy one, by what the kernel says of its threads.

Heartbeats cannot: a node that compiles sends none, and one that Fast DDS has deafened sends them
still. `ros2 launch` imports this in a Python that may lack our libraries, so it uses none.
"""

import os
import signal
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from rl_nodes.common.exit_causes import note_cause

# Time is counted in looks, so that none passes while the onlooker is itself suspended or starved.
LOOK_SECONDS = 0.5
_SUSPENDED_SECONDS = 5.0
_DEADLOCKED_SECONDS = 4.0
_SAVING_SECONDS = 8.0  # a deadlocked node ends itself, unless the GIL is caught in the deadlock


class _Thread(NamedTuple):
    name: str
    state: str
    switches: int


def _read_thread(folder: Path) -> _Thread:
    lines = (folder / "status").read_text(errors="replace").splitlines()
    fields = dict(line.partition(":\t")[::2] for line in lines)
    switches = sum(int(fields[key]) for key in fields if key.endswith("ctxt_switches"))
    return _Thread(fields["Name"], fields["State"][0], switches)


def _is_suspended(pid: int) -> bool:
    try:
        return _read_thread(Path(f"/proc/{pid}")).state == "T"  # under a debugger it is "t"
    except OSError:
        return False


def _waits_without_deadline(folder: Path) -> bool:
    """The file holds a call's number and arguments, and a futex's fourth is its timeout."""
    try:
        return (folder / "syscall").read_text().split()[4:5] == ["0x0"]
    except OSError:
        return False


class Deadlock:
    """Watches the thread that runs Fast DDS's timers, which never needs the GIL.

    While healthy, it sleeps until its next timer. In the deadlock (docs/graph.md) it waits for the
    discovery lock, whose holder waits for it to be idle.
    """

    def __init__(self, pid: int) -> None:
        self._folder = Path(f"/proc/{pid}/task")
        self._timers: list[Path] = []
        self._threads: dict[Path, _Thread] = {}
        self._seconds = 0.0

    def look(self, grace: float = 0.0) -> bool:
        """Return whether the process has been deadlocked for `grace` seconds more than it takes."""
        if self._timers and not any(map(_waits_without_deadline, self._timers)):
            # Reading every thread of a healthy node would take its core from it.
            self._timers = list(filter(Path.exists, self._timers))
            self._seconds = 0.0
            return False
        try:
            threads = {folder: _read_thread(folder) for folder in self._folder.iterdir()}
        except OSError:  # a thread has just ended
            return False
        unmoved = dict(threads.items() & self._threads.items())
        self._threads = threads
        self._timers = [folder for folder in threads if threads[folder].name.startswith("dds.ev.")]
        if not any(map(_waits_without_deadline, unmoved.keys() & self._timers)):
            self._seconds = 0.0
        elif all(each.state == "S" for each in unmoved.values()):
            # Otherwise the lock's holder may only be waiting for a core, the disk or SIGCONT.
            self._seconds += LOOK_SECONDS
        return self._seconds >= _DEADLOCKED_SECONDS + grace


class FreezeMonitor:
    """Names and ends a launcher's frozen nodes. The launcher then sees them exit."""

    def __init__(self, causes_folder: str) -> None:
        self._causes_folder = causes_folder
        self._causes: dict[str, str] = {}
        self._deadlocks: dict[str, Deadlock] = {}
        self._suspended: dict[str, float] = {}  # for how many seconds
        self._last_look = 0.0

    def look(self, pids: Mapping[str, int]) -> None:
        """End those of the running nodes that are frozen. Call it every `LOOK_SECONDS`."""
        if time.monotonic() < self._last_look + LOOK_SECONDS:
            return
        self._last_look = time.monotonic()
        suspended = [name for name, pid in pids.items() if _is_suspended(pid)]
        if len(suspended) == len(pids) > 1:  # a pause, in which nobody waits for anybody
            suspended = []
        self._suspended = {name: self._suspended.get(name, 0) + LOOK_SECONDS for name in suspended}
        for name, pid in pids.items():
            if self._deadlocks.setdefault(name, Deadlock(pid)).look(_SAVING_SECONDS):
                self._end(name, pid, "deadlocked in Fast DDS", signal.SIGKILL)
            elif self._suspended.get(name, 0) > _SUSPENDED_SECONDS:
                del self._suspended[name]
                number = signal.SIGKILL if name in self._causes else signal.SIGTERM
                self._end(name, pid, "suspended while the others ran", number)

    def cause(self, exits: Mapping[str, int]) -> str | None:
        """Return why the run failed, if the first of the nodes to exit was frozen."""
        return self._causes.get(next(iter(exits)))

    def has_ended(self, name: str) -> bool:
        """Return whether a node was ended for being frozen."""
        return name in self._causes

    def _end(self, name: str, pid: int, how: str, number: int) -> None:
        cause = f"{name} froze: it was {how}."
        note_cause(name, cause, self._causes_folder)
        with suppress(ProcessLookupError):
            os.kill(pid, number)
            os.kill(pid, signal.SIGCONT)  # second, so that it wakes only to save and stop
        if name not in self._causes:
            self._causes[name] = cause
            print(f"rl: Ending {name}, which is {how}.", file=sys.stderr, flush=True)
