"""Plays a bag into perception, policy and learner, and notes what the policy would have done.

It publishes what sensors gave and what happened, and never another topic of the bag. It has no
client of any service or action that moves something.
"""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from rclpy.time import Time
from rosgraph_msgs.msg import Clock
from std_msgs.msg import Header

from rl_core.contracts.data import WORLD_FRAME, Arrays, EpisodeKey, Query, Stream, Transition
from rl_core.contracts.errors import InputError
from rl_core.contracts.protocols import Perceiver
from rl_core.perception import PerceptionConfig
from rl_core.runs.loop import query_seed
from rl_core.runs.reporting.decision_logger import DecisionLogger
from rl_core.runs.reporting.episode_logger import REPORT_FILE, cause_of
from rl_core.runs.training.bag_reading import BagReader
from rl_core.storage.bags.bag import Bag
from rl_core.storage.bags.cameras import FrameFinder, read_mapping
from rl_core.storage.bags.steps import RecordedSensors
from rl_core.storage.messages import read_arrays
from rl_interfaces.msg import RobotFeedback
from rl_nodes.common.camera_publisher import CameraPublisher
from rl_nodes.common.remote import LeaderNode
from rl_nodes.messages import topics
from rl_nodes.messages.envelopes import write_arrays, write_config, write_transition

_LONGEST_PAUSE = 5.0  # seconds, at any `rate`
_REPEAT_SECONDS = 1.0
_LEARNER_LEAD = 250  # transitions; fewer than their publisher keeps

# A stamp in the bag, what was seen then, and the recorded step that followed.
_Seen = Iterator[tuple[int, Arrays, Transition | None]]


class BagPlayer(LeaderNode):
    """Plays the bag in step with the other nodes, so that none of them misses a frame."""

    def run(self) -> None:
        """Play, and save the decisions however that ends."""
        setup = self._setup = self.resolve_setup()
        if (path := self.path_parameter("bag")) is None:
            raise InputError("The player needs a bag. Give bag:=PATH.")
        bag = Bag(path)
        mapping = self.path_parameter("mapping")
        self._now = 0  # nanoseconds on /clock
        self._played_at = 0.0  # monotonic seconds
        self._notes: list[str] = []
        self._commands = ("", "")
        with self._run_folder(setup) as folder:
            self._connect()
            folder.bags = [bag.path]
            folder.begin()
            log = DecisionLogger(folder.path, setup, bag.path, self.parameter("pictures"))
            self.say(f"Playing {bag.path} to the policy {setup.config.policy}.")
            cause = None
            try:
                self._play(self._frames(bag, mapping) if mapping else self._steps(bag), log)
            except BaseException as error:
                cause = cause_of(error)
                raise
            finally:
                log.save(self._notes, cause)
                where = folder.path / REPORT_FILE if log.pictures else folder.path
                self.say("\n".join([*self._notes, f"{log.count} decisions: {where}"]))
                self._transitions.hand_over()
            if checkpoint := self._transitions.wait_for_learner():
                self.say(f"Checkpoint: {checkpoint}")

    def _connect(self) -> None:
        self._clock = self.publisher(topics.CLOCK)
        self._feedback = self.publisher(topics.FEEDBACK)
        self._config = self.publisher(topics.RUN_CONFIG)
        self._cameras = CameraPublisher(self, self._setup.task.make_perceiver().cameras)
        self._observations: dict[str, Any] = {}
        self.subscribe(topics.OBSERVATION, lambda seen: self._observations.update(newest=seen))
        self._wait_for_graph()

    def _play(self, seen: _Seen, log: DecisionLogger) -> None:
        state: Arrays = {}
        frames = EpisodeKey(Stream.TEST, "frames", self.parameter("seed"), 0)
        for stamp, observation, recorded in seen:
            self.check_stopping()
            if recorded:
                seed = query_seed(recorded.episode, recorded.step)
            else:
                seed = query_seed(frames, log.count)
            carried = state if recorded and recorded.step else {}
            (decision,) = self.act([Query(observation, carried, seed, explore=False)])
            state = decision.state
            log.add(stamp, observation, decision, recorded)
            self.diagnostics["decisions"] = log.count

    def _steps(self, bag: Bag) -> _Seen:
        """Publish each recorded transition, with the observations that perception makes now."""
        setup = self._setup
        run = None
        learn = self.parameter("learn")
        reader = BagReader(setup, self._observe, learning=learn, reserved=not learn)
        for count, transition in enumerate(reader.transitions([bag]), start=1):
            if not reader.perceived_last:
                self._advance_to(reader.last_stamp)
            if transition.run != run:
                run = transition.run
                self._config.publish(
                    write_config(self._header(), setup.task_name, run, setup.config)
                )
            ids = self._commands if reader.perceived_last else ("", "")
            message = write_transition(self._header(), setup.task_name, transition, ids)
            self._transitions.publisher.publish(message)
            yield reader.last_stamp, transition.observation, transition
            if count % _LEARNER_LEAD == 0:
                self._transitions.wait_for_learner()
        self._notes = reader.counts.lines()
        if not reader.counts.transitions:
            raise InputError(f"No transition of {bag.path} can be used; the reasons are above.")

    def _frames(self, bag: Bag, mapping: Path) -> _Seen:
        """Without a robot, what it would have measured is zero: it is idle and holds nothing."""
        specs = self._setup.task.spec.observation
        setup = self._setup
        self._config.publish(write_config(self._header(), setup.task_name, "", setup.config))
        idle = {name: np.zeros(spec.shape, spec.dtype) for name, spec in specs.items()}
        perception = dict(self._setup.config).get("perception")
        grid = perception.grid if isinstance(perception, PerceptionConfig) else None
        finder = FrameFinder(bag, read_mapping(mapping), grid)
        for moment in finder.moments():
            self._notes = finder.notes()
            yield moment.stamp, idle | dict(self._observe(None, moment)), None
        self._notes = finder.notes()

    def _observe(self, _perceiver: Perceiver | None, moment: RecordedSensors) -> Arrays:
        """Show a moment to the perception node."""
        frames = moment.decode()
        self._advance_to(moment.stamp)
        header = self._header()
        name = f"{moment.command_id}@{self._now}"
        self._commands = (self._commands[1], name)
        arrays = write_arrays(moment.feedback)
        self._feedback.publish(RobotFeedback(header=header, command_id=name, arrays=arrays))
        repeat_at = 0.0

        def answer() -> Any:
            nonlocal repeat_at
            if (seen := self._observations.get("newest")) and seen.command_id == name:
                return seen
            if time.monotonic() > repeat_at:  # as a camera would, in case nobody listened yet
                self._cameras.publish(frames, header.stamp)
                repeat_at = time.monotonic() + _REPEAT_SECONDS
            return None

        return read_arrays(self.wait_for("`observation` from perception", answer).arrays)

    def _advance_to(self, stamp: int) -> None:
        """The clock never goes back, or perception would take an old frame for a new one."""
        if self._now and (rate := self.parameter("rate")):
            pause = min((stamp - self._now) / 1e9 / rate, _LONGEST_PAUSE)
            self.stopping.wait(self._played_at + pause - time.monotonic())
        self._now = max(stamp, self._now + 1)
        self._played_at = time.monotonic()
        self._clock.publish(Clock(clock=self._header().stamp))

    def _header(self) -> Header:
        return Header(stamp=Time(nanoseconds=self._now).to_msg(), frame_id=WORLD_FRAME)


NODE = BagPlayer
