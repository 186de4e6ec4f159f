"""`rl eval` gives no score to arms that cannot make the task's moves."""

import pytest
from rig_copies import rig_copy

from rl_bringup.cli import main


def refusal(tmp_path, capfd, *arguments):
    out = tmp_path / "run"
    assert main(["eval", *arguments, "--episodes=1", "--workers=1", f"--out={out}"]) == 2
    assert not out.exists()
    return capfd.readouterr().err


@pytest.mark.parametrize(
    ("changes", "fault"),
    [
        ({"arms": {"right": {"base": [0.86, 0.0, 0.23]}}}, "out of reach of the right arm"),
        ({"safety": {"workspace": {"z": [0.0, 0.5]}}}, "z = 0.600 m, outside safety.workspace"),
    ],
)
def test_a_cloth_rig_that_cannot_make_the_moves_is_refused(tmp_path, capfd, changes, fault):
    assert fault in refusal(tmp_path, capfd, "cloth", f"--rig={rig_copy(tmp_path, **changes)}")


def test_arms_that_a_setting_changes_are_checked_too(tmp_path, capfd):
    moved = "--set=rig.arms.right.reach=[0.33,1.2]"
    assert "out of reach of the right arm" in refusal(tmp_path, capfd, "cloth", moved)


def test_a_bin_outside_the_workspace_is_refused(tmp_path, capfd):
    rig = rig_copy(tmp_path, "ur5e_robotiq", safety={"workspace": {"x": [-0.5, -0.2]}})
    assert "outside safety.workspace" in refusal(tmp_path, capfd, "push_grasp", f"--rig={rig}")
