"""Scores a policy on scenes that training never sees."""

from collections import deque
from concurrent.futures import Future
from itertools import islice
from pathlib import Path
from typing import Any

from rl_core.contracts.data import EpisodeKey, Stream
from rl_core.runs.collection.rollout_worker import RolloutWorker
from rl_core.runs.collection.worker_pool import WorkerPool
from rl_core.runs.display import Display, describe
from rl_core.runs.folder import RunFolder
from rl_core.runs.reporting.episode_logger import EpisodeLogger
from rl_core.runs.reporting.report import EpisodeResult
from rl_core.runs.reserved_scenes import check_unseen
from rl_core.runs.setup import Setup
from rl_core.runs.stopping import StopRequest

_QUEUED_PER_WORKER = 32  # enough that nobody idles behind the filmed episode


def evaluate(
    setup: Setup,
    *,
    out: Path | None,
    split: str | None,
    episodes: int,
    seed: int,
    workers: int,
    stream: Stream = Stream.TEST,
) -> tuple[dict[str, Any], int]:
    """Play greedy episodes into a run folder. Return the summary and the exit status."""
    split = setup.split(split)
    check_unseen(setup, stream, seed)
    keys = (EpisodeKey(stream, split, seed, index) for index in range(episodes))
    with (
        RunFolder(out, setup, "eval", seed) as folder,
        Display(f"eval {setup.task_name}") as display,
        WorkerPool(setup, min(workers, episodes), display.show_step) as pool,
    ):
        pool.wait_until_ready()
        for note in setup.scene_notes():
            display.log(note)
        with StopRequest() as stop, EpisodeLogger(folder.path, setup, episodes) as recorder:
            folder.begin()
            jobs: deque[Future[EpisodeResult]] = deque()
            for count in range(1, episodes + 1):
                room = _QUEUED_PER_WORKER * pool.count - len(jobs)
                for key in islice(keys, room):
                    film = key.index == 0
                    jobs.append(pool.submit(RolloutWorker.score, None, key, film))
                # In order, so that an interrupted run does not favour its quick episodes.
                if not stop.wait_for([jobs[0]]):
                    display.log(f"Interrupted after {count - 1} of {episodes} episodes.")
                    recorder.cause = stop.cause
                    break
                result = jobs.popleft().result()
                recorder.add_result(result)
                display.log(f"episode {count - 1}: {describe(result.score.metrics)}")
                display.show_fraction(count / episodes)
        display.log(f"Scores and report.html are in {folder.path}")
    return recorder.summary() | {"out": str(folder.path)}, stop.exit_status
