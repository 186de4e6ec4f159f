import numpy as np
import pytest

from rl_core.contracts.data import Action
from rl_core.contracts.errors import InputError
from rl_tasks.cloth.reach_check import Round, check_rounds, extreme_rounds, random_rounds
from rl_tasks.cloth.rules import can_grasp, refusal

NARROW_LIFT = Action(
    "lift", {"left": np.array([-0.05, 0, 0.02]), "right": np.array([0.05, 0, 0.02])}
)


@pytest.mark.learning
@pytest.mark.ci
def test_the_arms_can_serve_the_extremes(config):
    findings = check_rounds(config, extreme_rounds(config))
    assert findings.faults == []
    assert findings.speed_share > 0.9, "the extremes no longer come near the arms' limits"


@pytest.mark.learning
def test_the_arms_can_serve_random_rounds(config):
    rounds = list(random_rounds(config, 12, seed=0))
    primitives = {action.primitive for played in rounds for action in played.actions}
    assert primitives == {"lift", "blow", "fling", "pick_and_place", "place"}
    assert check_rounds(config, rounds).faults == []


def test_the_rounds_checked_are_ones_that_the_world_accepts(config):
    for played in [*extreme_rounds(config), *random_rounds(config, 20, seed=1)]:
        for moves, action in enumerate(played.actions):
            assert refusal(config, action, moves) is None


@pytest.mark.parametrize("height", [0.0, 0.23], ids=["on the table", "on pedestals"])
def test_bases_at_the_original_distance_cannot_make_the_lift(config, changed, height):
    assert check_rounds(config, [Round((NARROW_LIFT,))]).faults == []
    rig = changed(left={"base": (-0.864, 0, height)}, right={"base": (0.864, 0, height)})
    faults = check_rounds(config.model_copy(update={"rig": rig}), [Round((NARROW_LIFT,))]).faults
    assert any(f.kind == "reach" and "[-0.05, -0.3, 0.6]" in f.detail for f in faults)


def test_a_wide_fling_is_too_fast_for_the_joints(config):
    primitives = config.primitives.model_copy(update={"fling_width": 1.0})
    flung = Round((NARROW_LIFT, Action("fling")))
    faults = check_rounds(config.model_copy(update={"primitives": primitives}), [flung]).faults
    assert {fault.kind for fault in faults} == {"joint speed"}


def test_a_line_in_any_direction_through_the_middle_can_be_grasped(rig):
    angles = np.radians(np.arange(-90, 91))
    ends = 0.42 * np.column_stack([np.cos(angles), np.sin(angles)])
    assert can_grasp(rig, np.stack([-ends, ends], axis=1)).all()


def test_a_rig_that_allows_no_grasp_is_refused(config, changed):
    rig = changed(left={"reach": (0.9, 0.5)})
    for rounds in (extreme_rounds, lambda config: random_rounds(config, 1, seed=0)):
        with pytest.raises(InputError, match="no pair of grasps"):
            list(rounds(config.model_copy(update={"rig": rig})))
