"""`rl table`, and the curves of `rl compare`, run as users run them."""

import json
import shutil
import signal

import numpy as np
import pytest
from PIL import Image

from rl_bringup.cli import main
from rl_core.contracts.data import Weights
from rl_core.runs.display import curve_labels
from rl_core.runs.reporting.scores import read_scores
from rl_core.storage.checkpoints import Checkpoint, write_checkpoint

TABLE = ("table", "toy", "--workers", 1)
BLUE = (0, 114, 178)
RED = (213, 94, 0)


def weights(path, gain):
    matrix = gain * np.eye(2, dtype=np.float32)
    tensors = {"matrix": matrix, "x.row": matrix[0] / 2, "y.row": matrix[1] / 2}
    # A setting of the weights' own run, which must not change the table's scenes.
    write_checkpoint(path, Checkpoint("toy", {"world": {"margin": 4}}, Weights(1, tensors)))
    return [f"--checkpoint=linear={path}", f"--checkpoint=rows={path}"]


def contents(folder, pattern="*"):
    files = (path for path in folder.rglob(pattern) if path.is_file())
    return {path.relative_to(folder): path.read_bytes() for path in files}


def colors(path):
    return {color for _, color in Image.open(path).convert("RGB").getcolors(1 << 24)}


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    return weights(tmp_path_factory.mktemp("weights") / "toy.safetensors", 1)


@pytest.fixture(scope="module")
def whole(rl_here, own, tmp_path_factory):
    out = tmp_path_factory.mktemp("table")
    done = rl_here(*TABLE, *own, "--out", out, "--episodes", 8, "--workers", 2, "--json")
    assert json.loads(done.stdout) == json.loads((out / "table.json").read_text()) | {
        "out": str(out)
    }
    return out


def test_every_policy_plays_every_split_as_in_an_evaluation(rl_here, whole, tmp_path):
    table = json.loads((whole / "table.json").read_text())
    counts = {"linear": 8, "rows": 8, "random": 8}
    assert table["episodes"] == {"near": counts, "far": counts}
    errors = [table["metrics"]["far"][policy]["error"]["mean"] for policy in counts]
    assert errors[0] == 0 < errors[1] < errors[2]
    rl_here("eval", "toy", "--policy", "random", "--episodes", 8, "--out", tmp_path, "--workers", 1)
    assert read_scores(tmp_path) == read_scores(whole / "random/far")
    assert not contents(whole, "*.webp") and not contents(whole, "*.html")
    assert {BLUE, RED} <= colors(whole / "table.png")


def test_the_markdown_has_the_differences_that_compare_gives(whole, tmp_path, capsys):
    entries = [str(whole / policy / "far") for policy in ("linear", "random")]
    assert main(["compare", *entries, "--json", "--plot", str(tmp_path / "plot.png")]) == 0
    found = json.loads(capsys.readouterr().out)["differences"][entries[1]]["error"]
    lines = (whole / "table.md").read_text(encoding="utf-8").splitlines()
    (row,) = (line for line in lines if line.startswith("| `linear` − `random`"))
    assert row.endswith(f"| {found['mean']:+.3f} ± {found['ci95']:.3f} * |")
    assert "| `far` | `linear` | 8 | 0.000 ± 0.000 |" in lines
    assert {BLUE, RED} <= colors(tmp_path / "plot.png")


def test_a_sweep_grows_by_episodes_policies_and_splits_past_a_torn_row(
    rl_here, own, whole, tmp_path
):
    rl_here(*TABLE, "--out", tmp_path, "--policies", "random", "--splits", "far", "--episodes", 3)
    scores = tmp_path / "random/far/episodes.csv"
    scores.write_bytes(scores.read_bytes()[:-4])
    done = rl_here(*TABLE, *own, "--out", tmp_path, "--episodes", 8)
    assert "Playing 46 episodes" in done.stderr
    assert contents(tmp_path, "*.csv") == contents(whole, "*.csv")
    assert done.stdout == (whole / "table.md").read_text(encoding="utf-8")


