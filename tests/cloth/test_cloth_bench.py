"""`rl bench` gives the figures that the docs quote."""

import json
import subprocess
import sys


def bench(name):
    command = [sys.executable, "-m", "rl_bringup", "bench", name, "--episodes", "1", "--json"]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


def test_the_ceiling_with_air_is_above_that_without():
    coverage = bench("cloth_ceiling")["coverage"]
    assert coverage["blow"]["round_5"]["mean"] > coverage["nothing"]["round_1"]["mean"] + 0.1


def test_the_physics_is_measured_over_whole_episodes():
    assert 0 < bench("cloth_physics")["worst_edge_strain_after_a_primitive"]["worst"] < 0.1


def test_the_speed_ratio_follows_from_the_raw_figures():
    figures = bench("cloth_solver")
    seconds = figures["cpu_seconds_per_heap"]
    assert figures["ratios"] == {"general_path": seconds["general_path"] / seconds["grid_path"]}
