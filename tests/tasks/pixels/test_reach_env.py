"""The robot task under Gymnasium."""

import gymnasium
from gymnasium.utils.env_checker import check_env


def test_the_robot_task_is_a_gymnasium_environment():
    environment = gymnasium.make("rl_tasks.pixels.reach_env:Reach-v0").unwrapped
    check_env(environment, skip_render_check=True)
    assert environment.reset(seed=0)[0].std() > 10
