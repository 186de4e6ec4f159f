"""Keeps a learner's replay, curves and checkpoints on disk, for `rl train` and the node."""

import ctypes
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from rl_core.capabilities import HoldsOutEpisodes, ReportsHeldOutLosses
from rl_core.contracts.data import Arrays, Episode, Transition, Weights
from rl_core.contracts.errors import InputError
from rl_core.contracts.specs import SpecError, check_finite
from rl_core.runs.folder import RunFolder
from rl_core.runs.reporting.scalars import ScalarLog
from rl_core.runs.reporting.scores import Score, is_whole, score_episode, summarise
from rl_core.runs.reserved_scenes import check_may_pass_on, check_not_reserved
from rl_core.runs.setup import Setup
from rl_core.runs.usage import Usage
from rl_core.storage.checkpoints import (
    Checkpoint,
    checkpoint_path,
    list_checkpoints,
    read_checkpoint,
    write_checkpoint,
)
from rl_core.storage.replay import read_shard, shard_path, write_shard
from rl_core.storage.seen import SeenTransitions

_TRIM_THRESHOLD = -1  # glibc's M_TRIM_THRESHOLD
_MMAP_THRESHOLD = -3  # glibc's M_MMAP_THRESHOLD


def _keep_freed_memory() -> None:
    """Keep each batch's memory from the kernel, which is slow to hand it out again."""
    set_option = ctypes.CDLL(None).mallopt
    set_option(_TRIM_THRESHOLD, 2**28)
    set_option(_MMAP_THRESHOLD, 2**25)  # the most that it accepts


