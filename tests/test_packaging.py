"""The wheel declares what the colcon packages do. `.ci/wheel` builds and runs it."""

from importlib.metadata import entry_points

import pytest
from paths import REPOSITORY

tomllib = pytest.importorskip("tomllib")
SETTINGS = tomllib.loads((REPOSITORY / "pyproject.toml").read_text("utf-8"))


def requirements(name):
    lines = (REPOSITORY / "requirements" / name).read_text("utf-8").splitlines()
    return {line for line in lines if line and not line.startswith("#")}


def test_it_has_the_same_libraries():
    # Only the wheel, which has no lock file, needs lower bounds.
    wheel = {line.partition(">=")[0] for line in SETTINGS["project"]["dependencies"]}
    assert wheel == requirements("product.in")
    ros = {
        *SETTINGS["project"]["optional-dependencies"]["ros"],
        *SETTINGS["build-system"]["requires"],
    }
    assert requirements("ros-wheels.in") <= ros


@pytest.mark.parametrize("kind", ["tasks", "policies", "networks", "grippers"])
def test_it_registers_the_same(kind):
    group = f"ros2_robot_learning.{kind}"
    found = entry_points(group=group)
    ours = {
        each.name: each.value for each in found if each.value.startswith(("rl_core", "rl_tasks"))
    }
    assert SETTINGS["project"]["entry-points"][group] == ours
