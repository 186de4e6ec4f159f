"""Scores a policy on scenes that training never sees."""

from functools import partial
from pathlib import Path

from rl_core.contracts.data import EpisodeKey, Stream
from rl_core.runs.collection.rollout_worker import RolloutWorker
from rl_core.runs.collection.worker_pool import WorkerPool, default_workers, submitted_ahead
from rl_core.runs.display import Display, describe
from rl_core.runs.folder import RunFolder, RunResult
from rl_core.runs.reporting.episode_logger import EpisodeLogger
from rl_core.runs.reserved_scenes import check_unseen
from rl_core.runs.setup import Setup
from rl_core.runs.stopping import StopRequest

_VIDEO_EPISODE = 0
_QUEUED_PER_WORKER = 32  # enough that nobody idles behind the episode with the video


def evaluate(
    setup: Setup,
    *,
    out: Path | None = None,
    split: str | None = None,
    episodes: int | None = None,
    seed: int = 0,
    workers: int | None = None,
    stream: Stream = Stream.TEST,
) -> RunResult:
    """Play greedy episodes into a run folder. The options and defaults are those of `rl eval`."""
    episodes = setup.episodes(episodes, stream)
    split = setup.split(split)
    check_unseen(setup, stream, seed)
    keys = (EpisodeKey(stream, split, seed, index) for index in range(episodes))
    with (
        RunFolder(out, setup, "eval", seed) as folder,
        Display(f"eval {setup.task_name}") as display,
        WorkerPool(setup, min(workers or default_workers(), episodes), display.show_step) as pool,
    ):
        pool.wait_until_ready()
        display.log(*setup.scene_notes())
        with StopRequest() as stop, EpisodeLogger(folder.path, setup, episodes) as logger:
            folder.begin()
            score = partial(pool.submit, RolloutWorker.score, None)  # with the weights as they are
            jobs = (score(key, key.index == _VIDEO_EPISODE) for key in keys)
            # In order, so that an interrupted run does not favour its quick episodes.
            for index, job in enumerate(submitted_ahead(jobs, _QUEUED_PER_WORKER * pool.count)):
                if not stop.wait_for([job]):
                    display.log(f"Interrupted after {index} of {episodes} episodes.")
                    logger.cause = stop.cause
                    break
                logger.add_result(job.result())
                display.log(f"episode {index}: {describe(job.result().score.metrics)}")
                display.show_fraction((index + 1) / episodes)
        display.log(f"Scores and report.html are in {folder.path}")
    return RunResult(folder.path, logger.summary(), stop.exit_status)
