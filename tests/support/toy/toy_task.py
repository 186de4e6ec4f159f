"""A task that is learned in a second: point at the dot that the camera sees.

With this folder on the Python path it is registered, like any outside package, as `toy`.
"""

import time
from collections import deque
from typing import Literal

import numpy as np
from pydantic import PositiveFloat, PositiveInt

from rl_core.contracts.config import Section, TaskConfig, TrainConfig
from rl_core.contracts.data import Action, CameraFrame, Chooser, Decision, Outcome, Pose, Weights
from rl_core.contracts.errors import InputError
from rl_core.contracts.protocols import Panel, PolicyKind, ReportRow
from rl_core.contracts.specs import ArraySpec, TaskSpec

SIZE = 16  # pixels
INTRINSICS = np.array([[16.0, 0.0, 7.5], [0.0, 16.0, 7.5], [0.0, 0.0, 1.0]])
LOOKING_DOWN = Pose((0.0, 0.0, 1.0), (1.0, 0.0, 0.0, 0.0))


class WorldConfig(Section):
    steps: PositiveInt = 3
    margin: int = 0  # pixels at the border that the dot avoids
    step_seconds: float = 0.0
    nan_episodes: tuple[int, ...] = ()  # their second step measures NaN
    crash_episodes: tuple[int, ...] = ()  # their second step raises


class LearnerConfig(Section):
    rate: PositiveFloat = 0.2
    noise: PositiveFloat = 0.3
    capacity: PositiveInt = 1000  # samples


class ToyConfig(TaskConfig):
    policy: str = "linear"
    mode: Literal["default"] = "default"
    world: WorldConfig = WorldConfig()
    learner: LearnerConfig = LearnerConfig()
    train: TrainConfig = TrainConfig(
        steps=240, episodes_per_iteration=4, checkpoint_every=5, report_episodes=2
    )


def position(pixel):
    return (np.asarray(pixel) / (SIZE / 2) - 1).astype(np.float32)


class ToyWorld:
    def __init__(self, config):
        self.config = config
        self.spectator = None

    def reset(self, key):
        self.key = key
        self.step = 0
        return Outcome(*self._move_dot(error=0.0))

    def execute(self, action):
        time.sleep(self.config.step_seconds)
        error = np.linalg.norm(action.parameters["at"] - position(self.pixel))
        self.step += 1
        if self.step == 2 and self.key.index in self.config.crash_episodes:
            raise ZeroDivisionError("the toy world broke")
        if self.step == 2 and self.key.index in self.config.nan_episodes:
            error = np.nan
        feedback, truth = self._move_dot(error)
        if self.spectator:
            self.spectator(self.capture()[0].color.repeat(8, 0).repeat(8, 1), 0.5)
        return Outcome(feedback, truth, action, "point", truncated=self.step == self.config.steps)

    def _move_dot(self, error):
        margin = self.config.margin
        self.pixel = self.key.rng("dot", self.step).integers(margin, SIZE - margin, 2)
        truth = {"dot": position(self.pixel), "error": np.array(error, np.float32)}
        return {"step": np.array(self.step, np.int32)}, truth

    def capture(self):
        color = np.full((SIZE, SIZE, 3), 40, np.uint8)
        color[tuple(self.pixel)] = (255, 160, 0)
        depth = np.ones((SIZE, SIZE), np.float32)
        return [CameraFrame("overhead", color, depth, INTRINSICS, LOOKING_DOWN)]

    def watch(self, spectator):
        self.spectator = spectator


class ToyPerceiver:
    cameras = ("overhead",)

    def observe(self, frames, feedback):
        color = frames[0].color
        seen = position(np.unravel_index(color[..., 0].argmax(), (SIZE, SIZE)))
        return {"color": color, "seen": seen, **feedback}


class ToyTask:
    config_type = ToyConfig
    splits = ("near", "far")
    train_split = "near"
    eval_split = "far"
    headline_metric = "error"
    spec = TaskSpec(
        {
            "color": ArraySpec("uint8", (SIZE, SIZE, 3)),
            "seen": ArraySpec("float32", (2,)),
            "step": ArraySpec("int32"),
        },
        {"point": {"at": ArraySpec("float32", (2,))}},
        learning_truth={"dot": ArraySpec("float32", (2,)), "error": ArraySpec("float32")},
    )

    def __init__(self, config):
        self.config = config

    def make_world(self, files):
        if files.scene is not None and files.scene.suffix != ".dot":
            raise InputError(f"{files.scene} is not a toy scene. Give a .dot file.")
        print("The toy world chatters on standard output.", flush=True)
        return ToyWorld(self.config.world)

    def make_perceiver(self):
        return ToyPerceiver()

    def metrics(self, episode):
        errors = [float(transition.next_truth["error"]) for transition in episode]
        return {"error": np.mean(errors), "last_error": errors[-1]}

    def progress(self, episode):
        return f"missed by {float(episode[-1].next_truth['error']):.2f}"

    def report(self, episode):
        panels = [Panel(f"step <{t.step}>", t.observation["color"]) for t in episode]
        return [ReportRow("Dots & guesses", panels)]


