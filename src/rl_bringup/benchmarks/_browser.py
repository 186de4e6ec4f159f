"""A console, and a headless Chromium in which benchmarks and tests open its page."""

import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from rl_core.contracts.errors import InputError, RobotLearningError

# A page's first script, after which its 3D view takes in every update but spares the processor.
DRAW_SELDOM = """if (window !== top) {
  const nextFrame = requestAnimationFrame;
  requestAnimationFrame = (draw) => setTimeout(() => nextFrame(draw), 3000);
}"""

_NAMES = ("chromium", "chromium-browser", "google-chrome")
_FLAGS = (
    "--disable-quic",
    "--enable-unsafe-swiftshader",  # WebGL without a GPU
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",  # as if there were no internet
)


def find_chromium() -> str | None:
    """Return the path of its executable, if it is installed."""
    return next(filter(None, map(shutil.which, _NAMES)), None)


@contextmanager
def chromium() -> Iterator[Any]:
    """Yield Playwright's browser, and close it."""
    from playwright.sync_api import sync_playwright

    if (path := find_chromium()) is None:
        raise InputError("This needs Chromium on the PATH. Install the package `chromium`.")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=_FLAGS)
        try:
            yield browser
        finally:
            browser.close()


@contextmanager
def console(namespace: str) -> Iterator[tuple[str, int]]:
    """Run `rl console`, and yield its address and its process id."""
    command = [sys.executable, "-m", "rl_bringup", "console", "--namespace", namespace]
    # As in a terminal of its own. A busy Linux shares the processor out by session.
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, start_new_session=True
    ) as process:
        try:
            assert process.stdout
            if not (line := process.stdout.readline()).startswith("Console: "):
                raise RobotLearningError("The console did not start; its message is above.")
            yield line.split()[1], process.pid
        finally:
            process.terminate()
