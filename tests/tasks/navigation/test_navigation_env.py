"""Navigation under Gymnasium."""

import gymnasium
import pytest
from gymnasium.utils.env_checker import check_env


@pytest.mark.filterwarnings("ignore")
def test_it_is_a_gymnasium_environment():
    made = gymnasium.make("rl_tasks.navigation.navigation_env:Navigation-v0", mode="flee")
    check_env(made.unwrapped, skip_render_check=True)
    assert made.reset(seed=1)[0]["rgb"].shape == (40, 64, 3)
