"""Steps several environments together under one policy, in the learner's process or on a worker.

Each environment has a numbered slot. A slot's snapshot holds its episode's index, the actions so
far and the policy's state, from which any collector can bring it back.
"""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from rl_core.contracts.data import Action, Arrays, Decision, EpisodeKey, Stream, Transition
from rl_core.contracts.errors import RobotLearningError
from rl_core.contracts.protocols import Actor, Environment
from rl_core.contracts.specs import SpecError
from rl_core.learning.tensors import prefixed, under
from rl_core.runs.loop import RunningEpisode
from rl_core.runs.setup import Setup

_EPISODES_PER_SLOT = 2**20  # each slot numbers its own, so that none waits for another
_TRIES = 20  # episodes in a row that may fail before their first step


@dataclass(frozen=True)
class CollectedSteps:
    """T steps of some slots, as T rows."""

    rows: list[list[Transition]]
    snapshots: dict[int, Arrays]  # by slot, after the last step
    seconds: dict[str, float]  # by the kind of work
    faults: list[str]  # one for each episode that was cut short


def first_snapshots(count: int) -> dict[int, Arrays]:
    """Return the snapshots with which a run begins."""
    return {slot: {"index": np.array(slot * _EPISODES_PER_SLOT)} for slot in range(count)}


@dataclass
class _Slot:
    """One environment's running episode, with its actions so far."""

    episode: RunningEpisode
    actions: list[Action] = field(default_factory=list)

    def advance(self, decision: Decision, setup: Setup, run: str) -> Transition:
        self.episode.advance(decision, setup.task.spec, run)
        self.actions.append(decision.action)
        del self.episode.transitions[:-1]  # a game's frames would fill the memory
        return self.episode.transitions[-1]

    def snapshot(self) -> Arrays:
        names = self.actions[0].parameters if self.actions else ()
        actions = {name: np.array([a.parameters[name] for a in self.actions]) for name in names}
        return {
            "index": np.array(self.episode.key.index),
            **prefixed("actions", actions),
            **prefixed("policy", self.episode.query(explore=True).state),
        }


class RolloutCollector:
    """Collects rollouts. It gets its slots' snapshots each time, so another can take over."""

    def __init__(self, setup: Setup, actor: Actor) -> None:
        self._setup = setup
        self._actor = actor
        self._slots: dict[int, _Slot] = {}
        self._faults: list[str] = []

    def collect(
        self, snapshots: Mapping[int, Arrays], seed: int, run: str, steps: int
    ) -> CollectedSteps:
        """Explore for `steps` steps in each slot."""
        self._faults = []
        slots = self._slots = {k: self._restore(k, snapshots[k], seed) for k in snapshots}
        rows = []
        inference = 0.0
        start = time.monotonic()
        for _ in range(steps):
            asked = time.monotonic()
            queries = [slot.episode.query(explore=True) for slot in slots.values()]
            decisions = self._actor.act(queries)
            inference += time.monotonic() - asked
            row = []
            for number, decision in zip(slots, decisions, strict=True):
                step = self._advance(number, decision, run)
                row.append(step)
                if step.last:
                    slots[number] = self._begin_next(slots[number].episode)
            rows.append(row)
        seconds = {"simulation": time.monotonic() - start - inference, "inference": inference}
        snapshots = {number: slot.snapshot() for number, slot in slots.items()}
        return CollectedSteps(rows, snapshots, seconds, self._faults)

    def _advance(self, number: int, decision: Decision, run: str) -> Transition:
        """Take a slot's step. If NaN cuts its episode short, take the next episode's first."""
        for _ in range(_TRIES):
            slot = self._slots[number]
            try:
                return slot.advance(decision, self._setup, run)
            except SpecError as error:
                self._note_fault(slot.episode.key.index, len(slot.actions), error)
            slot = self._slots[number] = self._begin_next(slot.episode)
            (decision,) = self._actor.act([slot.episode.query(explore=True)])
        raise self._hopeless()

    def _note_fault(self, index: int, step: int, error: SpecError) -> None:
        self._faults.append(f"Episode {index} was cut short at step {step}. {error}")

    def _hopeless(self) -> RobotLearningError:
        return RobotLearningError(f"{_TRIES} episodes in a row failed. {self._faults[-1]}")

    def _begin_next(self, episode: RunningEpisode) -> _Slot:
        return self._begin(episode.environment, episode.key.seed, episode.key.index + 1)

    def _begin(self, environment: Environment, seed: int, index: int) -> _Slot:
        """Begin the episode of that index, or the first one after it whose start is finite."""
        task = self._setup.task
        for tried in range(index, index + _TRIES):
            key = EpisodeKey(Stream.TRAIN, task.train_split, seed, tried)
            try:
                return _Slot(RunningEpisode.begin(environment, key, task.spec))
            except SpecError as error:
                self._note_fault(tried, 0, error)
        raise self._hopeless()

    def _restore(self, number: int, snapshot: Arrays, seed: int) -> _Slot:
        """Return the slot if it matches the snapshot, or else play its episode again that far."""
        actions = under("actions", snapshot)
        index = int(snapshot["index"])
        old = self._slots.get(number)
        steps = max(map(len, actions.values()), default=0)
        if old and (old.episode.key.index, len(old.actions)) == (index, steps):
            return old
        environment = old.episode.environment if old else self._setup.make_environment()
        slot = self._begin(environment, seed, index)
        memory = under("policy", snapshot)
        (primitive,) = self._setup.task.spec.primitives
        for row in zip(*actions.values(), strict=True):
            action = Action(primitive, dict(zip(actions, map(np.asarray, row), strict=True)))
            try:
                slot.advance(Decision(action, state=memory), self._setup, "")
            except SpecError as error:  # an environment that does not follow from its seed
                self._note_fault(index, len(slot.actions), error)
                return self._begin_next(slot.episode)
        return slot
