"""Learns from the transitions topic and publishes the weights."""

from collections import deque
from contextlib import suppress
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.task import Future
from std_srvs.srv import Trigger

from rl_core.contracts.data import Episode
from rl_core.contracts.errors import InputError
from rl_core.contracts.specs import SpecError
from rl_core.runs.folder import RunFolder, read_record
from rl_core.runs.reserved_scenes import check_not_reserved
from rl_core.runs.training.stored_learner import StoredLearner
from rl_core.storage.messages import read_transition
from rl_core.storage.seen import EpisodeAssembler
from rl_nodes.common.node import Stopped
from rl_nodes.common.task_node import TaskNode
from rl_nodes.messages import topics
from rl_nodes.messages.envelopes import write_weights

_QUIET_POLLS = 3  # other callbacks also end a poll, so one without a transition proves nothing
_MOST_AT_ONCE = 1000


class LearnerNode(TaskNode):
    """Updates after each episode. Started on a folder of its own, it resumes."""

    seconds_to_stop = 20.0
    has_work_to_save = True

    def run(self) -> None:
        """Learn until stopped; then store what has arrived, and save."""
        setup = self._setup = self.resolve_setup(device=True)
        # It can learn from any policy in any world, if the observations mean the same.
        mismatch = setup.task.spec.observation_mismatch
        self.settings_check.require_agreement(
            on_key=lambda key: bool(mismatch({key: (None, None)}))
        )
        out = self.path_parameter("out")
        resume = out is not None and read_record(out) is not None
        folder = RunFolder(out, setup, "launch", self.parameter("seed"), resume=resume)
        self._learner = StoredLearner(setup, folder)
        self._assembler = EpisodeAssembler()
        self._episodes: deque[Episode] = deque()
        self._save_requests: list[Any] = []
        self._received = 0
        self._refused = 0
        self.settings_check.wait()
        self._weights = self.publisher(topics.WEIGHTS)
        self.subscribe(topics.TRANSITIONS, self._on_transition)
        # While a request waits, a mutually exclusive group would hold back the transitions.
        self.ros.create_service(
            Trigger, topics.SAVE_LEARNER, self._on_save, callback_group=ReentrantCallbackGroup()
        )
        with folder:
            self._learner.begin().save()
            self._publish_weights()
            try:
                with suppress(Stopped):
                    self._learn()
            except InputError:
                self._learner.save()
                raise
            self._receive()
            for episode in [*self._episodes, *self._assembler.flush()]:
                self._learner.add(episode)
            self._report_gaps()
            self._learner.save()

    def _learn(self) -> None:
        while True:
            self.check_stopping()
            self.status = "ready"
            # Read before receiving, so that all that was sent before a request is in its save.
            requests = list(self._save_requests)
            self._receive()
            if self._episodes:
                self._update(self._episodes.popleft())
            elif requests:
                path = self._learner.save()
                for request in requests:
                    self._save_requests.remove(request)
                    request.set_result(path)

    def _receive(self) -> None:
        """Take the waiting transitions, but return to learning under a stream that never pauses."""
        last = self._received + _MOST_AT_ONCE
        quiet = 0
        while quiet < _QUIET_POLLS and self._received <= last:
            before = self._received
            self.spin_once(0.02)
            quiet = 0 if self._received > before else quiet + 1

    def _update(self, episode: Episode) -> None:
        learner = self._learner
        self.status = "learning"
        known = learner.samples
        learner.add(episode)
        self._report_gaps()
        if learner.samples == known:
            return
        self.diagnostics |= learner.update()
        self._publish_weights()
        self.say(f"learner: weights {learner.weights.version} from {learner.samples} transitions")
        if learner.iteration % self._setup.config.train.checkpoint_every == 0:
            learner.save()

    def _report_gaps(self) -> None:
        gaps = self._learner.gaps()
        missed = "; ".join(f"episodes {spans} of run {run[:8]}" for run, spans in gaps.items())
        self.diagnostics |= {"missed": missed, "stored": self._learner.samples}
        if missed:
            self.warn(f"Missed transitions of {missed}. Replay a bag of them with learn:=true.")

    def _publish_weights(self) -> None:
        setup = self._setup
        weights = self._learner.weights
        message = write_weights(self.header(), setup.task_name, setup.config.policy, weights)
        self._weights.publish(message)
        self.diagnostics |= {"weights": weights.version, "samples": self._learner.samples}

    def _on_transition(self, message: Any) -> None:
        self._received += 1
        try:
            transition = read_transition(message, self._setup.task_name)
            self._setup.task.spec.check_learnable(transition)
            check_not_reserved(transition)
            self._episodes.extend(self._assembler.add(transition))
        except SpecError as error:
            self._refused += 1
            self.warn(f"Refused a transition. {error}")
        self.diagnostics |= {"received": self._received, "refused": self._refused}

    async def _on_save(self, _request: Any, _response: Any) -> Any:
        saved = Future(executor=self.ros.executor)
        self._save_requests.append(saved)
        return Trigger.Response(success=True, message=str(await saved))


NODE = LearnerNode
