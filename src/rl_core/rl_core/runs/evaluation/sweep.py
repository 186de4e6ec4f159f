"""`rl table` makes a sweep: many policies on many splits, in a folder that can be added to.

Each entry, `POLICY/SPLIT`, is the folder of an evaluation, and holds its first episodes in order.
"""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from rl_core.contracts.data import EpisodeKey, Stream
from rl_core.contracts.errors import InputError, RobotLearningError
from rl_core.runs.collection.rollout_worker import RolloutWorker
from rl_core.runs.collection.worker_pool import WorkerPool, default_workers, submitted_ahead
from rl_core.runs.display import Display, format_estimate
from rl_core.runs.evaluation.sweep_results import SweepResults
from rl_core.runs.folder import RECORD_FILE, RunFolder, source_commit
from rl_core.runs.reporting.episode_logger import EpisodeLogger
from rl_core.runs.reporting.report import EpisodeResult
from rl_core.runs.reporting.scores import SCORES_FILE, Score
from rl_core.runs.reserved_scenes import check_unseen
from rl_core.runs.setup import Setup
from rl_core.runs.stopping import StopRequest
from rl_core.storage.checkpoints import weights_digest

_QUEUED_PER_WORKER = 4


@dataclass(frozen=True)
class SweepPlan:
    """What a sweep should hold once the command is done."""

    base: Setup  # the user's settings without any weights, which all policies share
    policies: Mapping[str, Setup]
    splits: Sequence[str]
    episodes: int
    seed: int
    stream: Stream


@dataclass
class _Entry:
    """One policy on one split."""

    policy: str
    split: str
    earlier: list[Score]  # of earlier commands
    given_up: bool = False


_Jobs = Iterator[tuple[_Entry, Future[Score | str]]]


class _Sweep:
    """Plays the episodes of a plan that its folder lacks."""

    def __init__(self, plan: SweepPlan, root: RunFolder) -> None:
        self._plan = plan
        self._root = root
        self.faults: list[str] = []
        self._check_existing_entries()
        known = SweepResults.read(root.path, plan.base).entries
        self._scenes = {score.key: score.scene for rows in known.values() for score in rows}
        self._entries = [
            _Entry(policy, split, known.get((policy, split), []))
            for policy in plan.policies
            for split in plan.splits
        ]
        self._missing = sum(max(plan.episodes - len(entry.earlier), 0) for entry in self._entries)
        self._played = 0

    def _folder(self, policy: str, split: str) -> RunFolder:
        setup = self._plan.policies[policy]
        path = self._root.path / policy / split
        pinned = {"weights": weights_digest(setup.weights) if setup.weights else None}
        return RunFolder(path, setup, "eval", self._plan.seed, resume=path.exists(), pinned=pinned)

    def _check_existing_entries(self) -> None:
        """Refuse other settings or weights, also in splits that are not planned now."""
        for policy in self._plan.policies:
            for record in sorted((self._root.path / policy).glob(f"*/{RECORD_FILE}")):
                try:
                    with self._folder(policy, record.parent.name):
                        pass
                except InputError as error:
                    raise InputError(
                        f"{error} To play {policy} anew here, delete {self._root.path / policy}."
                    ) from error

    def play(self, workers: int, display: Display) -> int:
        """Play what is missing, and return the exit status."""
        plan = self._plan
        todo = [entry for entry in self._entries if len(entry.earlier) < plan.episodes]
        if not todo:
            for entry in self._entries:  # a kill after the last row leaves the summary stale
                self._logger(entry).save()
            return 0
        first = plan.policies[todo[0].policy]
        count = min(workers, self._missing)
        with WorkerPool(first, count, display.show_step) as pool:
            pool.wait_until_ready()
            if (commit := self._root.begin().commit) != source_commit():
                display.log(f"This table began at another commit, {commit}.")
            display.log(f"Playing {self._missing} episodes into {self._root.path}")
            jobs = submitted_ahead(self._submit(pool), _QUEUED_PER_WORKER * count)
            with StopRequest() as stop:
                for entry in self._entries:
                    if not self._fill(entry, jobs, stop, display):
                        display.log("Interrupted. Give the same --out to go on.")
                        break
        return stop.exit_status

    def _submit(self, pool: WorkerPool) -> _Jobs:
        # Policy by policy, so that a worker builds each one once.
        plan = self._plan
        for entry in self._entries:
            for index in range(len(entry.earlier), plan.episodes):
                if entry.given_up:
                    break
                key = EpisodeKey(plan.stream, entry.split, plan.seed, index)
                yield entry, pool.submit(RolloutWorker.measure, plan.policies[entry.policy], key)

    def _logger(self, entry: _Entry) -> EpisodeLogger:
        path = self._root.path / entry.policy / entry.split
        setup = self._plan.policies[entry.policy]
        planned = max(self._plan.episodes, len(entry.earlier))
        return EpisodeLogger(path, setup, planned, earlier=entry.earlier, report=False)

    def _fill(self, entry: _Entry, jobs: _Jobs, stop: StopRequest, display: Display) -> bool:
        """Record an entry's missing episodes. Return False if a signal came first."""
        name = f"{entry.policy}, {entry.split}"
        own = (job for owner, job in jobs if owner is entry)
        with self._folder(entry.policy, entry.split) as folder:
            folder.begin()
            _drop_torn_row(folder.path)
            with self._logger(entry) as logger:
                for job in islice(own, max(self._plan.episodes - len(entry.earlier), 0)):
                    if not stop.wait_for([job]):
                        logger.cause = stop.cause
                        return False
                    if isinstance(score := job.result(), str):
                        logger.cause = score
                        entry.given_up = True  # leaving out only this scene would bias the entry
                        self.faults.append(f"{name}: {score}")
                        display.log(self.faults[-1])
                        return True
                    self._check_scene(name, score)
                    logger.add_result(EpisodeResult(score))
                    self._played += 1
                    display.show_fraction(self._played / self._missing)
        headline = self._plan.base.task.headline_metric
        found = format_estimate(logger.summary()["metrics"][headline])
        display.log(f"{name}: {headline} {found} ({self._played} of {self._missing} played)")
        return True

    def _check_scene(self, name: str, score: Score) -> None:
        if self._scenes.setdefault(score.key, score.scene) != score.scene:
            raise InputError(
                f"{name}: episode {score.key.index} starts otherwise than in {self._root.path}, "
                "so the simulator or a scene file has changed. Choose another folder."
            )


def _drop_torn_row(entry: Path) -> None:
    """Cut off half a row of scores, such as a full disk or a power cut leaves."""
    if (path := entry / SCORES_FILE).is_file():
        with path.open("r+b") as file:
            file.truncate(file.read().rfind(b"\n") + 1)


def run_sweep(plan: SweepPlan, out: Path | None, workers: int | None) -> tuple[SweepResults, int]:
    """Play the missing episodes, and write up all entries. Return them and the exit status."""
    for setup in plan.policies.values():
        check_unseen(setup, plan.stream, plan.seed)
    resume = out is not None and out.exists()
    pinned = {"stream": plan.stream.value}
    with (
        RunFolder(out, plan.base, "table", plan.seed, resume=resume, pinned=pinned) as root,
        Display(f"table {plan.base.task_name}") as display,
    ):
        sweep = _Sweep(plan, root)
        status = sweep.play(workers or default_workers(), display)
        results = SweepResults.read(root.path, plan.base)
        results.write()
        display.log(f"The table and its plot are in {root.path}")
    if sweep.faults:
        raise RobotLearningError(f"Entries were left short: {len(sweep.faults)}. {sweep.faults[0]}")
    return results, status
