"""What the ROS graph costs: the same episodes through `rl launch`, and in one process.

A listener times the graph from outside, by the stamps on its small messages. The first episode of
each side is not timed, since it loads kernels and finishes discovery.
"""

import os
import subprocess
import sys
import time
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from rclpy.qos import QoSProfile
from rclpy.serialization import deserialize_message

from rl_bringup.graphs import SimGraph
from rl_core.contracts.data import Episode
from rl_core.contracts.errors import RobotLearningError
from rl_core.runs.display import stdout_to_stderr
from rl_core.runs.loop import play_episodes
from rl_core.runs.reporting.scores import Score, read_scores, score_episode
from rl_core.runs.resolution import SetupRequest, resolve
from rl_core.runs.setup import Setup
from rl_nodes.common.primitive_action import STATUS
from rl_nodes.common.self_test import lone_node
from rl_nodes.messages import topics

EPISODES = 20
_TAKE_SECONDS = 0.25  # a listener that woke for every message would take a core from the nodes
_QUEUE = QoSProfile(depth=1000)


@dataclass(frozen=True)
class _Stamps:
    """Sorted seconds on the nodes' clock."""

    ends: list[float]  # of resets and primitives
    frames: list[float]
    commands: list[float]  # when the bridge accepted each primitive


def _seconds(stamps: Iterable[Any]) -> list[float]:
    return sorted({stamp.sec + stamp.nanosec / 1e9 for stamp in stamps})


def _take_all(subscription: Any) -> Iterator[bytes]:
    while taken := subscription.handle.take_message(subscription.msg_type, True):
        yield taken[0]


def bench_namespace() -> str:
    """Return the namespace of the graphs that this process times."""
    return f"bench{os.getpid()}"


def _listen_to_launch(setup: Setup, episodes: int, out: Path, config: Path | None) -> _Stamps:
    namespace = bench_namespace()
    camera = topics.camera_topics(setup.task.make_perceiver().cameras[0])["info"]
    # Kept as bytes until the graph has ended, so that listening takes next to no time from it.
    heard: list[tuple[topics.Topic, list[bytes]]] = [
        (topic, []) for topic in (topics.FEEDBACK, camera, STATUS)
    ]
    words = [f"episodes:={episodes}", f"out:={out}", f"namespace:={namespace}", "gui:=false"]
    words += [f"policy:={setup.config.policy}", "pictures:=false", f"config:={config or ''}"]
    command = [sys.executable, "-m", "rl_bringup", "launch", SimGraph(setup.task_name).name]
    with lone_node("listener", namespace) as node:
        subscriptions = [
            node.create_subscription(topic.message_type, topic.name, lambda _: None, _QUEUE)
            for topic, _ in heard
        ]
        with subprocess.Popen([*command, *words], stdin=subprocess.DEVNULL) as launch:
            try:
                while launch.returncode is None:  # the nodes' own deadlines end it
                    time.sleep(_TAKE_SECONDS)
                    launch.poll()
                    for subscription, (_, messages) in zip(subscriptions, heard, strict=True):
                        messages += _take_all(subscription)
            finally:
                launch.terminate()
    if launch.returncode:
        raise RobotLearningError("The graph failed; its message is above.")
    ends, frames, statuses = (
        [deserialize_message(raw, topic.message_type) for raw in kept] for topic, kept in heard
    )
    return _Stamps(
        _seconds(message.header.stamp for message in ends),
        _seconds(message.header.stamp for message in frames),
        _seconds(goal.goal_info.stamp for message in statuses for goal in message.status_list),
    )


def time_launch(setup: Setup, episodes: int, untimed: int) -> tuple[float, list[Score]]:
    """Return a graph's seconds for `episodes` episodes after `untimed` others, and all scores."""
    with TemporaryDirectory() as folder:
        ends = _listen_to_launch(setup, episodes + untimed, Path(folder), None).ends
        scores = read_scores(Path(folder))
    commands = sum(score.steps + 1 for score in scores[untimed:])  # each also has a reset
    if len(ends) <= commands:
        raise RobotLearningError("The listener missed messages of the graph. Run this again.")
    return ends[-1] - ends[-commands - 1], scores


def _frame_to_command(stamps: _Stamps, since: float) -> list[float]:
    """Return the seconds from the frame that each command was chosen on to that command."""
    delays = []
    for command in stamps.commands[bisect_left(stamps.commands, since) :]:
        last_end = stamps.ends[bisect_left(stamps.ends, command) - 1]
        delays.append(command - stamps.frames[bisect_left(stamps.frames, last_end)])
    return delays


def _play_here(setup: Setup, like: list[Score]) -> tuple[float, list[Score]]:
    """Return the seconds from the end of the first episode to that of the last, and the scores."""
    ends = []
    scores = []

    def on_episode(episode: Episode) -> None:
        ends.append(time.monotonic())
        scores.append(score_episode(setup.task, episode))

    play_episodes(
        [setup.make_environment()],
        setup.make_policy(),
        [score.key for score in like],
        spec=setup.task.spec,
        run="",
        explore=False,
        on_episode=on_episode,
    )
    return ends[-1] - ends[0], scores


def time_graph(setup: Setup, episodes: int, config: Path | None = None) -> dict[str, Any]:
    """Time `episodes` episodes of a policy both ways. `config` is the file behind `setup`."""
    with stdout_to_stderr(), TemporaryDirectory() as folder:
        stamps = _listen_to_launch(setup, episodes + 1, Path(folder), config)
        scores = read_scores(Path(folder))
        seconds_here, scores_here = _play_here(setup, scores)
    primitives = sum(score.steps for score in scores[1:])
    if len(stamps.ends) <= primitives + episodes:
        raise RobotLearningError("The listener missed messages of the graph. Run this again.")
    start = stamps.ends[-(primitives + episodes) - 1]  # each episode also has a reset
    seconds = stamps.ends[-1] - start
    delays = 1000 * np.array(_frame_to_command(stamps, start))
    return {
        "ratios": {"in_process": seconds_here / seconds},
        "seconds": {"graph": seconds, "in_process": seconds_here},
        "added_ms_per_primitive": 1000 * (seconds - seconds_here) / primitives,
        "frame_to_command_ms": {"median": np.median(delays), "p99": np.percentile(delays, 99)},
        "commands": len(delays),
        "same_scores": scores == scores_here,
    }


def measure(episodes: int) -> dict[str, Any]:
    """Time cloth with its shipped policy."""
    setup = resolve(SetupRequest("cloth"))
    figures = time_graph(setup, episodes)
    rounds = episodes * setup.config.model_dump()["rounds"]
    rates = {side: rounds / seconds for side, seconds in figures["seconds"].items()}
    return figures | {"rounds_per_second": rates}
