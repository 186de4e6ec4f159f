"""`rl bench graph` listens to a real launch. No figure is held to a speed."""

import json

import pytest
from setups import shipped_setup

from rl_bringup.benchmarks.graph import time_graph


@pytest.mark.process
def test_the_listener_times_every_command_of_the_same_episodes(domain, tmp_path):
    # The untimed episode must outlast discovery, and DDS repeats an announcement only after 3 s.
    (config := tmp_path / "slow.yaml").write_text("world: {step_seconds: 1.2}\n")
    setup = shipped_setup("toy", policy="random", config=config)
    figures = json.loads(json.dumps(time_graph(setup, 4, config)))
    assert figures["same_scores"] and figures["commands"] == 4 * 3
    delays = figures["frame_to_command_ms"]
    seconds = figures["seconds"]
    assert 0 < delays["median"] <= delays["p99"] < 1000 * seconds["graph"]
    assert figures["ratios"]["in_process"] == seconds["in_process"] / seconds["graph"]
