"""`rl rig new` and `rl rig check`, as a lab with an arm of its own uses them."""

import json

import numpy as np
import pytest
from made_arms import write_maker
from PIL import Image
from rig_copies import RIGS, rig_copy

from rl_bringup.cli import main
from rl_core.api import evaluate
from rl_core.storage.rig_files import read_rig


def new(tmp_path, task, *arms):
    out = tmp_path / "my rig.yaml"
    words = [word for arm in arms for word in ("--arm", *map(str, arm))]
    return main(["rig", "new", "--task", task, *words, "--out", str(out)]), out


def check(capfd, tmp_path, rig, *options):
    capfd.readouterr()
    status = main(["rig", "check", str(rig), "--json", f"--out={tmp_path / 'check'}", *options])
    result = json.loads(capfd.readouterr().out)
    assert status == bool(result["faults"])
    return result


@pytest.mark.learning
@pytest.mark.parametrize(
    "arguments",
    [
        pytest.param(["dof:=5", "hand:=one", "size:=0.5"], marks=pytest.mark.ci),
        ["dof:=7"],
        ["hand:=none"],
    ],
    ids=" ".join,
)
def test_a_makers_arm_gets_a_rig_on_which_it_clears_piles(tmp_path, capfd, arguments):
    status, out = new(tmp_path, "push_grasp", [write_maker(tmp_path), *arguments])
    assert status == 0
    is_small = "size:=0.5" in arguments
    printed = capfd.readouterr().out
    assert ("of its full size" in printed) == is_small and f"rl rig check '{out}'" in printed
    assert "model: Lanky-Robots/urdf/lanky.urdf.xacro" in out.read_text()
    result = check(capfd, tmp_path, out)
    assert result["faults"] == [] and result["served"] == {"push_grasp": 1.0}
    scores = evaluate("push_grasp", rig=out, episodes=2, workers=1, out=tmp_path / "run")
    assert scores.summary["metrics"]["completion"]["mean"] == 1


@pytest.mark.learning
@pytest.mark.parametrize(
    ("task", "count", "tools"),
    [
        ("cloth", 1, ["gripper"]),
        ("cloth", 3, ["gripper", "gripper", "blower"]),
        ("articulated", 1, ["suction"]),
    ],
)
def test_the_other_tasks_get_rigs_too(tmp_path, capfd, task, count, tools):
    status, out = new(tmp_path, task, *[["ur5e"]] * count)
    assert status == 0 and [arm.tool for arm in read_rig(out).arms.values()] == tools
    assert check(capfd, tmp_path, out)["faults"] == []


@pytest.mark.parametrize(
    ("task", "arguments", "reason"),
    [
        ("articulated", ["dof:=5", "hand:=none"], "with five joints it cannot turn the cup"),
        ("articulated", [], "has a gripper, but"),
        ("articulated", ["hand:=none", "--gripper=robotiq_2f_85"], "Leave out --gripper"),
        ("push_grasp", ["size:=0.18"], "opens by only 18 mm"),
        ("push_grasp", ["dfo:=5"], "Did you mean 'dof'"),
        ("push_grasp", ["ur5e"], "NAME:=VALUE"),
        ("pixels", [], "Choose from: articulated, cloth, push_grasp"),
    ],
)
def test_what_cannot_be_laid_out_is_refused_with_the_reason(
    tmp_path, capfd, task, arguments, reason
):
    status, out = new(tmp_path, task, [write_maker(tmp_path), *arguments])
    assert status == 2 and reason in capfd.readouterr().err and not out.exists()


def test_a_rig_file_is_never_overwritten(tmp_path, capfd):
    (tmp_path / "my rig.yaml").write_text("mine")
    status, out = new(tmp_path, "push_grasp", ["ur5e"])
    assert status == 2 and out.read_text() == "mine" and "exists" in capfd.readouterr().err


@pytest.mark.learning
@pytest.mark.parametrize(
    "name", sorted({path.stem for path in RIGS.glob("*.yaml")} - {"mobile_base"})
)
def test_shipped_rigs_have_no_fault(tmp_path, capfd, name):
    result = check(capfd, tmp_path, RIGS / f"{name}.yaml")
    assert result["faults"] == [] and min(result["served"].values()) >= 0.5


_LID = {"box": [0.5, 0.5, 0.02], "position": [-0.1, 0, 1.2]}
_POST = {"cylinder": {"radius": 0.02, "height": 1}, "position": [-0.15, -0.38, 0.5]}


@pytest.mark.learning
@pytest.mark.parametrize(
    ("changes", "kind", "detail", "remedy"),
    [
        (
            {"arms": {"left": {"base": [-0.8, 0, 0], "reach": [0.28, 1.2]}}},
            "reach",
            "out of reach",
            "`reach`",
        ),
        (
            {"arms": {"left": {"base": [-1.5, 0, 0]}}},
            "settings",
            "cannot reach the middle",
            "rig new",
        ),
        ({"safety": {"workspace": {"x": [-0.5, 0.0]}}}, "workspace", "safety.workspace", "Widen"),
        ({"obstacles": {"post": _POST}}, "obstacle", "the obstacle post", "Move the obstacle"),
        ({"obstacles": {"lid": _LID}}, "view", "the obstacle lid", "Move the camera"),
    ],
)
def test_each_fault_comes_with_its_remedy_and_a_picture(
    tmp_path, capfd, changes, kind, detail, remedy
):
    rig = rig_copy(tmp_path, "ur5e_robotiq", changes)
    result = check(capfd, tmp_path, rig, "--task=push_grasp")
    fault = next(fault for fault in result["faults"] if fault["kind"] == kind)
    assert detail in fault["detail"] and remedy in fault["remedy"]
    assert len(np.unique(np.array(Image.open(result["pictures"]["push_grasp"])))) > 100
