from dataclasses import replace

import numpy as np
import pytest
from setups import fresh_setup

from rl_core.runs.rigs.check import examine
from rl_tasks.cloth.rules import can_grasp


@pytest.mark.learning
@pytest.mark.ci
def test_the_default_arms_can_make_every_round():
    report = examine(fresh_setup("cloth"))
    assert (report.faults, report.served) == ([], 1.0)
    assert report.attempts > 60


@pytest.mark.parametrize("height", [0.0, 0.23], ids=["on the table", "on pedestals"])
def test_bases_at_the_original_distance_cannot_make_the_lift(config, changed, height):
    rig = changed(left={"base": (-0.864, 0, height)}, right={"base": (0.864, 0, height)})
    setup = replace(fresh_setup("cloth"), config=config.model_copy(update={"rig": rig}))
    (fault,) = examine(setup, only_needed=True).faults
    assert fault.kind == "reach" and "[-0.04, -0.3, 0.6]" in fault.detail


def test_a_line_in_any_direction_through_the_middle_can_be_grasped(rig):
    angles = np.radians(np.arange(-90, 91))
    ends = 0.42 * np.column_stack([np.cos(angles), np.sin(angles)])
    assert can_grasp(rig, np.stack([-ends, ends], axis=1)).all()