def matrix_of(weights):
    if "matrix" not in weights.tensors or weights.tensors["matrix"].shape != (2, 2):
        raise InputError("These weights are not those of the linear toy policy.")
    return weights.tensors["matrix"].copy()


class LinearPolicy:
    def __init__(self, config, device):
        self.noise = config.learner.noise
        self.matrix = np.zeros((2, 2), np.float32)
        self.version = 0

    def load(self, weights):
        self.matrix = matrix_of(weights)
        self.version = weights.version

    def act(self, queries):
        return [self._decide(query) for query in queries]

    def _decide(self, query):
        at = self.matrix @ query.observation["seen"]
        if query.explore:
            at = at + np.random.default_rng(query.seed).normal(0, self.noise, 2)
        return Decision(
            Action("point", {"at": at.astype(np.float32)}),
            Chooser.EXPLORATION if query.explore else Chooser.POLICY,
            self.version,
            state={"decisions": np.array(query.state.get("decisions", 0) + 1, np.int64)},
        )


class RandomPolicy(LinearPolicy):
    def _decide(self, query):
        at = np.random.default_rng(query.seed).uniform(-1, 1, 2).astype(np.float32)
        return Decision(Action("point", {"at": at}))


class LinearLearner:
    """Gradient descent with momentum. Its result depends on every action that was collected."""

    def __init__(self, config, seed, device):
        self.rate = config.learner.rate
        self.seed = seed
        self.samples = deque(maxlen=config.learner.capacity)
        self.owed = 0
        self.version = 0
        self.matrix = np.random.default_rng(seed).normal(0, 0.1, (2, 2)).astype(np.float32)
        self.momentum = np.zeros((2, 2), np.float32)
        self.held_out = []

    def add(self, episode):
        for transition in episode:
            weight = 1 / (1 + transition.next_truth["error"])
            self.samples.append((transition.observation["seen"], transition.truth["dot"], weight))
        self.owed += len(episode)

    def hold_out(self, episode):
        self.held_out += [(t.observation["seen"], t.truth["dot"]) for t in episode]

    def held_out_losses(self):
        misses = [self.matrix @ seen - dot for seen, dot in self.held_out]
        return {"loss": np.mean(np.square(misses))} if misses else {}

    def update(self):
        rng = np.random.default_rng([self.seed, self.version])
        loss = 0.0
        for index in rng.integers(max(len(self.samples), 1), size=self.owed // 3):
            seen, dot, weight = self.samples[index]
            miss = self.matrix @ seen - dot
            self.momentum = (self.momentum / 2 + weight * np.outer(miss, seen)).astype(np.float32)
            self.matrix = self.matrix - self.rate * self.momentum
            loss = float(miss @ miss)
        self.owed = 0
        self.version = self.version + 1
        return {"loss": loss}

    def weights(self):
        return Weights(self.version, {"matrix": self.matrix.copy()})

    def warm_start(self, weights):
        self.matrix = matrix_of(weights)

    def state(self):
        counts = np.array([self.owed, self.version])
        return {"matrix": self.matrix, "momentum": self.momentum, "counts": counts}

    def restore(self, state):
        self.matrix = state["matrix"]
        self.momentum = state["momentum"]
        self.owed, self.version = state["counts"].tolist()


ROLES = ("x", "y")


class RowsPolicy(LinearPolicy):
    """The linear policy, with each row of its matrix as a role."""

    def load(self, weights):
        self.matrix = np.stack([weights.tensors[f"{role}.row"] for role in ROLES])
        self.version = weights.version


class RowsLearner(LinearLearner):
    def weights(self):
        rows = zip(ROLES, self.matrix.copy(), strict=True)
        return Weights(self.version, {f"{role}.row": row for role, row in rows})

    def warm_start(self, weights):
        for index, role in enumerate(ROLES):
            self.matrix[index] = weights.tensors.get(f"{role}.row", self.matrix[index])


ROWS = PolicyKind(RowsPolicy, RowsLearner)
LINEAR = PolicyKind(LinearPolicy, LinearLearner)
RANDOM = PolicyKind(RandomPolicy)
