"""Plays many policies on many splits into one folder, which a later command can add to.

Each cell, `POLICY/SPLIT`, is the folder of an evaluation, and holds its first episodes in order.
"""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from rl_core.contracts.data import EpisodeKey, Stream
from rl_core.contracts.errors import InputError, RobotLearningError
from rl_core.runs.collection.rollout_worker import RolloutWorker
from rl_core.runs.collection.worker_pool import WorkerPool
from rl_core.runs.display import Display, format_estimate
from rl_core.runs.evaluation.sweep_results import SweepResults
from rl_core.runs.folder import RECORD_FILE, RunFolder, RunRecord, source_commit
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
    """What a table should hold once the command is done."""

    base: Setup  # the user's settings without any weights, which all policies share
    policies: Mapping[str, Setup]
    splits: Sequence[str]
    episodes: int
    seed: int
    stream: Stream


@dataclass
class _Cell:
    policy: str
    split: str
    earlier: list[Score]
    given_up: bool = False


class _Table:
    def __init__(self, plan: SweepPlan, root: RunFolder) -> None:
        self._plan = plan
        self._root = root
        self.faults: list[str] = []
        self._check_existing_cells()
        known = SweepResults.read(root.path, plan.base).cells
        self._scenes = {score.key: score.scene for rows in known.values() for score in rows}
        self._cells = [
            _Cell(policy, split, known.get((policy, split), []))
            for policy in plan.policies
            for split in plan.splits
        ]
        self._missing = sum(max(plan.episodes - len(cell.earlier), 0) for cell in self._cells)
        self._played = 0

    def _folder(self, policy: str, split: str) -> RunFolder:
        setup = self._plan.policies[policy]
        path = self._root.path / policy / split
        pinned = {"weights": weights_digest(setup.weights) if setup.weights else None}
        return RunFolder(path, setup, "eval", self._plan.seed, resume=path.exists(), pinned=pinned)

    def _check_existing_cells(self) -> None:
        """Also those of other splits: a policy's row must not mix weights either."""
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
        todo = [cell for cell in self._cells if len(cell.earlier) < plan.episodes]
        if not todo:
            for cell in self._cells:  # a kill after a cell's last row leaves its summary behind
                self._recorder(cell).save()
            return 0
        first = plan.policies[todo[0].policy]
        count = min(workers, self._missing)
        with WorkerPool(first, count, display.show_step) as pool:
            pool.wait_until_ready()
            self._warn_of_other_code(self._root.begin(), display)
            display.log(f"Playing {self._missing} episodes into {self._root.path}")
            jobs = _ahead(self._submit(pool), _QUEUED_PER_WORKER * count)
            with StopRequest() as stop:
                for cell in self._cells:
                    if not self._fill(cell, jobs, stop, display):
                        display.log("Interrupted. Give the same --out to go on.")
                        break
        return stop.exit_status

    def _warn_of_other_code(self, record: RunRecord, display: Display) -> None:
        if record.commit != source_commit():
            display.log(f"This table began at another commit, {record.commit}.")

    def _submit(self, pool: WorkerPool) -> Iterator[tuple[_Cell, Future[Score | str]]]:
        # Policy by policy, so that a worker builds each one once.
        plan = self._plan
        for cell in self._cells:
            for index in range(len(cell.earlier), plan.episodes):
                if cell.given_up:
                    break
                key = EpisodeKey(plan.stream, cell.split, plan.seed, index)
                yield cell, pool.submit(RolloutWorker.measure, plan.policies[cell.policy], key)

    def _recorder(self, cell: _Cell) -> EpisodeLogger:
        path = self._root.path / cell.policy / cell.split
        setup = self._plan.policies[cell.policy]
        planned = max(self._plan.episodes, len(cell.earlier))
        return EpisodeLogger(path, setup, planned, earlier=cell.earlier, report=False)

    def _fill(
        self,
        cell: _Cell,
        jobs: Iterator[tuple[_Cell, Future[Score | str]]],
        stop: StopRequest,
        display: Display,
    ) -> bool:
        """Record a cell's missing episodes. Return False if a signal came first."""
        name = f"{cell.policy}, {cell.split}"
        own = (job for owner, job in jobs if owner is cell)
        with self._folder(cell.policy, cell.split) as folder:
            folder.begin()
            _drop_torn_row(folder.path)
            with self._recorder(cell) as recorder:
                for job in islice(own, max(self._plan.episodes - len(cell.earlier), 0)):
                    if not stop.wait_for([job]):
                        recorder.cause = stop.cause
                        return False
                    if isinstance(score := job.result(), str):
                        recorder.cause = score
                        cell.given_up = True  # leaving out only this scene would bias the cell
                        self.faults.append(f"{name}: {score}")
                        display.log(self.faults[-1])
                        return True
                    self._check_scene(name, score)
                    recorder.add_result(EpisodeResult(score))
                    self._played += 1
                    display.show_fraction(self._played / self._missing)
        headline = self._plan.base.task.headline_metric
        found = format_estimate(recorder.summary()["metrics"][headline])
        display.log(f"{name}: {headline} {found} ({self._played} of {self._missing} played)")
        return True

    def _check_scene(self, name: str, score: Score) -> None:
        if self._scenes.setdefault(score.key, score.scene) != score.scene:
            raise InputError(
                f"{name}: episode {score.key.index} starts otherwise than in {self._root.path}, "
                "so the simulator or a scene file has changed. Choose another folder."
            )


def _ahead(
    jobs: Iterator[tuple[_Cell, Future[Score | str]]], count: int
) -> Iterator[tuple[_Cell, Future[Score | str]]]:
    """Yield in order, with `count` more always submitted, so that no worker waits at a border."""
    queued = deque(islice(jobs, count))
    while queued:
        queued.extend(islice(jobs, 1))
        yield queued.popleft()


def _drop_torn_row(cell: Path) -> None:
    """A full disk or a power cut can end the file in the middle of a row."""
    if (path := cell / SCORES_FILE).is_file():
        with path.open("r+b") as file:
            file.truncate(file.read().rfind(b"\n") + 1)


def make_table(plan: SweepPlan, *, out: Path | None, workers: int) -> tuple[SweepResults, int]:
    """Play the missing episodes, write up all cells of the folder; return them and a status."""
    for setup in plan.policies.values():
        check_unseen(setup, plan.stream, plan.seed)
    resume = out is not None and out.exists()
    pinned = {"stream": plan.stream.value}
    with (
        RunFolder(out, plan.base, "table", plan.seed, resume=resume, pinned=pinned) as root,
        Display(f"table {plan.base.task_name}") as display,
    ):
        table = _Table(plan, root)
        status = table.play(workers, display)
        results = SweepResults.read(root.path, plan.base)
        results.write()
        display.log(f"The table and its plot are in {root.path}")
    if table.faults:
        raise RobotLearningError(f"Cells were left short: {len(table.faults)}. {table.faults[0]}")
    return results, status
