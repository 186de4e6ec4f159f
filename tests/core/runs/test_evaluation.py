"""`rl eval`, `rl compare` and `rl export`, run as users run them."""

import csv
import json
import re
import signal
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from safetensors.numpy import load_file
from scipy import stats

from rl_bringup.cli import main
from rl_core.storage.checkpoints import read_checkpoint

RANDOM = ("eval", "toy", "--policy", "random")


def column(run, name):
    with (run / "episodes.csv").open() as file:
        return np.array([float(row[name]) for row in csv.DictReader(file)])


@pytest.fixture(scope="module")
def runs(rl_here, tmp_path_factory):
    root = tmp_path_factory.mktemp("eval")
    trained = root / "<b>[red]trained"
    rl_here("train", "toy", "--out", trained, "--workers", 1)
    (root / "trained").symlink_to(trained)
    rl_here("eval", "toy", "--checkpoint", trained, "--out", root / "learned", "--workers", 1)
    done = rl_here(
        *RANDOM, "--out", root / "random", "--workers", 1, "--json", worker_processes=True
    )
    (root / "stdout").write_text(done.stdout)
    return root


def test_json_is_the_only_output_and_matches_the_rows(runs):
    printed = json.loads((runs / "stdout").read_text())
    errors = column(runs / "random", "error")
    low, high = stats.ttest_1samp(errors, 0).confidence_interval()
    assert len(errors) == 200
    assert (printed["stream"], printed["split"]) == ("test", "far")
    expected = {"mean": errors.mean(), "ci95": (high - low) / 2}
    assert printed["metrics"]["error"] == pytest.approx(expected)
    assert json.loads((runs / "random/summary.json").read_text())["metrics"] == printed["metrics"]


def test_the_number_of_workers_changes_no_row(rl_here, runs, tmp_path):
    assert "mean ± 95%" in rl_here(*RANDOM, "--out", tmp_path, "--workers", 3).stdout
    assert (tmp_path / "episodes.csv").read_text() == (runs / "random/episodes.csv").read_text()


def test_one_episode_has_no_interval(rl_here, tmp_path):
    done = rl_here(*RANDOM, "--out", tmp_path, "--episodes", 1, "--json")
    assert json.loads(done.stdout)["metrics"]["error"]["ci95"] is None


def test_the_report_is_self_contained_and_escaped(runs):
    page = (runs / "learned/report.html").read_text(encoding="utf-8")
    sources = re.findall(r'(?:src|href)="(.{23})', page)
    assert sources == ["data:image/webp;base64,"] * (1 + 4 * 3)
    assert "step &lt;0&gt;" in page and "&lt;b&gt;[red]trained" in page and "<b>" not in page
    with Image.open(runs / "learned/animation.webp") as video:
        assert video.n_frames == 3


def test_compare_gives_the_paired_interval(runs, capsys):
    assert main(["compare", str(runs / "learned"), str(runs / "random"), "--json"]) == 0
    found = json.loads(capsys.readouterr().out)["differences"][str(runs / "random")]["error"]
    paired = stats.ttest_rel(column(runs / "learned", "error"), column(runs / "random", "error"))
    low, high = paired.confidence_interval()
    assert found == pytest.approx({"mean": (low + high) / 2, "ci95": (high - low) / 2})
    assert main(["compare", str(runs / "learned"), str(runs / "random")]) == 0
    assert re.search(r"-\d\.\d+ ± \d\.\d+ \*", capsys.readouterr().out)


def test_compare_shows_the_settings_that_differ(rl_here, runs, tmp_path, capsys):
    rl_here(*RANDOM, "--out", tmp_path, "--workers", 1, "--set", "learner.noise=0.5")
    command = ["compare", str(runs / "random"), str(tmp_path)]

    def printed(*options):
        assert main([*command, *options]) == 0
        return capsys.readouterr().out

    assert json.loads(printed("--json"))["settings"] == {
        str(tmp_path): {"learner.noise": [0.3, 0.5]}
    }
    assert re.search(r"learner\.noise\W+0\.3\W+0\.5", printed())
    (tmp_path / "run.json").unlink()
    assert json.loads(printed("--json"))["settings"] == {str(tmp_path): None}
    assert "not compared" in printed()


def test_a_users_scene_replaces_the_split_in_titles(rl_here, tmp_path):
    (tmp_path / "<my>.dot").touch()
    done = rl_here(
        *RANDOM, "--out", tmp_path / "r", "--episodes", 1, "--scene", tmp_path / "<my>.dot"
    )
    assert "toy, random, <my>.dot" in done.stdout
    page = (tmp_path / "r/report.html").read_text(encoding="utf-8")
    assert "· &lt;my&gt;.dot ·" in page and "far ·" not in page


