"""What the Gymnasium environments cost over the bare episode loop.

Both play the same actions in the same scenes, in turn, and no policy's time is counted.
"""

import time
from collections.abc import Callable
from functools import partial
from itertools import cycle
from typing import Any, cast

import gymnasium

from rl_core.contracts.data import Decision, EpisodeKey, Stream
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
    arms = cast(ArmEnv, env.unwrapped)
    setup = resolve(SetupRequest(task))
    environment = setup.make_environment()
    spec = setup.task.spec
    turns = cycle((1, -1))

    def play(index: int, seconds: list[float]) -> int:
        def both(*calls: Callable[[], Any]) -> list[Any]:
            """Whichever comes second finds the processor's caches warm, so they take turns."""
            results = [None, None]
            for side in (0, 1)[:: next(turns)]:
                began = time.process_time()
                results[side] = calls[side]()
                seconds[side] += time.process_time() - began
            return results

        key = EpisodeKey(Stream.VALIDATION, setup.split(None), 0, index)
        (_, info), episode = both(
            partial(env.reset, seed=0, options={"index": index}),
            partial(RunningEpisode.begin, environment, key, spec),
        )
        while "metrics" not in info:
            numbers = arms.policy_action()
            decision = Decision(arms.to_action(numbers))
            (*_, info), _ = both(
                partial(env.step, numbers), partial(episode.advance, decision, spec, "")
            )
        return len(episode.transitions)

    play(0, [0.0, 0.0])  # it compiles, and fills caches
    seconds = [0.0, 0.0]
    steps = sum(play(index, seconds) for index in range(episodes))
    return {
        "overhead": seconds[0] / seconds[1] - 1,
        "steps_per_second": steps / seconds[0],
        "loop_steps_per_second": steps / seconds[1],
    }
