"""Ends a run at a point where it can be saved."""

import math
import signal
import threading
import time
from collections.abc import Collection
from concurrent.futures import FIRST_EXCEPTION, Future, wait
from types import FrameType
from typing import Any

_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_REPEAT_SECONDS = 1.0  # wrappers such as `timeout` deliver one request twice


class StopRequest:
    """Catches Ctrl-C and SIGTERM within its block, as `signal`. A second Ctrl-C interrupts."""

    def __init__(self) -> None:
        self.signal: int | None = None
        self._since = math.inf

    def __enter__(self) -> "StopRequest":
        # Only the main thread may catch signals, and a script may start a run in another.
        caught = _SIGNALS if threading.current_thread() is threading.main_thread() else ()
        self._handlers = {number: signal.signal(number, self._handle) for number in caught}
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._handlers.items():
            signal.signal(number, handler)

    def _handle(self, number: int, _frame: FrameType | None) -> None:
        if self.signal is None:
            self.signal = number
            self._since = time.monotonic()
        elif number == signal.SIGINT and time.monotonic() - self._since > _REPEAT_SECONDS:
            raise KeyboardInterrupt

    @property
    def exit_status(self) -> int:
        """0, or the shell's status for the signal that stopped the run."""
        return 0 if self.signal is None else 128 + self.signal

    @property
    def cause(self) -> str | None:
        """The signal that stopped the run, in words."""
        return None if self.signal is None else f"Stopped by {signal.Signals(self.signal).name}."

    def wait_for(self, jobs: Collection[Future[Any]], deadline: float = math.inf) -> bool:
        """Return True once all are done, or False at a signal or `deadline` (monotonic seconds).

        Raises what a job raised.
        """
        while self.signal is None and time.monotonic() < deadline:
            done, pending = wait(jobs, timeout=0.1, return_when=FIRST_EXCEPTION)
            for job in done:
                job.result()
            if not pending:
                return True
        return False