@pytest.mark.parametrize("change", [("--seed", 1), ("--set", "world.margin=4"), ("--episodes", 5)])
def test_compare_refuses_other_scenes(rl_here, runs, tmp_path, capsys, change):
    rl_here(*RANDOM, "--out", tmp_path, "--workers", 1, *change)
    assert main(["compare", str(runs / "learned"), str(tmp_path)]) == 2
    assert "same split, seed" in capsys.readouterr().err


def test_exported_weights_are_float16_with_a_card_and_score_the_same(rl_here, runs, tmp_path):
    file = tmp_path / "toy.safetensors"
    export = ["export", str(runs / "trained"), "--out", str(file), "--eval"]
    assert main([*export, str(runs / "random")]) == 2
    assert main([*export, str(runs / "learned")]) == 0
    assert main([*export, str(runs / "learned")]) == 2
    assert {name: a.dtype for name, a in load_file(file).items()} == {"weights/matrix": np.float16}
    card = read_checkpoint(file).card
    assert card["command"].startswith("rl train toy") and card["samples"] == 240
    assert card["score"]["episodes"] == 200
    done = rl_here("eval", "toy", "--checkpoint", file, "--out", tmp_path / "again", "--json")
    scores = (json.loads(done.stdout), card["score"])
    assert np.ptp([score["metrics"]["error"]["mean"] for score in scores]) < 1e-3


@pytest.mark.process
@pytest.mark.ci
def test_an_interrupted_evaluation_keeps_its_episodes(rl, tmp_path):
    process = rl.start(*RANDOM, "--out", tmp_path, "--set", "world.step_seconds=0.2")
    rl.wait_for(process, tmp_path / "episodes.csv")
    process.send_signal(signal.SIGINT)
    rl.finish(process, 130)
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert not summary["complete"]
    assert 1 <= summary["episodes"] == len(column(tmp_path, "error")) < 200
    assert "ended early" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_crash_in_the_world_fails_and_keeps_the_earlier_episodes(rl_here, tmp_path):
    crash = ("--set", "world.crash_episodes=[5]", "--workers", 1)
    assert "the toy world broke" in rl_here(*RANDOM, "--out", tmp_path, *crash, status=1).stderr
    assert json.loads((tmp_path / "summary.json").read_text())["episodes"] == 5


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("", "COMMAND"),
        ("eval tyo", "Did you mean 'toy'"),
        ("eval toy", "no shipped weights"),
        ("eval toy --policy randon", "Did you mean 'random'"),
        ("eval toy --policy random --split fra", "Choose from: far, near"),
        ("eval toy --policy random --mode fast", "mode is 'fast'"),
        ("eval toy --policy random --episodes 0", "--episodes"),
        ("eval toy --policy random --seed -1", "--seed"),
        ("eval toy --policy random --scene missing.dot", "missing.dot does not exist"),
        ("eval toy --policy random --scene notes.txt --out new", "not a toy scene"),
        ("eval toy --policy random --out notes.txt", "as a folder"),
        ("eval toy --policy random --out .", "already holds other files"),
        ("eval toy --checkpoint notes.txt", "not a checkpoint file"),
        ("eval toy --checkpoint .", "holds no checkpoint"),
        ("train toy --device gpu", "device 'gpu'"),
        ("train toy --policy random --out new", "does not learn"),
        ("train toy --minutes nan", "--minutes"),
        ("train toy --resume", "--out"),
        ("train toy --log . --scene notes.txt", "only source"),
        ("train toy --bag . --scene notes.txt", "uses no simulator"),
        ("train toy --log . --cluster auto", "need no workers"),
        ("train toy --log . --out new", "reads no logs"),
        ("train toy --resume --out new", "no run in"),
        ("train toy --replay . --out new", "holds no replay"),
        ("train toy --config missing.yaml", "Cannot read missing.yaml"),
        ("compare . .", "has no episodes.csv"),
    ],
)
def test_bad_input_gives_one_line_and_writes_nothing(
    rl_here, tmp_path, monkeypatch, command, message
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "notes.txt").write_text("mine")
    done = rl_here(*command.split(), status=2)
    lines = [line for line in done.stderr.splitlines() if not re.search("chatters|^Reading", line)]
    assert not done.stdout.replace("The toy world chatters on standard output.\n", "")
    assert len(lines) == 1 and message in lines[0]
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def test_help_imports_nothing_heavy():
    program = (
        "import atexit, sys; from rl_bringup.cli import main;"
        "atexit.register(lambda: print(*sys.modules)); main(['--help'])"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    words = set(done.stdout.split())
    assert {"train", "eval", "compare", "export"} <= words
    assert not words & {"numpy", "torch", "rclpy", "numba"}
