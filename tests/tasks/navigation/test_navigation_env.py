"""Navigation under Gymnasium."""

import gymnasium
import pytest
from gymnasium.utils.env_checker import check_env

from rl_core.api import InputError


@pytest.mark.filterwarnings("ignore")
def test_it_is_a_gymnasium_environment():
    made = gymnasium.make("rl_tasks.navigation.navigation_env:Navigation-v0", mode="flee")
    check_env(made.unwrapped, skip_render_check=True)
    assert made.reset(seed=1)[0]["rgb"].shape == (40, 64, 3)
    assert set(made.observation_space) == {"rgb", "depth", "odometry", "goal"}
    noisy = gymnasium.make("rl_tasks:Navigation-v0", scan=True, sensors="noisy")
    assert noisy.reset(seed=1)[0]["scan"].any()


@pytest.mark.filterwarnings("ignore")
def test_mistakes_are_named():
    with pytest.raises(InputError, match="'pointnav', 'explore' or 'flee'"):
        gymnasium.make("rl_tasks:Navigation-v0", mode="run")
    with pytest.raises(InputError, match="Did you mean 'mode'"):
        gymnasium.make("rl_tasks:Navigation-v0", modes="flee")
    # Stable-Baselines3 makes every environment with this argument.
    env = gymnasium.make("rl_tasks:Navigation-v0", render_mode="rgb_array").unwrapped
    for action in (-1, 3, 0.5):
        with pytest.raises(InputError, match="from 0 to 2"):
            env.step(action)
