"""On-policy learning from pixels, as the episode loop, the commands and the nodes see it."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from rl_core.capabilities import (
    DescribesScenes,
    DrawsDecisions,
    FilmsEpisodes,
    HasOfflineSettings,
    ReadsCameraBags,
    ReadsLogs,
)
from rl_core.contracts.data import Arrays, Decision, Episode
from rl_core.contracts.errors import InputError
from rl_core.contracts.protocols import (
    Panel,
    Perceiver,
    ReportRow,
    SceneFiles,
    Spectator,
    Task,
    World,
)
from rl_core.contracts.specs import ArraySpec, TaskSpec
from rl_tasks.pixels.config import REACH, PixelsConfig
from rl_tasks.pixels.observations import SEEN
from rl_tasks.pixels.perceiver import PixelPerceiver
from rl_tasks.pixels.recordings import read_recording
from rl_tasks.pixels.report import draw, over_pixels, report_rows
from rl_tasks.pixels.sim.gymnasium_world import GymnasiumWorld
from rl_tasks.pixels.sim.world import STEP_SECONDS, ReachWorld
from rl_tasks.pixels.spaces import ACT, spaces_of


def attention_ratio(episode: Episode) -> float | None:
    """Return the attention on a pixel of what moves, over that on any other, if both are known."""
    steps = [s for s in episode if "attended" in s.decision.extras and "moving" in s.truth]
    if not steps:
        return None
    side = steps[0].observation[SEEN].shape[-1]
    shape = steps[0].truth["moving"].shape[::-1]
    maps = np.array(
        [cv2.resize(over_pixels(s.decision.extras["attended"], side), shape) for s in steps]
    )
    moving = np.array([step.truth["moving"] for step in steps])
    return float(maps[moving].mean() / max(maps[~moving].mean(), 1e-9))


class PixelsTask(
    Task,
    DescribesScenes,
    DrawsDecisions,
    FilmsEpisodes,
    HasOfflineSettings,
    ReadsCameraBags,
    ReadsLogs,
):
    """Reach a rolling ball that only a camera shows, or play a Gymnasium environment."""

    config_type = PixelsConfig
    splits = ("default",)
    train_split = "default"
    eval_split = "default"
    reads_camera_bags = True
    offline_settings = {
        "attention": {"reuse": 8, "between_rollouts": True},
        "train": {"held_out_share": 0},
    }

    def __init__(self, config: PixelsConfig) -> None:
        self.config = config
        self.headline_metric = "success" if config.env == REACH else "return"

    @cached_property
    def spec(self) -> TaskSpec:
        spaces = spaces_of(self.config)
        truth = {"reward": "float32", "life_lost": "bool"}
        return TaskSpec(
            spaces.arrays,
            {ACT: {ACT: spaces.action}},
            {name: ArraySpec(dtype) for name, dtype in truth.items()},
            ("env", "network.side"),
        )

    def make_world(self, files: SceneFiles) -> World:
        """Build the robot's world, or the Gymnasium environment."""
        if files.scene or files.assets:
            raise InputError("pixels takes no scene. Name a Gymnasium environment as `env`.")
        if self.config.env == REACH:
            return ReachWorld(self.config)
        return GymnasiumWorld(self.config)

    def scene_notes(self, files: SceneFiles) -> list[str]:
        """Tell how a Gymnasium environment's observations are read."""
        form = spaces_of(self.config).form
        return list(form.notes()) if form else []

    def make_perceiver(self) -> Perceiver:
        return PixelPerceiver(self.config)

    def read_log(self, path: Path) -> Iterator[Episode]:
        """Yield clips of a folder of pictures, or of any camera's bag."""
        return read_recording(self.config, path)

    def metrics(self, episode: Episode) -> Mapping[str, float | None]:
        """Score the sum of the environment's own rewards, unclipped and unscaled."""
        last = episode[-1]
        scores = {"return": float(last.next_truth["return"]), "length": last.step + 1}
        if self.config.env != REACH:
            return scores
        success = float(last.next_truth["reached"])
        return {"success": success, **scores, "attention_ratio": attention_ratio(episode)}

    def progress(self, episode: Episode) -> str | None:
        """Say nothing, since steps are too many for a line each."""
        return None

    def report(self, episode: Episode) -> Sequence[ReportRow]:
        """Draw a few steps."""
        return report_rows(episode)

    def draw_decision(self, observation: Arrays, decision: Decision) -> Sequence[Panel]:
        """Draw the picture that the policy saw, if it saw one, with its attention."""
        if not spaces_of(self.config).is_picture:
            return []
        return [
            Panel("Seen, with any attention in green", draw(observation[SEEN], decision.extras))
        ]

    def film(self, episode: Episode, spectator: Spectator) -> None:
        """Make a video of what the policy saw, with its attention drawn in."""
        if not spaces_of(self.config).is_picture:
            return
        for step in episode:
            spectator(draw(step.observation[SEEN], step.decision.extras), STEP_SECONDS)
