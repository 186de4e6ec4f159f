"""What passes between world, perception, policy and learner. SI units, z up."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Arrays = Mapping[str, Array]
Vector3 = tuple[float, float, float]

WORLD_FRAME = "world"


@dataclass(frozen=True)
class Pose:
    """A rigid transform in the form that /tf carries, so that it crosses ROS bit for bit."""

    position: Vector3
    quaternion_xyzw: tuple[float, float, float, float]


@dataclass(frozen=True)
class CameraFrame:
    """One calibrated RGB-D picture."""

    camera: str
    color: Array  # (H, W, 3) uint8, RGB
    depth: Array  # (H, W) float32, metres along the optical axis; 0, NaN and Inf are holes
    intrinsics: Array  # (3, 3) float64, pixels; pixel centres lie on whole numbers
    world_from_camera: Pose  # optical frame: z forward, x right, y down


@dataclass(frozen=True)
class Action:
    """A primitive and its parameters, in metres and radians in `frame`."""

    primitive: str
    parameters: Arrays = field(default_factory=dict)
    frame: str = WORLD_FRAME


class Stream(str, Enum):
    """What scenes are drawn for. No seed makes one stream repeat another's scenes."""

    TRAIN = "train"
    VALIDATION = "validation"
    TEST = "test"


@dataclass(frozen=True)
class EpisodeKey:
    """Names an episode's scene and all of its randomness."""

    stream: Stream
    split: str
    seed: int  # 0 <= seed < 2**32
    index: int

    def rng(self, purpose: str, step: int = 0) -> np.random.Generator:
        """Return a generator that depends on nothing but this key, `purpose` and `step`."""
        name = f"{self.stream.value}/{self.split}/{self.seed}/{self.index}/{purpose}/{step}"
        return np.random.default_rng(np.frombuffer(name.encode(), np.uint8).astype(np.uint32))


@dataclass(frozen=True)
class Outcome:
    """What a world reports once a reset or a primitive has ended."""

    feedback: Arrays  # what the robot measures about itself; perception passes it on
    truth: Arrays  # for metrics, labels and scripted experts; never shown to a policy
    executed: Action | None = None  # what was really done; None after a reset
    stage: str = ""  # the part of the episode that the primitive belonged to
    terminated: bool = False  # the task is over
    truncated: bool = False  # time ran out; the task could have gone on
    overruled: bool = False  # an operator chose what was executed


@dataclass(frozen=True)
class Step:
    """An outcome, with the observation made after it."""

    observation: Arrays
    outcome: Outcome


@dataclass(frozen=True)
class Query:
    """All that a policy may know when it chooses."""

    observation: Arrays
    state: Arrays  # the last decision's recurrent state; empty when an episode starts
    seed: int  # 0 <= seed < 2**63; the decision's only source of randomness
    explore: bool


class Chooser(str, Enum):
    """Who chose an action."""

    POLICY = "policy"
    EXPLORATION = "exploration"
    EXPERT = "expert"
    OPERATOR = "operator"


@dataclass(frozen=True)
class Decision:
    """A policy's answer to a query."""

    action: Action
    chooser: Chooser = Chooser.POLICY
    weights_version: int = 0
    state: Arrays = field(default_factory=dict)
    extras: Arrays = field(default_factory=dict)  # values, log-probabilities and the like; finite


@dataclass(frozen=True)
class Transition:
    """One step as it happened. Learners derive labels from these facts and never change them."""

    run: str  # unique to the run that collected it
    episode: EpisodeKey
    step: int
    stage: str
    observation: Arrays
    truth: Arrays
    decision: Decision
    executed: Action
    next_observation: Arrays
    next_truth: Arrays
    terminated: bool
    truncated: bool

    @property
    def id(self) -> str:
        """Equal for two copies of one transition, and for nothing else."""
        key = self.episode
        return f"{self.run}/{key.stream.value}/{key.split}/{key.seed}/{key.index}/{self.step}"

    @property
    def last(self) -> bool:
        """Whether the episode ends here."""
        return self.terminated or self.truncated


# Consecutive transitions of one episode. An interrupted episode lacks its end, or its start.
Episode = Sequence[Transition]


@dataclass(frozen=True)
class Weights:
    """All that a policy takes from a learner, exploration rates included."""

    version: int
    tensors: Arrays
