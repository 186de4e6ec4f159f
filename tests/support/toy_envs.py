"""Gymnasium environments that are learned in seconds, and ways to train and score in process."""

import gymnasium
import numpy as np
import torch
from gymnasium import spaces
from setups import fresh_setup

from rl_core.contracts.data import EpisodeKey, Stream
from rl_core.runs.folder import RunFolder
from rl_core.runs.loop import play_episodes
from rl_core.runs.training.rollout_learner import RolloutLearner
from rl_core.runs.usage import Usage

torch.set_num_threads(1)  # more would only wait for each other


class Cue(gymnasium.Env):
    """It shows a sign, and pays 1 for naming it after `delay` blank steps."""

    observation_space = spaces.Box(-1, 1, (2,))

    def __init__(self, actions, delay=0):
        self.action_space = actions
        self.delay = delay

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cue = int(self.np_random.integers(2))
        self.left = self.delay
        return np.float32([2 * self.cue - 1, 0]), {}

    def step(self, action):
        assert self.action_space.contains(action)
        over = not self.left
        self.left = self.left - 1
        named = int(np.ravel(action)[0] > 0)
        return np.float32([0, 1]), float(over and named == self.cue), over, False, {}


class Dot(gymnasium.Env):
    """A bright square jumps about before a still pattern. It pays 1 for naming its side."""

    observation_space = spaces.Box(0, 255, (60, 60), np.uint8)
    action_space = spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.pattern = self.np_random.integers(20, 90, (3, 3), np.uint8).repeat(20, 0).repeat(20, 1)
        return self.picture(), {}

    def picture(self):
        self.row, self.column = 12 + 24 * self.np_random.integers(2, size=2)
        picture = self.pattern.copy()
        picture[self.row : self.row + 12, self.column : self.column + 12] = 255
        return picture

    def step(self, action):
        reward = float(action == (self.column > 20))
        return self.picture(), reward, False, False, {}


for name, options in {
    "Cue": {"actions": spaces.Discrete(2)},
    "CueOfThree": {"actions": spaces.Discrete(3, start=-1)},
    "CueBox": {"actions": spaces.Box(-1, 1, (1, 2))},
    "CueSwitches": {"actions": spaces.MultiBinary(2)},
    "CueMany": {"actions": spaces.MultiDiscrete([2, 2])},
    "CueLate": {"actions": spaces.Discrete(2), "delay": 3},
}.items():
    gymnasium.register(f"{name}-v0", Cue, kwargs=options)
gymnasium.register("Dot-v0", Dot, max_episode_steps=4)

SMALL = ["network.side=60", "network.channels=8", "network.features=32"]
QUICK = [
    "a2c.learning_rate=0.005",
    "ppo={rollout_steps: 16, learning_rate: 0.005, clip: 0.3, minibatches: 2}",
    "acktr={environments: 16, rollout_steps: 5, trust_region: 0.02, momentum: 0.5}",
]


def setup_for(env, *overrides, policy="ppo", **options):
    overrides = [f"env={env}", *SMALL, *QUICK, *overrides]
    return fresh_setup("pixels", policy=policy, overrides=overrides, **options)


def train(setup, steps, path, resume=False):
    """Return the weights after so many steps, and leave a checkpoint."""
    with RunFolder(path, setup, "train", 0, resume=resume) as folder:
        learner = RolloutLearner(setup, folder, Usage())
        learner.begin()
        while learner.samples < steps:
            learner.learn_from_rollout()
        learner.update()
        learner.save()
    return learner.weights


def play(setup, count, weights=None, explore=False):
    episodes = []
    policy = setup.make_policy()
    if weights:
        policy.load(weights)
    keys = [EpisodeKey(Stream.VALIDATION, setup.task.eval_split, 0, k) for k in range(count)]
    options = {"spec": setup.task.spec, "run": "test", "explore": explore}
    play_episodes([setup.make_environment()], policy, keys, on_episode=episodes.append, **options)
    return episodes


def mean(setup, episodes, metric="return"):
    return np.mean([setup.task.metrics(episode)[metric] for episode in episodes])


def same(first, second):
    return first.keys() == second.keys() and all(np.array_equal(first[k], second[k]) for k in first)
