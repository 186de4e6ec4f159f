"""PPO's steps per second on Pong, collecting and learning, against Stable-Baselines3."""

import os
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from torch import nn

from rl_core.contracts.errors import InputError
from rl_core.learning.tensors import has_native_bfloat16
from rl_core.runs.folder import RunFolder
from rl_core.runs.resolution import SetupRequest, WeightsSource, resolve
from rl_core.runs.setup import Setup
from rl_core.runs.training.rollout_learner import RolloutLearner
from rl_core.runs.usage import Usage
from rl_tasks.pixels.agent.attention import convolutions
from rl_tasks.pixels.config import PixelsConfig, cells_of

EPISODES = 3  # rollouts that are timed, for each setting
_SETTINGS = [
    "env=PongNoFrameskip-v4",
    "network={channels: 32, features: 512}",
    "ppo={discount: 0.99, gae_lambda: 0.95, learning_rate: 2.5e-4, entropy_weight: 0.01}",
    "ppo={minibatches: 4, clip: 0.1}",
]


def _by_threads(rollout: Callable[[], object], count: int, size: int) -> dict[int, float]:
    """Return steps per second on one thread and on all cores. A first rollout is not timed."""
    rates = {}
    for threads in sorted({1, len(os.sched_getaffinity(0))}):
        torch.set_num_threads(threads)
        rollout()
        start = time.perf_counter()
        for _ in range(count):
            rollout()
        rates[threads] = count * size / (time.perf_counter() - start)
    return rates


def _setup(*settings: str) -> Setup:
    overrides = [*_SETTINGS, *settings]
    return resolve(SetupRequest("pixels", overrides=overrides, weights=WeightsSource.FRESH))


def _ours(setup: Setup, count: int, size: int) -> dict[int, float]:
    with TemporaryDirectory() as path, RunFolder(Path(path), setup, "train", 0) as folder:
        return _by_threads(RolloutLearner(setup, folder, Usage()).learn_from_rollout, count, size)


def _stable_baselines(config: PixelsConfig, count: int, in_processes: bool) -> dict[int, float]:
    from stable_baselines3 import PPO
    from stable_baselines3.common import vec_env
    from stable_baselines3.common.env_util import make_atari_env
    from stable_baselines3.common.torch_layers import BaseFeaturesExtractor

    sizes = config.network
    ppo = config.ppo

    class SameEncoder(BaseFeaturesExtractor):
        def __init__(self, space: Any) -> None:
            super().__init__(space, sizes.features)
            linear = nn.Linear(sizes.channels * cells_of(sizes.side) ** 2, sizes.features)
            self.layers = convolutions(4, sizes.channels).extend([nn.Flatten(), linear, nn.ReLU()])

        def forward(self, pictures: torch.Tensor) -> Any:
            return self.layers(pictures)

    kind = vec_env.SubprocVecEnv if in_processes else vec_env.DummyVecEnv
    # Any other way to start a process would run the `rl` script again in it.
    options = {"start_method": "fork"} if in_processes else {}
    games = make_atari_env(
        f"ale_py:{config.env}", ppo.environments, 0, vec_env_cls=kind, vec_env_kwargs=options
    )
    try:
        model = PPO(
            "CnnPolicy",
            vec_env.VecFrameStack(games, 4),
            ppo.learning_rate,
            ppo.rollout_steps,
            ppo.rollout_size // ppo.minibatches,
            ppo.epochs,
            clip_range=ppo.clip,
            ent_coef=ppo.entropy_weight,
            policy_kwargs={"features_extractor_class": SameEncoder},
            device="cpu",
        )
        size = ppo.rollout_size
        return _by_threads(lambda: model.learn(size, reset_num_timesteps=False), count, size)
    finally:
        games.close()


def measure(episodes: int) -> dict[str, Any]:
    """Time `episodes` rollouts by the wall clock, for each side at each of its settings."""
    setup = _setup()
    config = setup.config
    assert isinstance(config, PixelsConfig)
    try:  # first, since our learner changes how the process allocates memory
        rates = {"sb3": _stable_baselines(config, episodes, in_processes=False)}
    except ImportError as error:
        raise InputError("This benchmark needs `pip install stable-baselines3`.") from error
    rates["sb3_in_processes"] = _stable_baselines(config, episodes, in_processes=True)
    theirs = max(rate for each in rates.values() for rate in each.values())
    rates["ours"] = _ours(setup, episodes, config.ppo.rollout_size)
    ours = in_float32 = max(rates["ours"].values())
    if has_native_bfloat16("cpu"):
        setup = _setup("bfloat16=if_native")
        rates["ours_in_bfloat16"] = _ours(setup, episodes, config.ppo.rollout_size)
        ours = max(ours, *rates["ours_in_bfloat16"].values())
    ratios = {"sb3": ours / theirs, "sb3_in_float32": in_float32 / theirs}
    return {"ratios": ratios, "steps_per_second_by_threads": rates}
