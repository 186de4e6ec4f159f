"""Runs the episode loop across the graph, publishes its transitions and writes the run folder."""

import time
from collections import deque
from typing import Any

from rclpy.duration import Duration
from rich.console import Console
from std_srvs.srv import Trigger

from rl_core.contracts.data import Episode, EpisodeKey, Stream
from rl_core.contracts.errors import RobotLearningError
from rl_core.runs.display import describe, metrics_table
from rl_core.runs.film import Film
from rl_core.runs.folder import RunFolder
from rl_core.runs.loop import play_episodes
from rl_core.runs.recorder import REPORT_FILE, EpisodeRecorder
from rl_core.storage.messages_sensors import read_color, read_stamp
from rl_nodes import topics
from rl_nodes.envelopes import write_config, write_transition
from rl_nodes.node import TaskNode
from rl_nodes.remote import RemoteActor, RemoteEnvironment

_SAVE_SECONDS = 10.0  # a killed runner leaves a report at most this much older than its CSV
_HAND_OVER_SECONDS = 4.0  # more than Fast DDS's default heartbeat, which prompts acknowledgement


class ViewFilm:
    """Films the view topic until `finish`."""

    def __init__(self, node: TaskNode) -> None:
        self._node = node
        self._film = Film()
        self._last_stamp: int | None = None
        self._subscription = node.subscribe(topics.VIEW, self._on_picture)

    def _on_picture(self, image: Any) -> None:
        stamp = read_stamp(image)
        seconds = 0.0 if self._last_stamp is None else (stamp - self._last_stamp) / 1e9
        self._last_stamp = stamp
        self._film(read_color(image), seconds)

    def finish(self) -> bytes | None:
        """Return the animation, the first time. The simulator then stops drawing for us."""
        if self._subscription is None:
            return None
        self._node.ros.destroy_subscription(self._subscription)
        self._subscription = None
        return self._film.encode()


class EpisodeRunner(TaskNode):
    """Plays `episodes` episodes, then ends, and the graph with it."""

    seconds_to_stop = 20.0
    has_work_to_save = True

    def stopped_status(self, signal: int) -> int:
        """A run that was cut short did not succeed."""
        return 128 + signal

    def run(self) -> None:
        """Play, and save what was played however that ends."""
        setup = self._setup = self.resolve_setup(scene=True)
        self._episodes, seed = self.parameter("episodes"), self.parameter("seed")
        learn, pictures = self.parameter("learn"), self.parameter("pictures")
        split = setup.split(self.parameter("split") or (setup.task.train_split if learn else None))
        stream = Stream.TRAIN if learn else Stream.TEST
        keys = (EpisodeKey(stream, split, seed, index) for index in range(self._episodes))
        with RunFolder(self.path_parameter("out"), setup, "launch", seed) as folder:
            self._environment, actor = self._connect(learn)
            folder.begin()
            config = write_config(self.header(), setup.task_name, folder.run_id, setup.config)
            self.publisher(topics.RUN_CONFIG).publish(config)
            self._recorder = EpisodeRecorder(folder.path, setup, self._episodes, report=pictures)
            self._recorder.save()
            self._next_save = 0.0
            scenes = setup.files.scene.name if setup.files.scene else split
            self.say(f"Playing {setup.task_name} ({scenes}) with the policy {setup.config.policy}.")
            try:
                with self._recorder:
                    play_episodes(
                        [self._environment],
                        actor,
                        keys,
                        spec=setup.task.spec,
                        run=folder.run_id,
                        explore=learn,
                        on_step=self._on_step,
                        on_episode=self._on_episode,
                    )
            finally:
                self._show_results()
                report = folder.path / REPORT_FILE
                self.say(f"Report: {report}" if pictures else f"Scores: {folder.path}")
                # Transitions that are not yet acknowledged would die with this process.
                self._transitions.wait_for_all_acked(Duration(seconds=_HAND_OVER_SECONDS))
            if learn:
                self._wait_for_learner()

    def _connect(self, learn: bool) -> tuple[RemoteEnvironment, RemoteActor]:
        environment, actor = RemoteEnvironment(self), RemoteActor(self)
        self._transitions = self.publisher(topics.TRANSITIONS)
        self._film = ViewFilm(self) if self.parameter("pictures") else None
        if learn:
            self._save_learner = self.ros.create_client(Trigger, topics.SAVE_LEARNER)
            self.wait_for(
                f"learner to subscribe to `{topics.TRANSITIONS.name}`",
                lambda: (
                    self._save_learner.service_is_ready()
                    and self._transitions.get_subscription_count()
                ),
            )
        environment.connect()
        actor.connect()
        # A server drops its answer if it has not yet discovered the client that already sees it.
        self.stopping.wait(0.5)
        return environment, actor

    def _on_step(self, episode: Episode) -> None:
        setup, newest = self._setup, episode[-1]
        ids = self._environment.command_ids
        self._transitions.publish(write_transition(self.header(), setup.task_name, newest, ids))
        self.figures |= {
            "episode": newest.episode.index,
            "step": newest.step,
            "weights": newest.decision.weights_version,
        }
        if line := setup.task.progress(episode):
            self.say(f"{self._title(episode)}  {line}")

    def _title(self, episode: Episode) -> str:
        return f"episode {episode[0].episode.index + 1}/{self._episodes}"

    def _on_episode(self, episode: Episode) -> None:
        film = self._film.finish() if self._film and episode[-1].last else None
        if score := self._recorder.add(episode, film):
            self.say(f"{self._title(episode)}  ended: {describe(score.metrics)}")
        if time.monotonic() > self._next_save:
            self._recorder.save()
            self._next_save = time.monotonic() + _SAVE_SECONDS

    def _show_results(self) -> None:
        summary = self._recorder.summary()
        if summary["episodes"]:
            console = Console()
            with console.capture() as table:
                console.print(metrics_table(summary))
            self.say(table.get().rstrip("\n"))

    def _wait_for_learner(self) -> None:
        """The learner may be far behind, so each update that it publishes renews the deadline."""
        updates: deque[Any] = deque(maxlen=1)
        self.subscribe(topics.WEIGHTS, updates.append)
        call = self._save_learner.call_async(Trigger.Request())
        while not call.done():
            updates.clear()
            what = f"learner to answer `{topics.SAVE_LEARNER}`"
            self.wait_for(what, lambda: call.done() or bool(updates))
        if not call.result().success:
            raise RobotLearningError(f"The learner did not save: {call.result().message}")
        self.say(f"Checkpoint: {call.result().message}")


NODE = EpisodeRunner
