"""Each task's collection on one and on two workers, and what its learner can keep up with."""

import math
import time
from collections.abc import Callable
from functools import partial
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar, cast

from rl_core.contracts.data import EpisodeKey, Stream, Transition
from rl_core.contracts.protocols import Learner, OnPolicyLearner
from rl_core.runs.collection.rollout_collector import first_snapshots
from rl_core.runs.collection.rollout_worker import RolloutWorker
from rl_core.runs.collection.worker_pool import WorkerPool
from rl_core.runs.resolution import SetupRequest, resolve
from rl_core.runs.setup import Setup
from rl_core.storage.replay import read_shard, store_shard

EPISODES = 16  # for an on-policy task, four count as a rollout
_TASKS = "cloth", "push_grasp", "articulated", "pixels", "navigation"
_TURNS = 3  # the sides take turns and the best of each counts, since a machine's speed drifts

Value = TypeVar("Value")
# Seconds on one worker, on two, and in the learner; the steps, and their bytes.
Costs = tuple[float, float, float, int, int]


def _timed(work: Callable[[], Value]) -> tuple[float, Value]:
    start = time.perf_counter()
    value = work()
    return time.perf_counter() - start, value


def _of_episodes(setup: Setup, pool: WorkerPool, learner: Learner, count: int) -> Costs:
    weights = learner.weights()
    split = setup.task.train_split
    keys = [EpisodeKey(Stream.TRAIN, split, 0, index) for index in range(count)]

    def collect(some: list[EpisodeKey]) -> list[bytes]:
        jobs = [pool.submit(RolloutWorker.collect, weights, key, "") for key in some]
        return [job.result()[0] for job in jobs]

    def learn(shards: list[bytes]) -> int:
        steps = 0
        with TemporaryDirectory() as folder:
            for number, shard in enumerate(shards):
                path = Path(folder, str(number))
                store_shard(path, shard)
                episode = read_shard(path, setup.task_name, setup.task.spec)
                learner.add(episode)
                steps += len(episode)
        learner.update()
        return steps

    learn(collect(keys[:4]))  # which compiles
    one = two = math.inf
    for _ in range(_TURNS):
        spent, shards = _timed(lambda: collect(keys))
        two = min(two, spent)
        one = min(one, _timed(lambda: [collect([key]) for key in keys])[0])
    learning, steps = _timed(lambda: learn(shards))
    return one, two, learning, steps, sum(map(len, shards))


def _array_bytes(step: Transition) -> int:
    parts = step.next_observation, step.next_truth, step.decision.state, step.decision.extras
    return sum(array.nbytes for part in parts for array in part.values())


def _of_rollouts(setup: Setup, pool: WorkerPool, learner: OnPolicyLearner, count: int) -> Costs:
    snapshots = first_snapshots(learner.environments)

    def roll(workers: int) -> list[list[Transition]]:
        groups = [dict(list(snapshots.items())[first::workers]) for first in range(workers)]
        shares = [(group, 0, "", learner.rollout_steps) for group in groups]
        parts = pool.one_each(RolloutWorker.collect_steps, learner.weights(), shares)
        for part in parts:
            snapshots.update(part.snapshots)
        return [list(chain(*row)) for row in zip(*(part.rows for part in parts), strict=True)]

    best = {1: math.inf, 2: math.inf}
    learning = math.inf
    for workers in (1, 2) * _TURNS:
        roll(workers)  # which compiles, and takes the slots over
        seconds = 0.0
        for _ in range(count):
            spent, rows = _timed(partial(roll, workers))
            seconds += spent / count
            learning = min(learning, _timed(partial(list, map(learner.add_steps, rows)))[0])
        best[workers] = min(best[workers], seconds)
    steps = list(chain(*rows))
    return best[1], best[2], learning, len(steps), sum(map(_array_bytes, steps))


def _figures(task: str, episodes: int) -> dict[str, float]:
    setup = resolve(SetupRequest(task))
    learner = setup.make_learner(0)
    with WorkerPool(setup, 2, lambda line: None) as pool:
        pool.wait_until_ready()
        if setup.kind.on_policy:
            rollouts = math.ceil(episodes / 4)
            costs = _of_rollouts(setup, pool, cast(OnPolicyLearner, learner), rollouts)
        else:
            costs = _of_episodes(setup, pool, learner, episodes)
    one, two, learning, steps, size = costs
    return {
        "two_workers": one / two,
        "collected_steps_per_second": steps / one,
        "learned_steps_per_second": steps / learning,
        "kilobytes_per_step": size / steps / 1e3,
        "weights_megabytes": sum(each.nbytes for each in learner.weights().tensors.values()) / 1e6,
    }


def measure(episodes: int) -> dict[str, Any]:
    """Start from the shipped weights, explore, and time by the wall clock."""
    figures = {task: _figures(task, episodes) for task in _TASKS}
    return {
        "ratios": {f"{k}_one_worker": each.pop("two_workers") for k, each in figures.items()},
        **figures,
    }
