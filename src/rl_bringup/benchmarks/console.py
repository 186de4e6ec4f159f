"""What an open page costs: the same `cloth_sim` episodes alone, and watched through `rl console`.

The page is in a headless Chromium on this machine, which draws the 3D view without a GPU. A browser
on another machine takes none of our cores. A client that reads everything, and draws nothing,
stands for that one. A third client reads nothing, as a frozen page does.
"""

import json
import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any
from urllib.parse import urlsplit

from rl_bringup.benchmarks._browser import chromium, console
from rl_bringup.benchmarks.graph import bench_namespace, time_launch
from rl_core.contracts.errors import RobotLearningError
from rl_core.runs.display import stdout_to_stderr
from rl_core.runs.resolution import SetupRequest, resolve

EPISODES = 15

_UNTIMED = 4  # episodes, during which the console and the page load the robot
_LAPTOP = {"width": 1366, "height": 768}


@contextmanager
def _local_page(address: str) -> Iterator[None]:
    with chromium() as browser:
        page = browser.new_page(viewport=_LAPTOP)
        page.goto(address)
        yield
        if not (page.locator("#panels canvas").count() and page.locator("iframe").count()):
            raise RobotLearningError("The page has shown nothing of the graph.")


@contextmanager
def _client(address: str, *, reads: bool) -> Iterator[None]:
    from websockets.exceptions import ConnectionClosed
    from websockets.sync.client import connect

    from rl_nodes.web.viser_host import SUBPROTOCOL

    parts = urlsplit(address)
    open_socket: Any = partial(connect, max_size=None, close_timeout=1)

    def read(socket: Any) -> None:
        with suppress(ConnectionClosed):
            for message in socket:
                if isinstance(message, str):
                    socket.send(json.dumps({"do": "seen", "tick": json.loads(message)["tick"]}))

    commands = f"ws://{parts.netloc}/socket?{parts.query}"
    with (
        ThreadPoolExecutor() as pool,
        open_socket(commands, origin=f"http://{parts.netloc}") as page,
    ):
        first = json.loads(page.recv())
        page.send(json.dumps({"do": "seen", "tick": first["tick"]}))
        view = f"ws://{parts.netloc}{first['scene']}"
        with open_socket(view, origin="null", subprotocols=[SUBPROTOCOL]) as scene:
            for socket in (page, scene) if reads else ():
                pool.submit(read, socket)
            yield


def _seconds_of_ended_children() -> float:
    times = os.times()
    return times.children_user + times.children_system


def measure(episodes: int) -> dict[str, Any]:
    """Time the graph alone, in each of the three ways, and alone again."""
    setup = resolve(SetupRequest("cloth"))
    watchers = {
        "local_page": _local_page,
        "remote_page": partial(_client, reads=True),
        "frozen_page": partial(_client, reads=False),
    }
    runs = {}
    processor_seconds = {}

    def run(name: str) -> None:
        before = _seconds_of_ended_children()
        runs[name] = time_launch(setup, episodes, _UNTIMED)
        processor_seconds[name] = _seconds_of_ended_children() - before

    with stdout_to_stderr():
        run("alone_before")
        for name, watch in watchers.items():
            with console(bench_namespace()) as (address, _), watch(address):  # type: ignore[operator]
                run(name)
        run("alone_after")
    seconds = {name: taken for name, (taken, _) in runs.items()}
    alone = (seconds["alone_before"] + seconds["alone_after"]) / 2
    return {
        "ratios": {name: alone / seconds[name] for name in watchers},
        "percent_longer": {name: 100 * (seconds[name] / alone - 1) for name in watchers},
        "seconds": seconds,
        "processor_seconds": processor_seconds,
        "same_scores": all(scores == runs["alone_before"][1] for _, scores in runs.values()),
    }
