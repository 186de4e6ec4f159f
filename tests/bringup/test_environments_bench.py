"""`rl bench environments`."""

import json

import pytest


@pytest.mark.learning
def test_it_times_each_task_both_ways(rl_here):
    figures = json.loads(rl_here("bench", "environments", "--episodes", 1, "--json").stdout)
    for task in ("cloth", "push_grasp", "articulated"):
        speeds = figures[task]["steps_per_second"], figures[task]["loop_steps_per_second"]
        assert figures["ratios"][f"{task}_bare_loop"] == pytest.approx(speeds[0] / speeds[1])
