"""Three lamps stand in a row. Press the button under the brightest, five times."""

from collections.abc import Mapping, Sequence

import numpy as np
from pydantic import PositiveFloat

from rl_core.api import (
    Action,
    Arrays,
    ArraySpec,
    CameraFrame,
    Episode,
    EpisodeKey,
    Outcome,
    Panel,
    Pose,
    PpoConfig,
    ReportRow,
    SceneFiles,
    Spectator,
    TaskConfig,
    TaskSpec,
    TrainConfig,
    ppo_policy,
)

LAMPS = 3
PRESSES = 5
SIDE = 8  # pixels, of one lamp
_INTRINSICS = np.array([[24.0, 0, 11.5], [0, 24.0, 3.5], [0, 0, 1]])
_LOOKING_DOWN = Pose((0.0, 0.0, 1.0), (1.0, 0.0, 0.0, 0.0))


class LampsConfig(TaskConfig):
    """Each field can be changed with `--set`."""

    policy: str = "linear"
    rate: PositiveFloat = 0.1
    ppo: PpoConfig = PpoConfig(rollout_steps=32, discount=0.5, learning_rate=0.003, clip=0.2)
    train: TrainConfig = TrainConfig(steps=800, episodes_per_iteration=8)


class LampsWorld:
    """A `World`. All of its randomness comes from the episode's key."""

    def reset(self, key: EpisodeKey) -> Outcome:
        self._lights = key.rng("lights").integers(256, size=(PRESSES + 1, LAMPS))
        self._step = 0
        return Outcome(feedback={}, truth={"hit": np.array(False)})

    def execute(self, action: Action) -> Outcome:
        hit = np.array(action.parameters["button"] == self._lights[self._step].argmax())
        self._step += 1
        is_over = self._step == PRESSES
        return Outcome(feedback={}, truth={"hit": hit}, executed=action, truncated=is_over)

    def capture(self) -> Sequence[CameraFrame]:
        row = self._lights[self._step].repeat(SIDE).astype(np.uint8)
        color = np.tile(row[:, None], (SIDE, 1, 3))
        depth = np.ones(color.shape[:2], np.float32)
        return [CameraFrame("overhead", color, depth, _INTRINSICS, _LOOKING_DOWN)]

    def watch(self, spectator: Spectator | None) -> None:
        """There is no video to make."""


class LampsPerceiver:
    """A `Perceiver`. It measures the lamps in the picture, whatever camera took it."""

    cameras = ("overhead",)

    def observe(self, frames: Sequence[CameraFrame], feedback: Arrays) -> Arrays:
        lamps = np.array_split(frames[0].color, LAMPS, axis=1)
        return {"light": np.array([lamp.mean() / 255 for lamp in lamps], np.float32)}


class LampsTask:
    """A `Task`."""

    config_type = LampsConfig
    splits = ("any",)
    train_split = "any"
    eval_split = "any"
    headline_metric = "hits"
    spec = TaskSpec(
        observation={"light": ArraySpec("float32", (LAMPS,))},
        primitives={"press": {"button": ArraySpec("int64")}},
        learning_truth={"hit": ArraySpec("bool")},
    )

    def __init__(self, config: LampsConfig) -> None:
        self.config = config

    def make_world(self, files: SceneFiles) -> LampsWorld:
        return LampsWorld()

    def make_perceiver(self) -> LampsPerceiver:
        return LampsPerceiver()

    def metrics(self, episode: Episode) -> Mapping[str, float]:
        return {"hits": float(np.mean([step.next_truth["hit"] for step in episode]))}

    def progress(self, episode: Episode) -> str | None:
        return None

    def report(self, episode: Episode) -> Sequence[ReportRow]:
        panels = []
        for step in episode:
            picture = np.kron(255 * step.observation["light"][:, None], np.ones((40, 40, 3)))
            caption = f"button {step.executed.parameters['button']}"
            panels.append(Panel(caption, picture.astype(np.uint8)))
        return [ReportRow("Presses", panels)]


PPO = ppo_policy(LampsTask, reward="hit", choices=LAMPS)
