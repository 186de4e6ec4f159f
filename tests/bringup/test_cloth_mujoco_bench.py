"""`rl bench cloth_mujoco` plays the cloth task in an engine that we did not write."""

import json
import sys

import numpy as np
import pytest

from rl_bringup.benchmarks import cloth_mujoco
from rl_bringup.benchmarks._cloth_episodes import Played, play
from rl_bringup.benchmarks.cloth_engines.flex_cloth import FlexCloth
from rl_core.contracts.data import EpisodeKey, Stream
from rl_core.contracts.errors import InputError
from rl_core.contracts.specs import SpecError
from rl_core.sim.cloth.crossings import count_crossings
from rl_core.sim.cloth.material import Material
from rl_core.sim.cloth.mesh import rectangle
from rl_core.sim.cloth.solver import Cloth
from rl_tasks.cloth.agent.round_policy import RandomPolicy
from rl_tasks.cloth.config import ClothConfig


def test_mujoco_lifts_stretches_and_folds_a_cloth_without_our_solver(monkeypatch):
    pytest.importorskip("mujoco")
    monkeypatch.delattr("rl_core.sim.cloth.solver.run_steps")
    cloth = FlexCloth(rectangle(0.2, 0.2, 0.04), Material())
    cloth.settle(1.0)
    assert cloth.is_calm
    assert cloth.vertices[:, 2] == pytest.approx(cloth.material.thickness / 2, abs=1e-4)

    corners = [0, cloth.mesh.grid[1] - 1]
    tips = cloth.vertices[corners]
    for gripper, tip in enumerate(tips):
        cloth.grip(gripper, tip, 0.02)
    raised = tips + np.array([0, 0, 0.3])
    cloth.follow(np.linspace(tips, raised, 60))
    assert cloth.vertices[corners] == pytest.approx(raised, abs=1e-3)
    assert cloth.vertices[:, 2].min() > 0.05 and cloth.strain().max() < 0.01
    assert abs(cloth.tension()) < 0.5
    cloth.follow(np.linspace(raised, raised * (1.05, 1, 1), 10))
    assert cloth.tension() > 1.5

    x, y, _ = cloth.mesh.rest.T
    cloth.put(np.column_stack([np.abs(x), y, np.where(x < 0, 0.045, 0.005)]))
    cloth.settle(2.0)
    assert cloth.is_calm and cloth.layers_held(0) == 0
    upper, lower = cloth.vertices[corners, 2]
    assert 0.0005 < upper - lower < 0.01
    assert count_crossings(cloth.vertices, cloth.mesh.triangles) == 0
    with pytest.raises(SpecError):
        cloth.put(cloth.vertices + 100)


def test_an_episode_that_fails_is_named_and_stays_in_the_means():
    class Diverging(Cloth):
        def grip(self, *_):
            raise SpecError("It diverged.")

    config = ClothConfig(rounds=2)
    key = EpisodeKey(Stream.VALIDATION, "normal_rect", 0, 0)
    failed = play(RandomPolicy(config), config, key, Diverging)
    start = failed.coverages[0]
    assert start > 0 and failed.coverages == [start] * 3

    whole = Played([start, 0.5, 0.9])
    figures = cloth_mujoco.compare({"ours": [whole, whole], "mujoco": [whole, failed]})
    assert figures["health"]["mujoco"]["failed_scenes"] == {1: "It diverged."}
    difference = figures["coverage"]["mujoco_minus_ours"]["round_2"]
    assert difference["mean"] == pytest.approx((start - 0.9) / 2)


def test_a_missing_mujoco_is_explained(monkeypatch):
    monkeypatch.setitem(sys.modules, "mujoco", None)
    with pytest.raises(InputError, match=r"requirements/benchmarks\.txt"):
        cloth_mujoco.measure(1)


@pytest.mark.learning
def test_both_policies_play_a_scene_in_both_engines():
    pytest.importorskip("mujoco")
    figures = cloth_mujoco.measure(1, Stream.VALIDATION, ["rounds=1"])
    json.dumps(figures, allow_nan=False)
    assert list(figures["policies"]) == ["flingbot_plus", "pick_and_place"]
    for policy in figures["policies"].values():
        assert not policy["health"]["mujoco"]["failed_scenes"]
        initial, after = (each["mean"] for each in policy["coverage"]["mujoco"].values())
        assert after > initial
        assert 0 < abs(policy["coverage"]["mujoco_minus_ours"]["initial"]["mean"]) < 0.2
