"""`rl bench` gives the figures that the docs quote."""

import json
import os
import sys
from functools import partial

import numpy as np
import pytest

from rl_bringup import cli
from rl_bringup.benchmarks import cloth, cloth_ceiling, cloth_physics
from rl_bringup.benchmarks.cloth_engines.drop import make_drop
from rl_bringup.benchmarks.cloth_engines.mujoco_cloth import MuJoCoCloth
from rl_bringup.benchmarks.cloth_engines.our_cloth import OurCloth
from rl_bringup.benchmarks.cloth_engines.pybullet_cloth import PyBulletCloth
from rl_bringup.benchmarks.cloth_engines.trials import play, search
from rl_tasks.cloth.config import ClothConfig


@pytest.fixture
def bench(monkeypatch, capfd):
    """Run `rl bench` in this process, and return its figures."""
    monkeypatch.setattr(os, "environ", dict(os.environ))  # commands set thread limits

    def run(words):
        assert cli.main(["bench", "--json", *words.split()]) == 0
        return json.loads(capfd.readouterr().out)

    return run


@pytest.mark.learning
@pytest.mark.ci
def test_the_ceiling_with_air_is_above_that_without(bench):
    coverage = bench("cloth_ceiling --episodes 1")["coverage"]
    assert coverage["blow"]["round_5"]["mean"] > coverage["nothing"]["round_1"]["mean"] + 0.1


@pytest.mark.parametrize(
    "rounds", [1, pytest.param(5, marks=[pytest.mark.learning, pytest.mark.ci])]
)
def test_the_physics_is_measured_over_whole_episodes(rounds, bench, monkeypatch):
    monkeypatch.setattr(cloth_physics, "ClothConfig", partial(ClothConfig, rounds=rounds))
    figures = bench("cloth_physics --episodes 1")
    most_edges = figures["p99_edge_strain_after_a_primitive"]["worst"]
    assert 0 < most_edges < min(0.1, figures["worst_edge_strain_after_a_primitive"]["worst"])


@pytest.mark.learning
@pytest.mark.ci
def test_fabrics_keep_their_rigidity_and_heaps_are_about_as_high_as_real_ones(bench):
    figures = bench("cloth_fabrics --episodes 4")
    for by_spacing in figures["fabrics"].values():
        assert [tests["measured_over_set"] for tests in by_spacing.values()] == pytest.approx(
            [1, 1], abs=0.25
        )
    for name in ("small_heap", "shirt_heap"):
        heights = figures["heights_mm"][name]
        assert all(1 / 1.5 < heights[key] / real < 1.5 for key, real in heights["real"].items())
    assert 7 < figures["heights_mm"]["one_fold"]["median"] < 13


def test_each_benchmark_has_its_own_default_and_helpers_are_not_benchmarks(monkeypatch, bench):
    for module in (cloth, cloth_ceiling):
        monkeypatch.setattr(module, "measure", lambda episodes: {"asked": episodes})
    for words, asked in (("cloth", 10), ("cloth --episodes 3", 3), ("cloth_ceiling", 50)):
        assert bench(words)["asked"] == asked
    assert cli.main(["bench", "cloth_engines"]) == 2


@pytest.mark.parametrize("count", [9, 12, 25, 40])
def test_the_sheet_starts_unstretched_above_the_table(count):
    drop = make_drop(count)
    assert drop.start.shape == (count**2, 3) and drop.start[:, 2].min() > 0
    assert len(drop.mesh.triangles) == 2 * (count - 1) ** 2
    rest, start = (
        np.linalg.norm(np.diff(points[drop.mesh.triangles], axis=1), axis=2)
        for points in (drop.mesh.rest, drop.start)
    )
    assert start == pytest.approx(rest, abs=1e-6)
    assert drop.strain(drop.start * 1.1) == pytest.approx(0.1, abs=1e-4)


@pytest.mark.parametrize("name", ["ours", "pybullet", "mujoco"])
def test_every_engine_folds_the_sheet_onto_itself(name):
    drop = make_drop(14)
    if name == "mujoco":
        pytest.importorskip("mujoco")
    peer = {"pybullet": PyBulletCloth, "mujoco": MuJoCoCloth}.get(name)
    engine = peer(drop, 0.005) if peer else OurCloth(drop)
    assert engine.vertices() == pytest.approx(drop.start, abs=1e-6)
    trial = play(drop, engine)
    assert trial.fault is None
    # A sheet that had toppled flat would be 0.6 m long, and one layer high.
    assert np.ptp(trial.end[:, 1]) < 0.4 and trial.end[:, 2].max() > drop.spacing / 2


class Scripted:
    """An engine that jumps to an end state."""

    period = 0.3

    def __init__(self, end):
        self.advance = lambda: None
        self.vertices = lambda: end


def test_the_search_passes_over_every_kind_of_failure():
    drop = make_drop(12)
    flat = drop.mesh.rest
    ends = {
        "diverged": flat * np.nan,
        "overstretched": flat * 1.1,
        "passed through itself": np.random.default_rng(0).uniform(0, 0.02, flat.shape),
        "passed through the table": flat - 0.1,
        "did not pile up": drop.start,
        None: flat,
    }
    trials = search(drop, lambda _, fault: Scripted(ends[fault]), list(ends))
    assert [trial.fault for trial in trials.values()] == list(ends)
    assert play(drop, Scripted(flat), max_cost=-1).fault == "slower"


def test_ratios_follow_from_the_raw_figures_and_a_missing_peer_is_explained(monkeypatch, capfd):
    monkeypatch.setitem(sys.modules, "mujoco", None)
    figures = json.loads(json.dumps(cloth.measure(1, count=14, sizes=(13,)), allow_nan=False))
    costs = {name: each["cpu_seconds_per_second"] for name, each in figures["engines"].items()}
    peers = {"general_path": "general_path", "pybullet": "pybullet", "pybullet_thin": "pybullet"}
    assert figures["ratios"] == {name: costs[peers[name]] / costs["ours"] for name in peers}
    gain, scoring, training = figures["coarser_training_mesh"].values()
    assert gain == scoring["cpu_seconds_per_second"] / training["cpu_seconds_per_second"]
    assert (scoring["particles"], training["particles"]) == ("24x24", "18x18")
    assert figures["our_sizes"]["13x13"]["mean_strain"] < 0.05
    assert "requirements/benchmarks.txt" in figures["missing"]["mujoco"]
    assert capfd.readouterr().out == ""
