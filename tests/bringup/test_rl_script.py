"""./rl: its refusals, and what it does once everything is set up."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from paths import REPOSITORY

TOOLS = "bash c++ cat cc cksum dirname find grep flock make readlink sort uname xargs"


def run_copy(folder, without=(), own_venv=False, **environment):
    """Run ./rl in a new checkout, on a PATH that lacks some tools, as if ROS were not sourced."""
    tools = folder.parent / "tools"
    tools.mkdir()
    for tool in TOOLS.split():
        if tool not in without:
            (tools / tool).symlink_to(shutil.which(tool))
    (tools / "ros2").touch(0o755)
    shutil.copytree(
        REPOSITORY,
        folder,
        ignore=shutil.ignore_patterns(".*", "build", "install", "log", "runs", "*.safetensors"),
    )
    if own_venv:
        (folder / ".venv" / "mine").mkdir(parents=True)
    done = subprocess.run(
        [folder / "rl", "--help"],
        env={"PATH": str(tools), **environment},
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1), done.stderr
    assert [path.name for path in folder.glob(".venv/*")] == (["mine"] if own_venv else [])
    return done.stderr


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="ROS has wheels only for x86-64.")
@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("checkout", {"without": ["c++"]}, "'c++' is missing"),
        ("checkout", {"RL_PYTHON": "python2"}, "needs Python 3.10 to 3.13"),
        ("checkout", {"ROS_DISTRO": "humble"}, "needs another ROS_DOMAIN_ID"),
        ("checkout", {"own_venv": True, "RL_PYTHON": sys.executable}, "was not made by ./rl"),
        ("checkout", {"RL_TORCH": "gpu"}, "Set it to cpu or cuda"),
        ("my checkout", {}, "Move the checkout"),
    ],
)
def test_what_is_missing_is_named(name, options, cause, tmp_path):
    assert cause in run_copy(tmp_path / name, **options)


@pytest.mark.skipif(
    os.environ.get("VIRTUAL_ENV") != str(REPOSITORY / ".venv"), reason="Not started by ./rl."
)
def test_a_second_start_is_silent_keeps_the_folder_and_runs_the_source(tmp_path):
    (tmp_path / "link").symlink_to(REPOSITORY / "rl")
    code = "import os, rl_tasks; print(os.getcwd(), os.path.realpath(rl_tasks.__file__))"
    done = subprocess.run(
        ["./link", "exec", "python", "-c", code], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.stderr == ""
    source = REPOSITORY / "src/rl_tasks/rl_tasks/__init__.py"
    assert list(map(Path, done.stdout.split())) == [tmp_path, source]


@pytest.mark.parametrize("ros", ["ros-wheels", "ros-installation"])
def test_the_lock_pins_every_requirement_and_names_no_host(ros):
    def lines(name):
        text = (REPOSITORY / "requirements" / name).read_text()
        return [line for line in text.splitlines() if line and line[0] not in "#-"]

    pins = [Requirement(line) for line in lines(f"{ros}.lock")]
    assert all([each.operator for each in pin.specifier] == ["=="] and not pin.url for pin in pins)
    names = "atari", "build", "product", "tools", ros
    wanted = [Requirement(line) for name in names for line in lines(f"{name}.in")]
    assert {canonicalize_name(each.name) for each in wanted} <= {pin.name for pin in pins}


def test_graphs_load_in_a_python_without_our_libraries():
    """`ros2 launch` runs in the system's Python, not in .venv."""
    done = subprocess.run([sys.executable, "-S", "-c", "import rl_bringup.graphs"], text=True)
    assert done.returncode == 0
