"""Runs the episode loop across the graph, publishes its transitions and writes the run folder."""

import time
from typing import Any

from rich.console import Console

from rl_core.contracts.data import Episode, EpisodeKey, Stream
from rl_core.runs.display import describe, metrics_table
from rl_core.runs.loop import play_episodes
from rl_core.runs.reporting.episode_logger import REPORT_FILE, EpisodeLogger
from rl_core.runs.reporting.video import VideoRecorder
from rl_core.runs.reserved_scenes import check_unseen
from rl_core.storage.messages.sensors import read_color, read_stamp
from rl_nodes.common.direct_executor import DirectExecutor
from rl_nodes.common.remote import LeaderNode, RemoteEnvironment
from rl_nodes.common.scoreboard import Scoreboard
from rl_nodes.messages import topics
from rl_nodes.messages.envelopes import write_config, write_transition

_SAVE_SECONDS = 10.0  # a killed runner leaves a report at most this much older than its CSV


class ViewRecorder:
    """Makes a video of the view topic until `finish`."""

    def __init__(self, node: LeaderNode) -> None:
        self._node = node
        self._video = VideoRecorder()
        self._last_stamp: int | None = None
        self._subscription = node.subscribe(topics.VIEW, self._on_picture)

    def _on_picture(self, image: Any) -> None:
        stamp = read_stamp(image)
        seconds = 0.0 if self._last_stamp is None else (stamp - self._last_stamp) / 1e9
        self._last_stamp = stamp
        self._video(read_color(image), seconds)

    def finish(self) -> bytes | None:
        """Return the video, the first time. The simulator then stops drawing for us."""
        if self._subscription is None:
            return None
        self._node.ros.destroy_subscription(self._subscription)
        self._subscription = None
        return self._video.encode()


class EpisodeRunner(LeaderNode):
    """Plays `episodes` episodes, then ends, and the graph with it."""

    executor_type = DirectExecutor
    _unannounced: Episode | None = None

    def run(self) -> None:
        """Play, and save what was played however that ends."""
        setup = self._setup = self.resolve_setup(scene=True)
        self._episodes = self.parameter("episodes")
        self.diagnostics |= {name: self.parameter(name) for name in ("rig", "drivers")}
        seed = self.parameter("seed")
        explore = self.parameter("learn") or self.parameter("explore")
        pictures = self.parameter("pictures")
        split = setup.split(
            self.parameter("split") or (setup.task.train_split if explore else None)
        )
        stream = Stream.TRAIN if explore else Stream.TEST
        keys = (EpisodeKey(stream, split, seed, index) for index in range(self._episodes))
        with self._run_folder(setup) as folder:
            self._environment = RemoteEnvironment(self)
            self._video = ViewRecorder(self) if pictures else None
            self._wait_for_graph(self._environment)
            self._scoreboard = Scoreboard(self, setup.task, self._episodes)
            if not self._environment.physical:
                check_unseen(setup, stream, seed)
            folder.begin()
            config = write_config(self.header(), setup.task_name, folder.run_id, setup.config)
            self.publisher(topics.RUN_CONFIG).publish(config)
            self._logger = EpisodeLogger(folder.path, setup, self._episodes, report=pictures)
            self._logger.save()
            self._next_save = 0.0
            scenes = setup.files.scene.name if setup.files.scene else f"split {split}"
            if (rig := self.path_parameter("rig")) and self.parameter("drivers") == "real":
                scenes = rig.stem
            self.say(f"Playing {setup.task_name} ({scenes}) with the policy {setup.config.policy}.")
            for note in setup.scene_notes():
                self.say(note)
            try:
                with self._logger:
                    play_episodes(
                        [self._environment],
                        self,
                        keys,
                        spec=setup.task.spec,
                        run=folder.run_id,
                        explore=explore,
                        on_step=self._on_step,
                        on_episode=self._on_episode,
                    )
            finally:
                self._show_results()
                report = folder.path / REPORT_FILE
                self.say(f"Report: {report}" if pictures else f"Scores: {folder.path}")
                self._transitions.hand_over()
            if checkpoint := self._transitions.wait_for_learner():
                self.say(f"Checkpoint: {checkpoint}")

    def _on_step(self, episode: Episode) -> None:
        if episode[-1].last:
            self._announce(episode)
        else:
            self._unannounced = episode  # the loop asks the policy next

    def _while_policy_decides(self) -> None:
        if episode := self._unannounced:
            self._unannounced = None
            self._announce(episode)

    def _announce(self, episode: Episode) -> None:
        """Publish and show the newest transition."""
        setup = self._setup
        newest = episode[-1]
        ids = self._environment.command_ids
        message = write_transition(self.header(), setup.task_name, newest, ids)
        self._transitions.publisher.publish(message)
        self.diagnostics |= {
            "episode": newest.episode.index,
            "step": newest.step,
            "weights": newest.decision.weights_version,
        }
        if line := setup.task.progress(episode):
            self.say(f"{self._title(episode)}  {line}")
        self._scoreboard.show_step(episode, line)

    def _title(self, episode: Episode) -> str:
        return f"episode {episode[0].episode.index + 1}/{self._episodes}"

    def _on_episode(self, episode: Episode) -> None:
        video = self._video.finish() if self._video and episode[-1].last else None
        if score := self._logger.add(episode, video):
            self.say(f"{self._title(episode)}  ended: {describe(score.metrics)}")
            self._scoreboard.show_end(score.metrics)
        if time.monotonic() > self._next_save:
            self._logger.save()
            self._next_save = time.monotonic() + _SAVE_SECONDS

    def _show_results(self) -> None:
        summary = self._logger.summary()
        if summary["episodes"]:
            console = Console()
            with console.capture() as table:
                console.print(metrics_table(summary))
            self.say(table.get().rstrip("\n"))


NODE = EpisodeRunner