@pytest.mark.process
@pytest.mark.ci
def test_a_killed_sweep_loses_no_finished_episode(rl, rl_here, whole, tmp_path):
    command = (*TABLE, "--out", tmp_path, "--policies", "random", "--episodes", 8)
    slow = ("--set", "world.step_seconds=0.03")
    process = rl.start(*command, *slow)
    rl.wait_for(process, tmp_path / "random/far/episodes.csv")
    process.kill()
    rl.finish(process, -signal.SIGKILL)
    kept = len(read_scores(tmp_path / "random/far"))
    assert f"Playing {8 - kept} episodes" in rl_here(*command, *slow).stderr or kept == 8
    assert contents(tmp_path / "random", "*.csv") == contents(whole / "random", "*.csv")


def test_a_diverged_episode_ends_only_its_entry(rl_here, tmp_path):
    nan = ("--set", "world.nan_episodes=[2]")
    done = rl_here(
        *TABLE, "--out", tmp_path, "--policies", "random", "--episodes", 20, *nan, status=1
    )
    assert "random, near: Episode 2 cannot be scored" in done.stderr
    episodes = json.loads((tmp_path / "table.json").read_text())["episodes"]
    assert episodes == {"near": {"random": 2}, "far": {"random": 2}}


def test_scenes_that_have_changed_are_refused(rl_here, own, whole, tmp_path):
    shutil.copytree(whole, tmp_path, dirs_exist_ok=True)
    for policy in ("linear", "rows"):
        shutil.rmtree(tmp_path / policy)
    scores = tmp_path / "random/near/episodes.csv"
    scores.write_text(scores.read_text().replace(read_scores(scores.parent)[0].scene, "other"))
    assert "episode 0 starts otherwise" in rl_here(*TABLE, *own, "--out", tmp_path, status=2).stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--policies random --seed 1", "seed = 0, not 1"),
        ("--policies random --validation", "stream = test, not validation"),
        ("--policies random --set world.steps=2", "world.steps = 3, not 2"),
        ("--policies linear --checkpoint linear=other.safetensors", "has weights = "),
        ("--policies linear", "has no shipped weights"),
        ("--policies best", "Unknown toy policy 'best'"),
        ("--policies random --splits middle", "Unknown toy split 'middle'"),
        ("--policies random --checkpoint linear=other.safetensors", "--checkpoint names 'linear'"),
    ],
)
def test_other_settings_are_refused_untouched(
    rl_here, whole, tmp_path, monkeypatch, options, message
):
    monkeypatch.chdir(tmp_path)
    weights(tmp_path / "other.safetensors", 2)
    before = contents(whole)
    assert message in rl_here("table", "toy", "--out", whole, *options.split(), status=2).stderr
    assert contents(whole) == before


def test_a_curves_labels_leave_out_the_headline():
    curve = ["initial_coverage", "coverage_round_1", "coverage"]
    assert curve_labels(curve, "coverage") == ["initial", "round 1", "coverage"]


def test_compare_gives_the_learning_curves_of_training_runs(rl_here, whole, tmp_path, capsys):
    runs = [str(tmp_path / name) for name in ("quick", "slow")]
    for run, rate in zip(runs, (0.2, 0.02), strict=True):
        settings = ("--set", f"learner.rate={rate}", "train.checkpoint_every=2")
        rl_here("train", "toy", "--out", run, "--steps", 48, "--workers", 1, *settings)
    assert main(["compare", *runs, "--json", "--plot", str(tmp_path / "plot.png")]) == 0
    curves = json.loads(capsys.readouterr().out)["curves"]
    quick, slow = (curves[run] for run in runs)
    assert quick["train"]["samples"] == [12, 24, 36, 48]
    assert quick["validation"]["minutes"] == quick["train"]["minutes"][1::2]
    assert quick["validation"]["values"][-1] < slow["validation"]["values"][-1]
    assert {BLUE, RED} <= colors(tmp_path / "plot.png")
    assert main(["compare", *runs]) == 0
    assert f"{slow['validation']['values'][-1]:.3f}" in capsys.readouterr().out
    assert main(["compare", runs[0], str(whole / "random/far")]) == 2
    assert "runs of one kind" in capsys.readouterr().err
