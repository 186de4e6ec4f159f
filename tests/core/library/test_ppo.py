"""The built-in PPO on a task of another package."""

import numpy as np
import pytest
from toy_task import ToyConfig, ToyTask

from rl_core.api import EpisodeKey, InputError, PpoConfig, SceneFiles, Stream, ppo_policy
from rl_core.runs.loop import LocalEnvironment, play_episodes


class Config(ToyConfig):
    ppo: PpoConfig = PpoConfig(environments=2, rollout_steps=6)


def test_a_restored_learner_goes_on_exactly_as_the_first_does():
    kind = ppo_policy(ToyTask, reward="error")
    config = Config()
    task = ToyTask(config)
    environment = LocalEnvironment(task.make_world(SceneFiles()), task.make_perceiver())

    def learn(learner, seed):
        policy = kind.make_policy(config, "cpu")
        policy.load(learner.weights())
        keys = [EpisodeKey(Stream.TRAIN, "near", seed, index) for index in range(4)]
        options = {"spec": task.spec, "run": "", "explore": True, "on_episode": learner.add}
        play_episodes([environment], policy, keys, **options)
        learner.update()
        return learner.weights()

    first = kind.make_learner(config, 0, "cpu")
    learn(first, seed=0)
    second = kind.make_learner(config, 0, "cpu")
    second.restore(first.state())
    one, other = learn(first, seed=1), learn(second, seed=1)
    assert one.version == other.version == 2
    assert all(np.array_equal(one.tensors[name], other.tensors[name]) for name in one.tensors)


@pytest.mark.parametrize(
    ("options", "config", "message"),
    [
        ({"reward": "score"}, Config(), "Unknown reward 'score'"),
        ({"reward": "error"}, ToyConfig(), "Add `ppo"),
        ({"reward": "error", "choices": 3}, Config(), "one primitive with one parameter"),
    ],
)
def test_a_task_that_does_not_fit_is_told_why(options, config, message):
    with pytest.raises(InputError, match=message):
        ppo_policy(ToyTask, **options).make_learner(config, 0, "cpu")
