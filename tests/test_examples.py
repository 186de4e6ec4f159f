"""The scripts in examples/. `.ci/wheel` runs them too, from an installation without ROS."""

import re
import subprocess
import sys

import pytest
from paths import REPOSITORY
from PIL import Image

pytestmark = pytest.mark.process


def run(script, *arguments):
    command = [sys.executable, REPOSITORY / "examples" / script, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=800, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


def coverages(printed):
    return {name: float(value) for name, value in re.findall(r"(\w+): coverage (\S+)", printed)}


def test_our_policy_lifts_the_cloth_in_the_picture(tmp_path):
    printed = run("predict_from_picture.py", "--picture", tmp_path / "action.png")
    assert re.fullmatch(r"lift \n  left: .* m\n  right: .* m\n", printed)
    assert Image.open(tmp_path / "action.png").width > 320


def test_a_scripted_policy_is_scored_beside_ours():
    scores = coverages(run("compare_with_ours.py", "--episodes", 2))
    assert scores["ours"] > 0.9 and scores["mine"] > 0.5


def test_stable_baselines3_trains_and_is_scored():
    pytest.importorskip("stable_baselines3")
    printed = run("train_with_sb3.py", "--steps", 16, "--episodes", 2)
    assert coverages(printed).keys() == {"learned", "random"} and "95% confidence" in printed
