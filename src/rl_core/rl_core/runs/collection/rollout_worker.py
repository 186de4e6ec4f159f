"""A worker process: one world and one policy, which play the episodes that they are sent."""

import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Mapping
from multiprocessing.connection import Connection
from typing import TYPE_CHECKING, Any

from rl_core.capabilities import FilmsEpisodes
from rl_core.contracts.data import Arrays, Episode, EpisodeKey, Transition
from rl_core.contracts.errors import RobotLearningError
from rl_core.contracts.specs import SpecError
from rl_core.runs.loop import play_episodes
from rl_core.runs.reporting.report import DRAWN_EPISODES, EpisodeResult, compressed
from rl_core.runs.reporting.scores import Score, score_episode
from rl_core.runs.reporting.video import VideoRecorder
from rl_core.runs.setup import Setup
from rl_core.storage.replay import encode_shard

if TYPE_CHECKING:
    from rl_core.runs.collection.rollout_collector import CollectedSteps, RolloutCollector


class RolloutWorker:
    """Plays single episodes. Its public methods are the jobs that workers take."""

    def __init__(self, setup: Setup, on_progress: Callable[[str | None], None]) -> None:
        self._setup = setup
        self._on_progress = on_progress
        self._environment = setup.make_environment()
        self.policy = setup.make_policy()
        self._collector: RolloutCollector | None = None

    def _play(self, key: EpisodeKey, run: str, played: list[Transition], *, explore: bool) -> None:
        """Add an episode's transitions to `played`, even if an error cuts it short."""
        task = self._setup.task

        def on_step(episode: Episode) -> None:
            line = task.progress(episode)
            self._on_progress(f"episode {key.index}: {line}" if line else None)

        play_episodes(
            [self._environment],
            self.policy,
            [key],
            spec=task.spec,
            run=run,
            explore=explore,
            on_episode=played.extend,
            on_step=on_step,
        )

    def collect(self, key: EpisodeKey, run: str) -> tuple[bytes, str | None]:
        """Explore for an episode. Return its shard, and the fault that cut it short, if any."""
        episode: list[Transition] = []
        fault = None
        try:
            self._play(key, run, episode, explore=True)
        except SpecError as error:
            # Runs repeat exactly, so stopping at one diverged scene would stop every resume too.
            fault = f"Episode {key.index} was cut short at step {len(episode)}. {error}"
        return encode_shard(self._setup.task_name, self._setup.task.spec, episode), fault

    def collect_steps(
        self, snapshots: Mapping[int, Arrays], seed: int, run: str, steps: int
    ) -> "CollectedSteps":
        """Collect a share of an on-policy rollout."""
        # It imports PyTorch, which baselines do without.
        from rl_core.runs.collection.rollout_collector import RolloutCollector

        self._collector = self._collector or RolloutCollector(self._setup, self.policy)
        return self._collector.collect(snapshots, seed, run, steps)

    def score(self, key: EpisodeKey, video: bool = False, draw: bool = True) -> EpisodeResult:
        """Play greedily. With `draw`, a run's first few episodes are drawn for its report."""
        task = self._setup.task
        spectator = VideoRecorder()
        episode: list[Transition] = []
        records_live = video and not isinstance(task, FilmsEpisodes)
        self._environment.world.watch(spectator if records_live else None)
        try:
            self._play(key, "", episode, explore=False)
        finally:
            self._environment.world.watch(None)
        if video and isinstance(task, FilmsEpisodes):
            task.film(episode, spectator)
        drawing = compressed(task.report(episode)) if draw and key.index < DRAWN_EPISODES else ()
        return EpisodeResult(score_episode(task, episode), drawing, spectator.encode())

    def validate(self, key: EpisodeKey, video: bool) -> EpisodeResult | str:
        """Like `score`, but return the fault of a diverged episode, which must not end training."""
        try:
            return self.score(key, video)
        except SpecError as error:
            return f"Validation episode {key.index} was left out. {error}"

    def measure(self, key: EpisodeKey) -> Score | str:
        """Return only the score of a greedy episode, or its fault if it diverged."""
        try:
            return self.score(key, draw=False).score
        except SpecError as error:
            return f"Episode {key.index} cannot be scored. {error}"


def _exit_with_parent() -> None:
    os.read(0, 1)  # the parent holds the other end and never writes
    os._exit(1)


class WorkerServer:
    """A worker's end of the exchange, on any machine. Its first message is a `Setup`."""

    def __init__(self, on_progress: Callable[[str | None], None] = lambda line: None) -> None:
        self._on_progress = on_progress

    def answer(self, message: Any) -> tuple[str, Any]:
        """Return ("done", value) or ("failed", error). A job is (method, change, arguments)."""
        try:
            job, change, arguments = (None, message, ()) if isinstance(message, Setup) else message
            if isinstance(change, Setup):
                self._worker = RolloutWorker(change, self._on_progress)
            elif change is not None:
                self._worker.policy.load(change)
            return "done", job(self._worker, *arguments) if job else None
        except RobotLearningError as error:
            return "failed", error
        except Exception:
            trace = traceback.format_exc().rstrip()
            return "failed", RobotLearningError(f"A worker failed:\n{trace}")


def main() -> None:
    """Answer the parent on the file descriptor in argv[1], and send ("step", line) meanwhile."""
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # the parent saves the run, then ends us
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    connection = Connection(int(sys.argv[1]))
    server = WorkerServer(lambda line: connection.send(("step", line)))
    try:
        while True:
            connection.send(server.answer(connection.recv()))
    except (OSError, EOFError):
        os._exit(1)  # the parent is gone, so there is nobody to tell
