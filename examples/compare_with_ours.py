"""Your own cloth policy, scored beside ours on the test scenes of `rl eval`."""

import argparse

import gymnasium
import numpy as np
from scipy.stats import ttest_rel

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--episodes", type=int, default=20, help="2 or more")
episodes = parser.parse_args().episodes
env = gymnasium.make("rl_tasks:Cloth-v0", stream="test")


def mine(observation: dict[str, np.ndarray]) -> np.ndarray:
    """Lift the cloth by its two far corners, blow straight at it, and lay it down."""
    has_blown = observation["state"][2] > 0.3  # the share of the round's moves that were made
    primitive = -1 if has_blown else 1
    left, right, nozzle = (-1, 1), (1, 1), (0, 0)
    return np.array([primitive, *left, *right, *nozzle], np.float32)


def ours(observation: dict[str, np.ndarray]) -> np.ndarray:
    return np.asarray(env.get_wrapper_attr("policy_action")())


coverages: dict[str, list[float]] = {"mine": [], "ours": []}
for policy in (mine, ours):
    for index in range(episodes):
        observation, info = env.reset(seed=0, options={"index": index})
        while "metrics" not in info:
            observation, reward, terminated, truncated, info = env.step(policy(observation))
        coverages[policy.__name__].append(info["metrics"]["coverage"])
    print(f"{policy.__name__}: coverage {np.mean(coverages[policy.__name__]):.3f}")

low, high = ttest_rel(coverages["mine"], coverages["ours"]).confidence_interval()
print(f"mine - ours: {low:+.3f} to {high:+.3f}, with 95% confidence")
