"""Steps several environments together under one policy, in the learner's process or on a worker.

Each environment has a numbered slot. A slot's snapshot holds its episode's index, the actions so
far and the policy's state, from which any collector can bring it back.
"""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from rl_core.contracts.data import Action, Arrays, Decision, EpisodeKey, Stream, Transition
from rl_core.contracts.protocols import Actor, Environment
from rl_core.learning.tensors import prefixed, under
from rl_core.runs.loop import RunningEpisode
from rl_core.runs.setup import Setup

_EPISODES_PER_SLOT = 2**20  # each slot numbers its own, so that none waits for another


@dataclass(frozen=True)
class CollectedSteps:
    """T steps of some slots, as T rows."""

    rows: list[list[Transition]]
    snapshots: dict[int, Arrays]  # by slot, after the last step
    seconds: dict[str, float]  # by the kind of work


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

    def collect(
        self, snapshots: Mapping[int, Arrays], seed: int, run: str, steps: int
    ) -> CollectedSteps:
        """Explore for `steps` steps in each slot."""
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
            for (number, slot), decision in zip(slots.items(), decisions, strict=True):
                step = slot.advance(decision, self._setup, run)
                row.append(step)
                if step.last:
                    slots[number] = self._begin(
                        slot.episode.environment, seed, step.episode.index + 1
                    )
            rows.append(row)
        seconds = {"simulation": time.monotonic() - start - inference, "inference": inference}
        return CollectedSteps(rows, {k: slot.snapshot() for k, slot in slots.items()}, seconds)

    def _begin(self, environment: Environment, seed: int, index: int) -> _Slot:
        task = self._setup.task
        key = EpisodeKey(Stream.TRAIN, task.train_split, seed, index)
        return _Slot(RunningEpisode.begin(environment, key, task.spec))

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
            slot.advance(Decision(action, state=memory), self._setup, "")
        return slot
