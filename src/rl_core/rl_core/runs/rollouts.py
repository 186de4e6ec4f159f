"""Steps an on-policy learner's environments together, and keeps their place in its checkpoints."""

import ctypes
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import cast

import numpy as np

from rl_core.contracts.data import Action, Array, Arrays, Decision, EpisodeKey, Stream, Transition
from rl_core.contracts.protocols import Environment, OnPolicyLearner
from rl_core.learning.tensors import prefixed, under
from rl_core.runs.folder import RunFolder
from rl_core.runs.learning import StoredLearner
from rl_core.runs.loop import Playing
from rl_core.runs.scores import score_episode
from rl_core.runs.setup import Setup
from rl_core.runs.usage import Usage
from rl_core.storage.checkpoints import Checkpoint

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # glibc's options


def _keep_freed_memory() -> None:
    """Else each batch's tensors go back to the kernel, which is slow to hand them out again."""
    set_option = ctypes.CDLL(None).mallopt
    set_option(_TRIM_THRESHOLD, 2**28)
    set_option(_MMAP_THRESHOLD, 2**25)  # the most that it accepts


@dataclass
class _Lane:
    """One environment's episode. Its key and actions are enough to bring it back."""

    playing: Playing
    actions: list[Action] = field(default_factory=list)

    def advance(self, decision: Decision, setup: Setup, run: str) -> Transition:
        self.playing.advance(decision, setup.task.spec, run)
        self.actions.append(decision.action)
        del self.playing.transitions[:-1]  # a game's frames would fill the memory
        return self.playing.transitions[-1]

    def state(self) -> Arrays:
        names = self.actions[0].parameters if self.actions else ()
        actions = {name: np.stack([a.parameters[name] for a in self.actions]) for name in names}
        return {
            "index": np.array(self.playing.key.index),
            **prefixed("actions", actions),
            **prefixed("policy", self.playing.query(True).state),
        }


class RolloutLearner(StoredLearner):
    """A `StoredLearner` that collects for itself. Construction writes nothing."""

    def __init__(self, setup: Setup, folder: RunFolder, usage: Usage) -> None:
        _keep_freed_memory()
        super().__init__(setup, folder, usage)
        self._on_policy = cast(OnPolicyLearner, self._learner)
        self._policy = setup.kind.make_policy(setup.config, setup.device)
        self._seconds = dict.fromkeys(("simulation", "inference", "learning"), 0.0)
        count = self._on_policy.environments
        self._lanes = [self._begin(setup.make_environment(), index) for index in range(count)]

    def _begin(self, environment: Environment, index: int) -> _Lane:
        task = self._setup.task
        key = EpisodeKey(Stream.TRAIN, task.train_split, self._folder.seed, index)
        return _Lane(Playing.begin(environment, key, task.spec))

    def learn_from_rollout(self) -> None:
        """Step every environment with the present weights, until the learner changes them."""
        start = time.monotonic()
        self._policy.load(self._learner.weights())
        full = False
        while not full:
            decisions = self._policy.act([lane.playing.query(True) for lane in self._lanes])
            start = self._spent("inference", start)
            steps = self._step(decisions)
            start = self._spent("simulation", start)
            full = self._on_policy.add_steps(steps)
            start = self._spent("learning", start)

    def _spent(self, on: str, start: float) -> float:
        self._seconds[on] += (now := time.monotonic()) - start
        return now

    def update(self) -> Mapping[str, float]:
        """Return the figures since last time, with the seconds that each kind of work took."""
        seconds = {f"{name}_seconds": value for name, value in self._seconds.items()}
        self._seconds = dict.fromkeys(self._seconds, 0.0)
        self.scalars.add("run", seconds, self.samples)
        return {**super().update(), **seconds}

    def _step(self, decisions: list[Decision]) -> list[Transition]:
        steps = []
        for number, (lane, decision) in enumerate(zip(self._lanes, decisions, strict=True)):
            steps.append(step := lane.advance(decision, self._setup, self._folder.run_id))
            if step.last:
                self._scores.append(score_episode(self._setup.task, [step]))
                index = self.episodes + len(self._lanes)
                self._lanes[number] = self._begin(lane.playing.environment, index)
                self.episodes += 1
        self.samples += len(steps)
        return steps

    def _state(self) -> Arrays:
        state: dict[str, Array] = dict(super()._state())
        for number, lane in enumerate(self._lanes):
            state.update(prefixed(f"lane{number}", lane.state()))
        return state

    def _catch_up(self, checkpoint: Checkpoint) -> None:
        """Play each episode that was under way again, up to where it was."""
        self.episodes, self.samples = checkpoint.card["episodes"], checkpoint.card["samples"]
        (primitive,) = self._setup.task.spec.primitives
        for number, old in enumerate(self._lanes):
            state = under(f"lane{number}", checkpoint.learner_state)
            lane = self._lanes[number] = self._begin(old.playing.environment, int(state["index"]))
            actions, memory = under("actions", state), under("policy", state)
            for row in zip(*actions.values(), strict=True):
                action = Action(primitive, dict(zip(actions, map(np.asarray, row), strict=True)))
                lane.advance(Decision(action, state=memory), self._setup, "")
