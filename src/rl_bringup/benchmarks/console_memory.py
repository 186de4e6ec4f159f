"""Whether memory stays flat while a page watches `cloth_sim`. Here `--episodes` counts minutes.

The graph keeps to the clock, as it does for a person. The page's window is small and its 3D view is
drawn only every few seconds, to spare a machine without a GPU. It still takes in every update.
"""

import subprocess
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import psutil

from rl_bringup.benchmarks._browser import DRAW_SELDOM, chromium, console
from rl_bringup.benchmarks.graph import bench_namespace
from rl_core.contracts.errors import RobotLearningError

EPISODES = 60

_SAMPLE_SECONDS = 10
_PARTS = 6  # of the run; the first warms up
_WINDOW = {"width": 640, "height": 400}


def _megabytes(processes: Iterable[psutil.Process]) -> float:
    """Return what the processes hold of their own. Shared libraries come and go with others."""
    total = 0
    for process in processes:
        with suppress(psutil.Error):
            memory = process.memory_info()
            total += memory.rss - memory.shared
    return total / 1e6


def _browsers() -> list[psutil.Process]:
    ours = psutil.Process().children(recursive=True)
    return [p for p in psutil.process_iter(["name"]) if p in ours and "chrom" in p.info["name"]]


def measure(minutes: int) -> dict[str, Any]:
    """Return the median megabytes in each sixth of the run, and their growth after the first."""
    namespace = bench_namespace()
    launch = [sys.executable, "-m", "rl_bringup", "launch", "cloth_sim", f"namespace:={namespace}"]
    launch += ["episodes:=1000000", "gui:=false", "pictures:=false"]
    samples: list[list[float]] = []
    with (
        TemporaryDirectory() as out,
        console(namespace) as (address, console_pid),
        chromium() as browser,
        subprocess.Popen([*launch, f"out:={out}"], stdout=sys.stderr) as graph,
    ):
        try:
            page = browser.new_page(viewport=_WINDOW)
            page.set_default_timeout(600_000)
            page.add_init_script(DRAW_SELDOM)
            page.goto(address)
            page.click("#pace")
            end = time.monotonic() + 60 * minutes
            while time.monotonic() < end or len(samples) < _PARTS:
                page.wait_for_timeout(1000 * _SAMPLE_SECONDS)
                groups = {
                    "console": [psutil.Process(console_pid)],
                    "browser": _browsers(),
                    "graph": psutil.Process(graph.pid).children(),
                }
                samples.append([_megabytes(processes) for processes in groups.values()])
                print(*(f"{each:.0f}" for each in samples[-1]), "MB", file=sys.stderr)
                if graph.poll() is not None:
                    raise RobotLearningError("The graph has ended; its message is above.")
            page.locator("#headline", has_text="Running").wait_for()
            reached = page.inner_text("#episode")
        finally:
            graph.terminate()
    parts = np.array([np.median(part, axis=0) for part in np.array_split(samples, _PARTS)])
    return {
        "megabytes": dict(zip(groups, parts.T.tolist(), strict=True)),
        "growth_megabytes": dict(zip(groups, (parts[-1] - parts[1]).tolist(), strict=True)),
        "episode_reached": int(reached.split()[0]),
    }
