"""Measures the time and memory that a run takes."""

import threading
import time
from contextlib import suppress

import psutil

_PERIOD = 0.5  # seconds


class Usage:
    """Wall-clock minutes, and the peak resident memory of this process and its descendants.

    Shared libraries count once for each process, so the memory errs on the high side.
    """

    def __init__(self, started: float | None = None) -> None:
        self.started = time.monotonic() if started is None else started
        self.earlier_minutes = 0.0  # of the commands that this one resumes
        self.peak_memory_gb = 0.0
        self.memory_gb: dict[str, float] = {}  # the newest sample, split between the processes
        self._ended = threading.Event()

    def __enter__(self) -> "Usage":
        self._sampler = threading.Thread(target=self._watch, daemon=True)
        self._sampler.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._ended.set()
        self._sampler.join()

    def _watch(self) -> None:
        while not self._ended.wait(_PERIOD):
            self._sample()

    def _sample(self) -> None:
        parent = psutil.Process()
        workers = 0.0
        for process in parent.children(recursive=True):
            with suppress(psutil.Error):
                workers += process.memory_info().rss / 1e9
        own = parent.memory_info().rss / 1e9
        self.memory_gb = {"learner_memory_gb": own, "workers_memory_gb": workers}
        self.peak_memory_gb = max(self.peak_memory_gb, own + workers)

    def figures(self) -> dict[str, float]:
        """Return the totals so far."""
        self._sample()
        minutes = self.earlier_minutes + (time.monotonic() - self.started) / 60
        return {"minutes": round(minutes, 3), "peak_memory_gb": round(self.peak_memory_gb, 3)}
