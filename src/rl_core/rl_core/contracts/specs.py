"""The arrays that a task exchanges, and the check that keeps anything else out."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rl_core.contracts.data import Action, Arrays, Transition
from rl_core.contracts.errors import RobotLearningError


class SpecError(RobotLearningError):
    """Data does not fit the task's spec, or is not finite."""


@dataclass(frozen=True)
class ArraySpec:
    """The NumPy dtype name and shape of one array."""

    dtype: str
    shape: tuple[int, ...] = ()


Specs = Mapping[str, ArraySpec]


def check_finite(what: str, arrays: Arrays) -> None:
    """Raise `SpecError` if any array holds NaN or infinity."""
    for name, array in arrays.items():
        # For small arrays, counting is several times quicker than `all`.
        if array.dtype.kind == "f" and np.count_nonzero(np.isfinite(array)) < array.size:
            raise SpecError(f"{what}: {name!r} holds NaN or infinity.")


def check_arrays(what: str, arrays: Arrays, specs: Specs) -> None:
    """Raise `SpecError` unless `arrays` are exactly those of `specs`, and finite."""
    if arrays.keys() != specs.keys():
        raise SpecError(f"{what} has the arrays {sorted(arrays)}; expected {sorted(specs)}.")
    for name, spec in specs.items():
        array = arrays[name]
        if array.dtype != spec.dtype or array.shape != spec.shape:
            raise SpecError(
                f"{what}: {name!r} is {array.dtype} {array.shape}; "
                f"expected {spec.dtype} {spec.shape}."
            )
    check_finite(what, arrays)


@dataclass(frozen=True)
class TaskSpec:
    """A task's observation, and the parameters of each of its primitives."""

    observation: Specs
    primitives: Mapping[str, Specs]
    # The truth that a learner needs after every reset and primitive. Playing needs none.
    learning_truth: Specs = field(default_factory=dict)
    # The config's sections or dotted keys that give an observation's numbers their meaning.
    observation_settings: tuple[str, ...] = ()
    # Whether a transition shows something that must never be learned from, by any route.
    is_held_out: Callable[[Transition], bool] | None = None
    # A policy's recurrent state, given its own and the action that an operator executed instead.
    corrected_state: Callable[[Arrays, Action], Arrays] | None = None

    def observation_mismatch(self, differences: Mapping[str, tuple[Any, Any]]) -> str | None:
        """Name a setting among `differences`, (then, now) by key, that changes an observation."""
        sections = tuple(f"{name}." for name in self.observation_settings)
        for key, (then, now) in differences.items():
            if f"{key}.".startswith(sections):
                return f"{key} = {then}, not {now}"
        return None

    def check_observation(self, observation: Arrays) -> None:
        """Raise `SpecError` unless the observation fits."""
        check_arrays("The observation", observation, self.observation)

    def check_action(self, action: Action) -> None:
        """Raise `SpecError` unless the action fits."""
        if action.primitive not in self.primitives:
            raise SpecError(
                f"Unknown primitive {action.primitive!r}; expected {sorted(self.primitives)}."
            )
        specs = self.primitives[action.primitive]
        check_arrays(f"The {action.primitive} action", action.parameters, specs)

    def check_transition(self, transition: Transition) -> None:
        """Raise `SpecError` unless every part of the transition fits and is finite."""
        self.check_observation(transition.observation)
        self.check_action(transition.decision.action)
        check_finite("The truth", transition.truth)
        self.check_outcome(transition)

    def check_outcome(self, transition: Transition) -> None:
        """Check the parts that are not known before the action is executed."""
        self.check_observation(transition.next_observation)
        self.check_action(transition.executed)
        check_finite("The truth", transition.next_truth)
        check_finite("The policy's state", transition.decision.state)
        check_finite("The policy's extras", transition.decision.extras)

    def check_learnable(self, transition: Transition) -> None:
        """Raise `SpecError` unless the transition fits and has the truth that learning needs."""
        self.check_transition(transition)
        self.check_learning_truth(transition)

    def check_learning_truth(self, transition: Transition) -> None:
        """Raise `SpecError` unless the transition has the truth that learning needs."""
        if self.is_held_out and self.is_held_out(transition):
            split = transition.episode.split
            raise SpecError(f"The split {split} is held out. Record with explore:=true.")
        for truth in (transition.truth, transition.next_truth):
            needed = {name: truth[name] for name in self.learning_truth if name in truth}
            check_arrays("The truth for learning", needed, self.learning_truth)
