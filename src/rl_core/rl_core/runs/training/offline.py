"""Offline training, with no simulator: all episodes of bags become replay, which is learned."""

import hashlib
import time
from collections.abc import Sequence
from contextlib import ExitStack

import numpy as np

from rl_core.contracts.data import Weights
from rl_core.contracts.errors import RobotLearningError
from rl_core.runs.display import describe
from rl_core.runs.setup import Setup
from rl_core.runs.training.bag_import import HELD_OUT_FOLDER, import_bags
from rl_core.runs.training.stored_learner import StoredLearner
from rl_core.runs.training.trainer import Trainer, TrainOptions
from rl_core.storage.bags.bag import Bag
from rl_core.storage.bags.labels import find_labels
from rl_core.storage.replay import REPLAY_FOLDER, list_shards, read_shard


def _labels_digest(bags: Sequence[Bag]) -> str:
    files = [path.read_bytes() for path in map(find_labels, bags) if path]
    return hashlib.sha256(b"".join(files)).hexdigest()[:16] if files else "none"


def _same_networks(first: Weights, second: Weights) -> bool:
    """Compare all but single numbers, such as a rate of exploration, which change anyway."""
    arrays = first.tensors.items()
    return all(np.array_equal(array, second.tensors[name]) for name, array in arrays if array.ndim)


class OfflineTrainer(Trainer):
    """Learns once from each episode of bags or logs. Having read them, it resumes without."""

    _EXIT_SECONDS = 2.0  # it has no workers and no report

    def __init__(self, setup: Setup, options: TrainOptions, bags: Sequence[Bag]) -> None:
        paths = [*(bag.path for bag in bags), *(log.absolute() for log in options.logs)]
        self._bags = bags
        self._sources = ", ".join(map(str, paths))
        pinned = {"bags": self._sources, "labels": _labels_digest(bags)} if paths else {}
        if options.logs:
            pinned["source"] = "logs"
        super().__init__(setup, options, pinned)
        self._folder.bags = paths

    def _prepare(self, resources: ExitStack) -> StoredLearner:
        folder = self._folder
        learner = StoredLearner(self._setup, folder, self._usage)
        if not (folder.path / REPLAY_FOLDER).is_dir():
            self._display.log(f"Reading {self._sources}")
            import_bags(self._setup, folder, self._display, self._bags, self._options.logs)
        return learner

    def _begin(self) -> None:
        setup = self._setup
        for path in sorted((self._folder.path / REPLAY_FOLDER / HELD_OUT_FOLDER).glob("*.h5")):
            self._learner.hold_out(read_shard(path, setup.task_name, setup.task.spec))

    def _learn(self) -> None:
        learner = self._learner
        config = self._setup.config
        first_weights = learner.weights
        shards = len(list_shards(self._folder.path))
        self._validate_and_save()
        iteration_seconds = 0.0
        while learner.episodes < shards and self._may_go_on(iteration_seconds):
            start = time.monotonic()
            for _ in range(min(config.train.episodes_per_iteration, shards - learner.episodes)):
                learner.add_next_shard()
            self._update(done=learner.episodes / shards)
            iteration_seconds = time.monotonic() - start
            if self._is_checkpoint_due():
                self._validate_and_save()
        if learner.iteration != self._saved_iteration:
            self._validate_and_save()
        ended = self._is_fresh and learner.iteration and self._stop.signal is None
        if ended and _same_networks(first_weights, learner.weights):
            raise RobotLearningError(
                f"Nothing was learned: these episodes give the policy {config.policy} "
                "too few samples. Record more, with its own primitives and settings."
            )

    def _validate_and_save(self) -> None:
        losses = self._learner.validate()
        self._display.log(f"checkpoint {self._learner.save().stem}: {describe(losses) or 'saved'}")
        self._saved_iteration = self._learner.iteration
