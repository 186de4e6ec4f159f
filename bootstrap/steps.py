"""Runs the steps of a set-up side by side, shows their progress, and remembers the finished."""

import os
import re
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path

_REDRAW_SECONDS = 0.25
_QUIET_SECONDS = 30.0  # in a log file, the longest time without a line
_SHOWN_LINES = 25  # of a failed command
# What uv, pip and colcon print as they begin and end one item.
_BEGUN = re.compile(r"^ *(?:Downloading|Building|Starting >>>) ([\w.-]+)")
_ENDED = re.compile(r"^ *(?:Downloaded|Built|Finished <<<) ([\w.-]+)")
_CURRENT = re.compile(r"^(?:Collecting ([\w.-]+)|(Installing) collected packages)")


class StepFailed(Exception):
    """A command of a step failed. Its text is the end of the command's output."""


class Work:
    """A step under way. It runs commands, logs their output, and reads their progress from it."""

    def __init__(self, log: Path) -> None:
        self.log = log
        self.notes: list[str] = []  # for the user, once the step has ended
        self.progress = ""
        self._began = time.monotonic()
        log.write_text("")

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._began

    def run(self, *command: str | Path, env: Mapping[str, str] | None = None) -> None:
        """Run a command. `env` is added to this process's environment."""
        lines = deque[str](maxlen=_SHOWN_LINES)
        open_items: list[str] = []
        ended = 0
        # The command inherits the lock of ./rl, so that an orphan still holds up a second set-up.
        with (
            self.log.open("a", encoding="utf-8", buffering=1) as log,
            subprocess.Popen(
                command,
                env={**os.environ, "PYTHONUNBUFFERED": "1", **(env or {})},
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                errors="replace",
                close_fds=False,
            ) as process,
        ):
            for line in process.stdout or ():
                log.write(line)
                lines.append(line)
                if found := _BEGUN.match(line):
                    open_items.append(found[1])
                elif (found := _ENDED.match(line)) and found[1] in open_items:
                    open_items.remove(found[1])
                    ended += 1
                elif found := _CURRENT.match(line):
                    open_items = [found[1] or "unpacking"]
                self.progress = ", ".join([f"{ended} done"] * bool(ended) + open_items)
        self.progress = ""
        if process.returncode:
            raise StepFailed("".join(lines))


@dataclass(frozen=True)
class Step:
    """One part of the set-up. It is repeated whenever `inputs` differs from the last time."""

    name: str
    title: str
    inputs: str
    perform: Callable[[Work], None]
    after: tuple[str, ...] = ()  # the names of earlier steps
    essential: bool = True  # if not, the command runs even though this step has failed

    def is_done(self, state: Path) -> bool:
        mark = state / self.name
        return mark.is_file() and mark.read_text() == self.inputs


class _Display:
    """On a terminal, a line for each running step that is redrawn. Elsewhere, lines are added."""

    def __init__(self) -> None:
        self.running: dict[str, Work] = {}  # by title
        self._is_live = sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
        self._lock = threading.Lock()
        self._drawn = 0
        self._last_line = time.monotonic()

    def begin(self, title: str, work: Work) -> None:
        self.running[title] = work
        if not self._is_live:
            self.show(f"rl: {title} ...")

    def show(self, *messages: str) -> None:
        with self._lock:
            statuses = [
                f"rl: {title} ... {work.seconds:.0f} s  {work.progress}".rstrip()
                for title, work in self.running.copy().items()
            ]
            lines = list(messages)
            if self._is_live:
                width = os.get_terminal_size(sys.stderr.fileno()).columns or 80
                sys.stderr.write("\x1b[F\x1b[K" * self._drawn)
                lines += [status[: width - 1] for status in statuses]
                self._drawn = len(statuses)
            elif not lines and time.monotonic() > self._last_line + _QUIET_SECONDS:
                lines = statuses
            if lines:
                print(*lines, sep="\n", file=sys.stderr, flush=True)
                self._last_line = time.monotonic()


def run_steps(steps: Sequence[Step], state: Path) -> bool:
    """Perform each step once those that it comes after are done. Return whether that succeeded."""
    display = _Display()
    futures: dict[str, Future[bool]] = {}

    def perform(step: Step, title: str, earlier: list[Future[bool]]) -> bool:
        if not all(each.result() for each in earlier):
            return False
        (state / step.name).unlink(missing_ok=True)
        work = Work(state / f"{step.name}.log")
        display.begin(title, work)
        try:
            step.perform(work)
            (state / step.name).write_text(step.inputs)
            ending = f"rl: {title}: done in {work.seconds:.0f} s."
            succeeded = True
        except (StepFailed, OSError) as error:
            remedy = "Run this again to go on from there." if step.essential else "Going on."
            ending = f"{str(error).rstrip()}\nrl: {title}: failed; see {work.log}. {remedy}"
            succeeded = not step.essential
        del display.running[title]
        display.show(*(f"rl: {note}" for note in work.notes), ending)
        return succeeded

    with ThreadPoolExecutor(len(steps)) as threads:
        for number, step in enumerate(steps, start=1):
            earlier = [futures[name] for name in step.after if name in futures]
            title = f"[{number}/{len(steps)}] {step.title}"
            futures[step.name] = threads.submit(perform, step, title, earlier)
        while wait(futures.values(), _REDRAW_SECONDS).not_done:
            display.show()
    return all(future.result() for future in futures.values())
