"""The examples of docs/extending.md and docs/tutorial.md, installed as packages of their own."""

import re
import shlex
import shutil
import sys

import numpy as np
import pytest
from paths import REPOSITORY
from ros_harness import summary_of

from rl_core.storage.checkpoints import find_checkpoint, read_checkpoint

pytestmark = pytest.mark.process

PAGE = (REPOSITORY / "docs" / "extending.md").read_text("utf-8")


@pytest.fixture
def install(start, tmp_path, monkeypatch):
    def install(source):
        options = "--no-index", "--no-build-isolation", "--target", "site"
        start(sys.executable, "-m", "pip", "install", *options, source).succeed()
        monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"), prepend=":")

    return install


@pytest.fixture
def follow(install, start, tmp_path):
    install(shutil.copytree(REPOSITORY / "examples" / "rl_lamps", tmp_path / "source"))

    def follow(task, with_ppo=False):
        for command in re.findall(rf"^\./(rl \w+ {task}.*)$", PAGE, re.MULTILINE):
            if ("ppo" in command) == with_ppo:
                start(*shlex.split(command)).succeed()
        return tmp_path / "runs"

    return follow


@pytest.mark.ci
def test_a_sixth_task_learns_in_simulation_and_from_its_bag(follow):
    runs = follow("lamps")
    assert summary_of(runs / "lamps-eval")["metrics"]["hits"]["mean"] > 0.8
    assert summary_of(runs / "lamps-data")["episodes"] == 60
    matrix = read_checkpoint(find_checkpoint(runs / "lamps-offline")).weights.tensors["matrix"]
    assert matrix[:, :3].argmax(1).tolist() == [0, 1, 2]


def test_a_sixth_task_learns_with_the_built_in_ppo(follow):
    runs = follow("lamps", with_ppo=True)
    assert summary_of(runs / "lamps-ppo-eval")["metrics"]["hits"]["mean"] > 0.8


def test_another_cloth_network_trains_plays_and_learns_from_its_bag(follow):
    runs = follow("cloth")
    before, after = (
        read_checkpoint(find_checkpoint(runs / name)).weights.tensors["grasp.layers.0.weight"]
        for name in ("flat", "flat-offline")
    )
    assert before.shape == (24, 1735) and not np.array_equal(before, after)
    assert summary_of(runs / "flat-eval")["complete"] and summary_of(runs / "flat-data")["complete"]


@pytest.mark.ci
def test_the_tutorials_policy_unfolds_cloth(install, start, tmp_path):
    page = (REPOSITORY / "docs" / "tutorial.md").read_text("utf-8")
    (source := tmp_path / "my_policy").mkdir()
    for language, name in (("python", "widest.py"), ("toml", "pyproject.toml")):
        (source / name).write_text(re.search(f"```{language}\n(.*?)```", page, re.DOTALL)[1])
    install(source)
    start("rl", "eval", "cloth", "--episodes", "2", "--policy", "widest", "--out", "run").succeed()
    metrics = summary_of(tmp_path / "run")["metrics"]
    assert metrics["coverage"]["mean"] > metrics["initial_coverage"]["mean"] + 0.15
