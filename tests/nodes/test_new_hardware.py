"""docs/new-hardware.md, with its examples installed as packages of their own."""

import re
import shlex
import shutil
import sys
import textwrap

import pytest
from paths import REPOSITORY
from rig_copies import rig_copy
from ros_harness import summary_of
from workcell_harness import TESTED

from rl_core.config.layers import text_layer

PAGE = (REPOSITORY / "docs" / "new-hardware.md").read_text("utf-8")
EXAMPLES = REPOSITORY / "examples"


def blocks(language):
    return [
        textwrap.dedent(each) for each in re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)
    ]


def test_the_page_quotes_its_example():
    code = (EXAMPLES / "rl_jaws" / "rl_jaws" / "grippers.py").read_text("utf-8")
    assert blocks("python")[0] in code
    assert blocks("toml")[0] in (EXAMPLES / "rl_jaws" / "pyproject.toml").read_text("utf-8")


@pytest.mark.process
def test_outside_hardware_is_found_and_an_outside_task_runs_on_it(start, tmp_path, monkeypatch):
    sources = [
        shutil.copytree(EXAMPLES / name, tmp_path / name) for name in ("rl_jaws", "rl_lamps")
    ]
    options = "--no-index", "--no-build-isolation", "--target", "site"
    start(sys.executable, "-m", "pip", "install", *options, *sources).succeed()
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"), prepend=":")
    gripper, camera = (text_layer(each, "the page").values for each in blocks("yaml"))
    layers = [{"drivers": {"arms": {"left": each}}} for each in ({"gripper": None}, gripper)]
    small = {"cameras": dict.fromkeys(("overhead", "side"), TESTED["cameras"]["overhead"])}
    rig = rig_copy(tmp_path, "ur5e_robotiq", *layers, camera, small, safety=TESTED["safety"])

    doctor = start("rl", "doctor", "--rig", rig, "--drivers", "sim")
    doctor.wait()  # a busy machine may fail its checks of rates
    assert re.search("ok   left tool: .*/jaws/opening is there", doctor.stdout)
    assert "ok   left fingers: at 0.080" in doctor.stdout and "ok   side encodings" in doctor.stdout

    train, launch = map(shlex.split, re.findall(r"\./(rl \w+ arm_lamps.*)", PAGE))
    start(*train).succeed()
    refused = start(*launch, f"rig:={rig}", "out:=refused")
    assert refused.wait() == 2 and "just the task's cameras: overhead." in refused.stderr
    rig = rig_copy(tmp_path, "ur5e_robotiq", *layers, TESTED)
    start(*launch, f"rig:={rig}", "timeout:=90").succeed()
    assert summary_of(tmp_path / "runs" / "arm-lamps-real")["episodes"] == 1
