"""The robot task of `pixels` through the graph."""

import pytest

from rl_core.runs.reporting.scalars import read_scalars
from rl_core.runs.reporting.scores import read_scores
from rl_core.storage.checkpoints import find_checkpoint, read_checkpoint

pytestmark = pytest.mark.process

SETTINGS = """
network: {side: 44, channels: 4, features: 8, memory: 8}
attention: {form: mask}
reach: {max_steps: 10}
ppo: {environments: 2, rollout_steps: 4, minibatches: 2}
"""


def test_a_recurrent_policy_learns_live_and_then_scores_as_in_one_process(start, tmp_path):
    (tmp_path / "small.yaml").write_text(SETTINGS)
    words = (
        "config:=small.yaml",
        "learn:=true",
        "shipped_weights:=false",
        "episodes:=4",
        "out:=live",
    )
    start("rl", "launch", "pixels_sim", *words).succeed()
    path = find_checkpoint(tmp_path / "live")
    assert read_checkpoint(path).weights.version >= 1
    assert read_scalars(path.parents[1])["learner/value_loss"]
    start("rl", "launch", "pixels_sim", f"checkpoint:={path}", "out:=run").succeed()
    options = "--checkpoint", path, "--episodes", "3", "--workers", "1", "--out", "alone"
    start("rl", "eval", "pixels", *options).succeed()
    assert read_scores(tmp_path / "run") == read_scores(tmp_path / "alone")