class StoredLearner:
    """A learner and its run folder.

    Construction writes nothing. The caller decides when to `update` and `save`.
    """

    def __init__(self, setup: Setup, folder: RunFolder, usage: Usage | None = None) -> None:
        _keep_freed_memory()
        self._setup = setup
        self._folder = folder
        self._usage = usage or Usage()
        for source in (setup.checkpoint, *(origin.path for origin in setup.warm_starts.values())):
            if source:
                check_may_pass_on(source)
        self._learner = setup.make_learner(folder.seed)
        self._seen = SeenTransitions()
        self._scores: list[Score] = []  # since the last update
        self._losses: dict[str, float] = {}  # on held-out episodes
        self.iteration = 0  # updates so far
        self.episodes = 0  # shards given to the learner
        self.samples = 0  # transitions in them
        self.weights = self.previous_weights = self._finite_weights()

    def begin(self) -> "StoredLearner":
        """Start writing the folder, from its newest checkpoint if it has one."""
        self._record = self._folder.begin()
        if saved := list_checkpoints(self._folder.path):
            self._restore(saved[-1])
        self.scalars = ScalarLog(self._folder.path, self.samples + 1)
        return self

    def _restore(self, path: Path) -> None:
        checkpoint = read_checkpoint(path, self._setup.task_name)
        if checkpoint.previous_weights is None:
            raise InputError(f"{path} holds only weights. Move it out of the run to resume.")
        card = checkpoint.card
        self._catch_up(checkpoint)
        self._learner.restore(checkpoint.learner_state)
        self.iteration = card["iteration"]
        self.weights = checkpoint.weights
        self.previous_weights = checkpoint.previous_weights
        self._usage.earlier_minutes = card["minutes"]
        self._usage.peak_memory_gb = max(self._usage.peak_memory_gb, card["peak_memory_gb"])

    def _catch_up(self, checkpoint: Checkpoint) -> None:
        for _ in range(checkpoint.card["episodes"]):
            self.add_next_shard()
            self._scores.clear()

    def _state(self) -> Arrays:
        return self._learner.state()

    def _finite_weights(self) -> Weights:
        weights = self._learner.weights()
        check_finite("Learning diverged. The new weights", weights.tensors)
        return weights

    def _feed(self, episode: Episode) -> None:
        if episode:
            self._learner.add(episode)
        if is_whole(episode):
            self._scores.append(score_episode(self._setup.task, episode))
        for transition in episode:
            self._seen.add(transition)
        self.episodes += 1
        self.samples += len(episode)

    def add_next_shard(self) -> None:
        """Learn from the next shard of the folder, which must exist."""
        path = shard_path(self._folder.path, self.episodes)
        spec = self._setup.task.spec
        episode = read_shard(path, self._setup.task_name, spec)
        try:
            for transition in episode:
                spec.check_learning_truth(transition)  # reading has checked the rest
        except SpecError as error:
            raise InputError(
                f"{path} cannot be learned from. {error} Start a new run without it."
            ) from error
        self._feed(episode)

    def add(self, episode: Episode) -> None:
        """Store and learn from the transitions that are new.

        Raises `SpecError`, having changed nothing, if one does not fit, is not finite, lacks
        the truth that learning needs, or shows a test scene.
        """
        spec = self._setup.task.spec
        for transition in episode:
            spec.check_learnable(transition)
            check_not_reserved(transition)
        while shard_path(self._folder.path, self.episodes).exists():
            self.add_next_shard()  # stored after the checkpoint that was restored
        pieces: list[list[Transition]] = []
        new = {each.id: each for each in episode if each not in self._seen}
        for transition in new.values():
            if not pieces or pieces[-1][-1].step + 1 != transition.step:
                pieces.append([])  # learners rely on consecutive steps
            pieces[-1].append(transition)
        for piece in pieces:
            path = shard_path(self._folder.path, self.episodes)
            write_shard(path, self._setup.task_name, spec, piece)
            self._feed(piece)

    def update(self) -> Mapping[str, float]:
        """Learn from what was added. Return its mean metrics and the learner's figures."""
        figures = {name: float(value) for name, value in self._learner.update().items()}
        self.previous_weights = self.weights
        self.weights = self._finite_weights()
        self.iteration += 1
        metrics = {name: found["mean"] or 0.0 for name, found in summarise(self._scores).items()}
        self._scores.clear()
        self.scalars.add("train", metrics, self.samples)
        self.scalars.add("learner", figures, self.samples)
        self.scalars.add("run", self._usage.figures() | self._usage.memory_gb, self.samples)
        return metrics | figures

    def hold_out(self, episode: Episode) -> None:
        """Keep an episode for `validate`, if the learner can."""
        if isinstance(self._learner, HoldsOutEpisodes):
            self._learner.hold_out(episode)

    def validate(self) -> Mapping[str, float]:
        """Return the losses on what was held out, which go into the curves and the card too."""
        if isinstance(self._learner, ReportsHeldOutLosses):
            self._losses = {k: float(v) for k, v in self._learner.held_out_losses().items()}
            self.scalars.add("held_out", self._losses, self.samples)
        return {f"held_out/{name}": loss for name, loss in self._losses.items()}

    def gaps(self) -> dict[str, str]:
        """Name by run the episodes of which transitions never came."""
        return self._seen.gaps()

    def card(self) -> dict[str, Any]:
        """Return how the present weights came about."""
        origins = self._record.warm_starts
        card: dict[str, Any] = {
            "command": self._record.command,
            "commit": self._record.commit,
            "warm_starts": {role: origins[role].model_dump(exclude={"path"}) for role in origins},
            "iteration": self.iteration,
            "episodes": self.episodes,
            "samples": self.samples,
        }
        if self._losses:
            card["held_out"] = self._losses
        if self._folder.kind == "launch" and (gaps := self.gaps()):
            card["missed"] = gaps
        return card | self._usage.figures()

    def weights_with_card(self, **extras: float) -> Checkpoint:
        """Return the present weights as a checkpoint that can be played, but not resumed."""
        config = self._setup.config.model_dump(mode="json")
        return Checkpoint(self._setup.task_name, config, self.weights, self.card() | extras)

    def save(self) -> Path:
        """Write a numbered checkpoint, and remove the oldest beyond `train.keep_checkpoints`."""
        run = self._folder.path
        path = checkpoint_path(run, self.iteration)
        checkpoint = replace(
            self.weights_with_card(),
            learner_state=self._state(),
            previous_weights=self.previous_weights,
        )
        write_checkpoint(path, checkpoint)
        for old in list_checkpoints(run)[: -self._setup.config.train.keep_checkpoints]:
            old.unlink()
        return path
