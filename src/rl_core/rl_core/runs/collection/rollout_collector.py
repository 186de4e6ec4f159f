"""Environments that step together under one policy, in the learner's process or on a worker."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from rl_core.contracts.data import Action, Arrays, Decision, EpisodeKey, Stream, Transition
from rl_core.contracts.protocols import Actor, Environment
from rl_core.learning.tensors import prefixed, under
from rl_core.runs.loop import RunningEpisode
from rl_core.runs.setup import Setup

_EPISODES_PER_LANE = 2**20  # each lane numbers its own, so that none waits for another


@dataclass(frozen=True)
class CollectedSteps:
    """T steps of some lanes."""

    rows: list[list[Transition]]
    places: dict[int, Arrays]  # by lane: where it now stands
    seconds: dict[str, float]  # by the kind of work


def first_places(count: int) -> dict[int, Arrays]:
    """Return where lanes stand when a run begins."""
    return {lane: {"index": np.array(lane * _EPISODES_PER_LANE)} for lane in range(count)}


@dataclass
class _Lane:
    """One environment's episode. Its key and actions are enough to bring it back."""

    playing: RunningEpisode
    actions: list[Action] = field(default_factory=list)

    def advance(self, decision: Decision, setup: Setup, run: str) -> Transition:
        self.playing.advance(decision, setup.task.spec, run)
        self.actions.append(decision.action)
        del self.playing.transitions[:-1]  # a game's frames would fill the memory
        return self.playing.transitions[-1]

    def place(self) -> Arrays:
        names = self.actions[0].parameters if self.actions else ()
        actions = {name: np.array([a.parameters[name] for a in self.actions]) for name in names}
        return {
            "index": np.array(self.playing.key.index),
            **prefixed("actions", actions),
            **prefixed("policy", self.playing.query(True).state),
        }


class RolloutCollector:
    """It is told each time where its lanes stand, so that any other can take them over."""

    def __init__(self, setup: Setup, actor: Actor) -> None:
        self._setup = setup
        self._actor = actor
        self._lanes: dict[int, _Lane] = {}

    def collect(
        self, places: Mapping[int, Arrays], seed: int, run: str, steps: int
    ) -> CollectedSteps:
        """Explore for `steps` steps in each lane."""
        lanes = self._lanes = {k: self._at(k, place, seed) for k, place in places.items()}
        rows = []
        inference = 0.0
        start = time.monotonic()
        for _ in range(steps):
            asked = time.monotonic()
            decisions = self._actor.act([lane.playing.query(True) for lane in lanes.values()])
            inference += time.monotonic() - asked
            row = []
            for (number, lane), decision in zip(lanes.items(), decisions, strict=True):
                row.append(step := lane.advance(decision, self._setup, run))
                if step.last:
                    lanes[number] = self._begin(
                        lane.playing.environment, seed, step.episode.index + 1
                    )
            rows.append(row)
        seconds = {"simulation": time.monotonic() - start - inference, "inference": inference}
        return CollectedSteps(rows, {k: lane.place() for k, lane in lanes.items()}, seconds)

    def _begin(self, environment: Environment, seed: int, index: int) -> _Lane:
        task = self._setup.task
        key = EpisodeKey(Stream.TRAIN, task.train_split, seed, index)
        return _Lane(RunningEpisode.begin(environment, key, task.spec))

    def _at(self, number: int, place: Arrays, seed: int) -> _Lane:
        """Return the lane if it stands there, or else play its episode again up to there."""
        actions = under("actions", place)
        index = int(place["index"])
        old = self._lanes.get(number)
        steps = max(map(len, actions.values()), default=0)
        if old and (old.playing.key.index, len(old.actions)) == (index, steps):
            return old
        environment = old.playing.environment if old else self._setup.make_environment()
        lane = self._begin(environment, seed, index)
        memory = under("policy", place)
        (primitive,) = self._setup.task.spec.primitives
        for row in zip(*actions.values(), strict=True):
            action = Action(primitive, dict(zip(actions, map(np.asarray, row), strict=True)))
            lane.advance(Decision(action, state=memory), self._setup, "")
        return lane
