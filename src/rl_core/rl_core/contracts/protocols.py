"""The small interfaces that the episode loop, the nodes and the commands are written against."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from rl_core.contracts.config import TaskConfig
from rl_core.contracts.data import (
    Action,
    Array,
    Arrays,
    CameraFrame,
    Decision,
    Episode,
    EpisodeKey,
    Outcome,
    Query,
    Step,
    Transition,
    Weights,
)
from rl_core.contracts.specs import TaskSpec

# Takes a spectator's picture, (H, W, 3) uint8 RGB, and the simulated seconds since the last one.
Spectator = Callable[[Array, float], None]


class World(Protocol):
    """A simulator or a real robot."""

    def reset(self, key: EpisodeKey) -> Outcome:
        """Set up the scene that `key` names."""

    def execute(self, action: Action) -> Outcome:
        """Run one primitive to its end."""

    def capture(self) -> Sequence[CameraFrame]:
        """Take a picture with every camera."""

    def watch(self, spectator: Spectator | None) -> None:
        """Give `spectator` pictures of each primitive, or with None stop. It changes no result."""


class Perceiver(Protocol):
    """Turns what a robot senses into a task's observation."""

    @property
    def cameras(self) -> Sequence[str]:
        """The names of the cameras that it needs."""

    def observe(self, frames: Sequence[CameraFrame], feedback: Arrays) -> Arrays:
        """Return the observation. Arrays named `color`, `height` and `mask` are top-down maps.

        `feedback` is empty where there is only a camera and no robot.
        """


class Environment(Protocol):
    """A world seen through perception, in this process or across ROS."""

    def reset(self, key: EpisodeKey) -> Step:
        """Start an episode."""

    def step(self, action: Action) -> Step:
        """Execute an action, then observe."""


class Actor(Protocol):
    """Chooses actions, in this process or across ROS."""

    def act(self, queries: Sequence[Query]) -> list[Decision]:
        """Answer each query. Equal weights and queries give equal decisions."""


class Policy(Actor, Protocol):
    """An actor that holds its own weights."""

    def load(self, weights: Weights) -> None:
        """Act with these weights from now on; raise `InputError` if they do not fit."""


class Learner(Protocol):
    """Turns episodes into weights. What else it may offer is in `rl_core.capabilities`."""

    def add(self, episode: Episode) -> None:
        """Derive samples from a whole or interrupted episode. Uses no randomness."""

    def update(self) -> Mapping[str, float]:
        """Learn in proportion to what was added since the last call; return figures to log."""

    def weights(self) -> Weights:
        """Return a finite copy of what the policy should act with."""

    def warm_start(self, weights: Weights) -> None:
        """Start from another run's weights; raise `InputError` if they do not fit."""

    def state(self) -> Arrays:
        """Return all that an exact resume needs, apart from the episodes."""

    def restore(self, state: Arrays) -> None:
        """Resume from `state`, after the same episodes have been added again in the same order."""


class OnPolicyLearner(Learner, Protocol):
    """Learns only from what its present weights chose. `rl train` keeps no replay for it.

    Its task has one primitive, and can score an episode by the last transition alone.
    """

    environments: int  # that step together
    rollout_steps: int  # of each, after which the weights change

    def add_steps(self, transitions: Sequence[Transition]) -> bool:
        """Take one step of each environment, and return whether the weights have changed."""


@dataclass(frozen=True)
class Panel:
    """One picture of a report."""

    caption: str
    image: Array  # (H, W, 3) uint8, RGB


@dataclass(frozen=True)
class ReportRow:
    """One row of a report, such as a round of cloth unfolding."""

    title: str
    panels: Sequence[Panel]


@dataclass(frozen=True)
class SceneFiles:
    """The user's own scene, which replaces the generated ones."""

    scene: Path | None = None
    assets: Path | None = None


@dataclass(frozen=True)
class PolicyKind:
    """A policy as it is registered: how to build it, train it and find its shipped weights."""

    make_policy: Callable[[Any, str], Policy]  # (the task's config, torch device)
    make_learner: Callable[[Any, int, str], Learner] | None = None  # (config, seed, device)
    shipped_weights: Path | None = None
    # The config sections that the shipped weights depend on. They bring these and no others.
    shipped_sections: tuple[str, ...] = ()
    # Another policy's weights would fit it but mean something else, so they only warm-start it.
    needs_own_weights: bool = False
    on_policy: bool = False  # its learner is an `OnPolicyLearner`
    # The shipped weights of the modes that have their own.
    shipped_by_mode: Mapping[str, Path] = field(default_factory=dict)


class Task(Protocol):
    """A skill to learn. Its registered class is built from an instance of `config_type`.

    What else it may offer is in `rl_core.capabilities`.
    """

    config_type: type[TaskConfig]  # every field has a default
    splits: Sequence[str]
    train_split: str
    eval_split: str
    headline_metric: str

    @property
    def spec(self) -> TaskSpec:
        """The arrays that this task exchanges."""

    def make_world(self, files: SceneFiles) -> World:
        """Build the simulator; raise `InputError` for a scene that it cannot use."""

    def make_perceiver(self) -> Perceiver:
        """Build the perception that simulator, hardware and bags share."""

    def metrics(self, episode: Episode) -> Mapping[str, float | None]:
        """Score a whole episode. Every episode of a run gives the same names.

        None leaves it out of a metric's mean, which the headline's and the curve's must never be.
        """

    def progress(self, episode: Episode) -> str | None:
        """Describe the newest transition of a running episode in a line, if it deserves one."""

    def report(self, episode: Episode) -> Sequence[ReportRow]:
        """Draw an episode for a person."""
