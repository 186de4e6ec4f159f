"""`rl bench graph` listens to a real launch. No figure is held to a speed."""

import json

from rl_bringup.benchmarks.graph import time_graph
from rl_core.runs.setup import resolve


def test_the_listener_times_every_command_of_the_same_episodes(domain):
    figures = json.loads(json.dumps(time_graph(resolve("toy", policy="random"), 4)))
    assert figures["same_scores"] and figures["commands"] == 4 * 3
    delays, seconds = figures["frame_to_command_ms"], figures["seconds"]
    assert 0 < delays["median"] <= delays["p99"] < 1000 * seconds["graph"]
    assert figures["ratios"]["in_process"] == seconds["in_process"] / seconds["graph"]
