"""Trains from bags, with no simulator: first all episodes become replay, then it is learned."""

import hashlib
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from rl_core.contracts.data import Weights
from rl_core.contracts.errors import RobotLearningError
from rl_core.runs.display import Display, describe
from rl_core.runs.folder import RunFolder, read_record
from rl_core.runs.setup import Setup
from rl_core.runs.stopping import StopRequest
from rl_core.runs.training.bag_import import HELD_OUT_FOLDER, BagImport
from rl_core.runs.training.off_policy import (
    Budget,
    closing_line,
    recording_status,
    shards_to_import,
)
from rl_core.runs.training.stored_learner import StoredLearner
from rl_core.runs.usage import Usage
from rl_core.storage.bags.bag import Bag
from rl_core.storage.bags.labels import find_labels
from rl_core.storage.checkpoints import list_checkpoints
from rl_core.storage.replay import REPLAY_FOLDER, list_shards, read_shard

_EXIT_SECONDS = 2.0


def _labels_digest(bags: Sequence[Bag]) -> str:
    files = [path.read_bytes() for path in map(find_labels, bags) if path]
    return hashlib.sha256(b"".join(files)).hexdigest()[:16] if files else "none"


def _same_networks(first: Weights, second: Weights) -> bool:
    """Single numbers, such as a rate of exploration, change with no learning."""
    arrays = first.tensors.items()
    return all(np.array_equal(array, second.tensors[name]) for name, array in arrays if array.ndim)


def train_offline(
    setup: Setup,
    bags: Sequence[Bag],
    *,
    out: Path | None,
    seed: int,
    budget: Budget,
    resume: bool = False,
    replay: Path | None = None,
    started: float | None = None,
    logs: Sequence[Path] = (),
) -> int:
    """Train in a run folder and return the exit status. `started` is when the budget began.

    `logs` are another program's, in place of bags. A run that has read either can be resumed
    without them.
    """
    paths = [*(bag.path for bag in bags), *(log.absolute() for log in logs)]
    pinned: Mapping[str, str | None]
    if not paths and out and (record := read_record(out)):
        paths = record.bags
        pinned = record.pinned
    else:
        pinned = {"bags": ", ".join(map(str, paths)), "labels": _labels_digest(bags)}
        pinned = {**pinned, "source": "logs"} if logs else pinned
    with (
        Usage(started) as usage,
        RunFolder(out, setup, "train", seed, resume=resume, pinned=pinned) as folder,
        Display(f"train {setup.task_name}") as display,
    ):
        learner = StoredLearner(setup, folder, usage, replay)
        folder.bags = paths
        if not (folder.path / REPLAY_FOLDER).is_dir():
            others = shards_to_import(setup, replay) if replay else []
            display.log(f"Reading {pinned['bags']}")
            with BagImport(folder.path, setup, seed) as draft:
                for line in draft.read(bags, others, display.show_step, logs):
                    display.log(line)
                folder.begin(replay)
                draft.commit()
        fresh = not list_checkpoints(folder.path)
        display.log(f"{'Training' if fresh else 'Resuming'} in {folder.path}")
        held_out = sorted((folder.path / REPLAY_FOLDER / HELD_OUT_FOLDER).glob("*.h5"))
        first = learner.begin().weights
        with StopRequest() as stop:
            for path in held_out:
                learner.hold_out(read_shard(path, setup.task_name, setup.task.spec))
            with recording_status(setup, folder, learner, stop, dict):
                deadline = usage.started + budget.seconds - _EXIT_SECONDS
                _learn(setup, folder, learner, display, stop, budget.steps, deadline)
                ended = fresh and learner.iteration and stop.signal is None
                if ended and _same_networks(first, learner.weights):
                    raise RobotLearningError(
                        f"Nothing was learned: these episodes give the policy {setup.config.policy}"
                        " too few samples. Record more, with its own primitives and settings."
                    )
        display.log(closing_line(folder, learner, stop, usage))
    return stop.exit_status


def _learn(
    setup: Setup,
    folder: RunFolder,
    learner: StoredLearner,
    display: Display,
    stop: StopRequest,
    steps: float,
    deadline: float,
) -> None:
    train = setup.config.train
    count = len(list_shards(folder.path))

    def save() -> None:
        losses = learner.validate()
        display.log(f"checkpoint {learner.save().stem}: {describe(losses) or 'saved'}")

    save()
    saved = learner.iteration
    seconds = 0.0
    while learner.episodes < count and learner.samples < steps and stop.signal is None:
        if (start := time.monotonic()) + seconds > deadline:
            break
        for _ in range(min(train.episodes_per_iteration, count - learner.episodes)):
            learner.add_next_shard()
        figures = describe(learner.update())
        display.log(f"iteration {learner.iteration} ({learner.samples} samples): {figures}")
        display.show_fraction(max(learner.episodes / count, learner.samples / steps))
        seconds = time.monotonic() - start
        if learner.iteration % train.checkpoint_every == 0:
            save()
            saved = learner.iteration
    if learner.iteration != saved:
        save()
