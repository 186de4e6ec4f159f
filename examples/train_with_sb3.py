"""Stable-Baselines3 on our cloth: trains PPO, then scores it beside random actions."""

import argparse

import gymnasium
import numpy as np
from gymnasium.wrappers import FilterObservation
from scipy.stats import ttest_rel
from stable_baselines3 import PPO

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--steps", type=int, default=6144)
parser.add_argument("--episodes", type=int, default=100)
args = parser.parse_args()

# Without the pictures, there is far less to learn.
env = FilterObservation(gymnasium.make("rl_tasks:Cloth-v0"), ["state"])
model = PPO(
    "MultiInputPolicy",
    env,
    n_steps=min(256, args.steps),
    learning_rate=1e-3,
    gamma=0.98,
    gae_lambda=0.9,
    seed=0,
    verbose=1,
    device="cpu",
)
model.learn(args.steps, log_interval=4)

env = FilterObservation(gymnasium.make("rl_tasks:Cloth-v0", stream="test"), ["state"])
env.action_space.seed(0)
coverages: dict[str, list[float]] = {"learned": [], "random": []}
for name in coverages:
    for index in range(args.episodes):
        observation, info = env.reset(seed=0, options={"index": index})
        while "metrics" not in info:
            if name == "learned":
                action, _ = model.predict(observation, deterministic=True)
            else:
                action = env.action_space.sample()
            observation, reward, terminated, truncated, info = env.step(action)
        coverages[name].append(info["metrics"]["coverage"])
    print(f"{name}: coverage {np.mean(coverages[name]):.3f}")

low, high = ttest_rel(coverages["learned"], coverages["random"]).confidence_interval()
print(f"learned - random: {low:+.3f} to {high:+.3f}, with 95% confidence")
