"""Navigation through the simulated graph."""

import pytest

from rl_core.runs.reporting.scores import read_scores
from rl_core.storage.checkpoints import find_checkpoint, read_checkpoint

pytestmark = pytest.mark.process


def test_it_learns_live_and_then_scores_as_in_one_process(start, tmp_path):
    settings = "max_steps: 12\nppo: {environments: 2, rollout_steps: 4, minibatches: 2}\n"
    (tmp_path / "small.yaml").write_text(settings)
    words = "config:=small.yaml", "learn:=true", "episodes:=2", "out:=live"
    start("rl", "launch", "navigation_sim", *words).succeed()
    path = find_checkpoint(tmp_path / "live")
    assert read_checkpoint(path).weights.version >= 1
    start("rl", "launch", "navigation_sim", f"checkpoint:={path}", "out:=run").succeed()
    options = "--checkpoint", path, "--episodes", "3", "--workers", "1", "--out", "alone"
    start("rl", "eval", "navigation", *options).succeed()
    assert read_scores(tmp_path / "run") == read_scores(tmp_path / "alone")
