"""What all training shares: the run folder, the budget, the log and summary.json."""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rl_core.contracts.errors import RobotLearningError
from rl_core.runs.display import Display, describe
from rl_core.runs.folder import RunFolder, RunResult
from rl_core.runs.reporting.episode_logger import SUMMARY_FILE, cause_of
from rl_core.runs.setup import Setup
from rl_core.runs.stopping import StopRequest
from rl_core.runs.training.stored_learner import StoredLearner
from rl_core.runs.usage import Usage
from rl_core.storage.checkpoints import checkpoint_path, list_checkpoints
from rl_core.storage.files import Format, write_json

FORMAT = Format("training", version=1)


@dataclass(frozen=True)
class Budget:
    """When training ends: at whichever limit comes first."""

    steps: float = math.inf  # transitions learned from, over the whole run
    seconds: float = math.inf  # of this command
    iterations: float = math.inf  # over the whole run


@dataclass(frozen=True)
class TrainOptions:
    """The options of `rl train`, apart from those of its `SetupRequest`."""

    out: Path | None = None  # default: a new folder under runs/
    seed: int | None = None  # default: 0, or that of the resumed run
    budget: Budget = Budget()  # default: `train.steps`, or all episodes of the bags
    resume: bool = False
    replay: Path | None = None  # another run, whose episodes are learned from too
    bags: Sequence[Path] = ()
    logs: Sequence[Path] = ()  # another program's, in place of bags
    workers: int | None = None  # default: one per core that fits
    cluster: str | None = None  # the address of a Ray cluster to collect on
    started: float | None = None  # the monotonic second at which the budget began; default: now


class Trainer(ABC):
    """Drives a learner through one run. A subclass brings the experience and orders the updates."""

    _EXIT_SECONDS = 4.0  # for starting Python, writing the last report and ending the workers

    def __init__(
        self, setup: Setup, options: TrainOptions, pinned: Mapping[str, str | None] | None = None
    ) -> None:
        """`pinned` is what a resume must keep, besides config, seed and scene."""
        self._setup = setup
        self._options = options
        self._usage = Usage(options.started)
        self._deadline = self._usage.started + options.budget.seconds - self._EXIT_SECONDS
        seed = options.seed or 0
        self._folder = RunFolder(
            options.out, setup, "train", seed, resume=options.resume, pinned=pinned
        )
        self._folder.replay = options.replay
        self._display = Display(f"train {setup.task_name}")
        self._stop = StopRequest()
        self._metrics: Mapping[str, Any] = {}  # of the newest validation

    @abstractmethod
    def _prepare(self, resources: ExitStack) -> StoredLearner:
        """Open the source of experience and build the learner. Bad input must leave no trace."""

    @abstractmethod
    def _begin(self) -> None:
        """Do what comes before the first iteration, now that the learner has been restored."""

    @abstractmethod
    def _learn(self) -> None:
        """Update and save until the budget is spent, or a signal comes."""

    def run(self) -> RunResult:
        """Train. However it ends, summary.json says so. A run that got no sample has failed."""
        stop = self._stop
        with self._usage, self._folder as folder, self._display, ExitStack() as resources:
            self._is_fresh = not list_checkpoints(folder.path)
            learner = self._learner = self._prepare(resources)
            self._display.log(f"{'Training' if self._is_fresh else 'Resuming'} in {folder.path}")
            learner.begin()
            with stop:
                self._begin()
                self._write_summary("running")
                try:
                    self._learn()
                    if stop.signal is None and not learner.samples:
                        raise RobotLearningError(
                            "Nothing was learned: the time was over before the first iteration. "
                            f"Give more --minutes, and go on with --resume --out {folder.path}."
                        )
                except BaseException as error:
                    status = "interrupted" if isinstance(error, KeyboardInterrupt) else "failed"
                    self._write_summary(status, cause_of(error))
                    raise
                status = "finished" if stop.signal is None else "interrupted"
                summary = self._write_summary(status, stop.cause)
            self._display.log(
                f"{status.capitalize()} after {learner.samples} samples and "
                f"{summary['minutes']:.1f} minutes, with at most {summary['peak_memory_gb']:.2f} "
                f"GB. Saved {checkpoint_path(folder.path, learner.iteration)}"
            )
        return RunResult(folder.path, summary, stop.exit_status)

    def _write_summary(self, status: str, cause: str | None = None) -> dict[str, Any]:
        summary = {
            "status": status,
            "cause": cause,
            "task": self._setup.task_name,
            "policy": self._setup.config.policy,
            **self._learner.card(),
            "metrics": self._metrics,
            **FORMAT.header,
        }
        write_json(self._folder.path / SUMMARY_FILE, summary)
        return summary

    def _has_steps_left(self) -> bool:
        budget = self._options.budget
        return self._learner.samples < budget.steps and self._learner.iteration < budget.iterations

    def _may_go_on(self, seconds: float) -> bool:
        """Return whether work that takes `seconds` fits the budget, and no signal has come."""
        is_in_time = time.monotonic() + seconds < self._deadline
        return self._has_steps_left() and is_in_time and self._stop.signal is None

    def _is_checkpoint_due(self) -> bool:
        return self._learner.iteration % self._setup.config.train.checkpoint_every == 0

    def _update(self, done: float = 0.0) -> None:
        """End an iteration and log it. `done` is the share of a finite source that is used up."""
        learner = self._learner
        budget = self._options.budget
        figures = learner.update()
        seconds = time.monotonic() - self._usage.started
        self._display.log(
            f"iteration {learner.iteration} ({learner.samples} samples, "
            f"{seconds / 60:.1f} min): {describe(figures)}"
        )
        spent = max(learner.samples / budget.steps, seconds / budget.seconds)
        self._display.show_fraction(max(done, spent))
