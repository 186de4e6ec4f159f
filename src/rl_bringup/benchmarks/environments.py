"""What the Gymnasium environments cost over the bare episode loop.

Both play the same actions in the same scenes, in turn, and no policy's time is counted.
"""

import time
from typing import Any, cast

import gymnasium

from rl_core.contracts.data import Action, Array, Decision, EpisodeKey, Stream
from rl_core.runs.loop import RunningEpisode
from rl_core.runs.resolution import SetupRequest, resolve
from rl_tasks.arms.env import ArmEnv

EPISODES = 10
_IDS = {"cloth": "Cloth-v0", "push_grasp": "PushGrasp-v0", "articulated": "Articulated-v0"}


def measure(episodes: int) -> dict[str, Any]:
    """Return each task's CPU times, and the share by which its environment is slower."""
    tasks = {task: _measure(task, episodes) for task in _IDS}
    ratios = {f"{task}_bare_loop": 1 / (1 + each["overhead"]) for task, each in tasks.items()}
    return {"ratios": ratios, **tasks}


def _measure(task: str, episodes: int) -> dict[str, float]:
    env = gymnasium.make(f"rl_tasks:{_IDS[task]}", stream="validation")
    setup = resolve(SetupRequest(task))
    environment = setup.make_environment()
    spec = setup.task.spec
    seconds = {"environment": 0.0, "loop": 0.0}
    steps = 0
    # The first episode of each also compiles and fills caches, so it is played twice.
    for counts, index in [(False, 0), *((True, index) for index in range(episodes))]:
        began = time.process_time()
        env.reset(seed=0, options={"index": index})
        reset = time.process_time()
        key = EpisodeKey(Stream.VALIDATION, setup.split(None), 0, index)
        episode = RunningEpisode.begin(environment, key, spec)
        seconds["environment"] += counts * (reset - began)
        seconds["loop"] += counts * (time.process_time() - reset)
        info: dict[str, Any] = {}
        while "metrics" not in info:
            numbers, action = _next_action(env)
            began = time.process_time()
            info = env.step(numbers)[-1]
            stepped = time.process_time()
            if not info["refused"]:
                episode.advance(Decision(action), spec, run="")
            seconds["environment"] += counts * (stepped - began)
            seconds["loop"] += counts * (time.process_time() - stepped)
            steps += counts
    return {
        "overhead": seconds["environment"] / seconds["loop"] - 1,
        "steps_per_second": steps / seconds["environment"],
        "loop_steps_per_second": steps / seconds["loop"],
    }


def _next_action(env: gymnasium.Env[Any, Any]) -> tuple[Array, Action]:
    arms = cast(ArmEnv, env.unwrapped)
    numbers = arms.policy_action()
    return numbers, arms.to_action(numbers)
