"""Every setting of the navigation task. Metres and radians."""

import math
from typing import Annotated, Literal

from pydantic import Field, PositiveInt, model_validator

from rl_core.config.units import Angle, Length, within
from rl_core.contracts.config import Section, TaskConfig, TrainConfig
from rl_core.learning.on_policy.config import PpoConfig
from rl_core.storage.bags.cameras import CameraTopics
from rl_tasks.navigation.stages import RECIPES, TrainingStage

BLIND = "blind"
TRAIN = "train"
UNSEEN = "unseen"
SPLITS = (TRAIN, UNSEEN)


class RobotConfig(Section):
    """A round base that steps forward, or turns on the spot."""

    radius: Annotated[float, within(0.1, 0.35, "metres")] = 0.18  # that it keeps clear
    step: Annotated[float, within(0.05, 0.3, "metres")] = 0.25
    turn: Annotated[float, within(0.05, math.pi / 2, "radians")] = math.radians(15)


class ViewConfig(Section):
    """The level pinhole picture that perception makes of any camera's."""

    width: int = Field(default=64, ge=16, le=256, multiple_of=8)
    height: int = Field(default=40, ge=16, le=256, multiple_of=8)
    field_of_view: Annotated[float, within(0.5, 2.2, "radians")] = 1.5  # from side to side
    mount_height: Annotated[float, within(0.1, 1.5, "metres")] = 0.35  # of the simulated camera

    @property
    def focal_length(self) -> float:
        """In pixels."""
        return self.width / 2 / math.tan(self.field_of_view / 2)


class NetworkConfig(Section):
    """The sizes of the networks."""

    channels: int = Field(default=16, ge=4, le=128, multiple_of=4)  # of the encoder's output
    features: int = Field(default=128, ge=8, le=1024)  # of the projection
    memory: int = Field(default=128, ge=8, le=1024)  # the GRU's width


class NavigationConfig(TaskConfig):
    """The settings of the navigation task."""

    policy: str = "splitnet"
    mode: Literal["pointnav", "explore", "flee"] = "pointnav"
    style: Literal["home", "factory"] = "home"
    train_buildings: PositiveInt = 10_000
    # For --scene, in the map's frame: (x, y, heading) and (x, y). By default they are drawn.
    start: tuple[float, float, Angle] | None = None
    goal: tuple[float, float] | None = None
    arrival: Length = 0.2  # the distance to the goal that counts as success
    max_steps: PositiveInt | None = None  # by default 500 in pointnav, and else 250
    # Scores draw their actions too, more boldly at 1 and not at all at 0, to get out of loops.
    temperature: float = Field(default=0.5, ge=0, le=2)
    robot: RobotConfig = RobotConfig()
    view: ViewConfig = ViewConfig()
    network: NetworkConfig = NetworkConfig()
    train: TrainConfig = TrainConfig(steps=2_000_000, checkpoint_every=60, report_episodes=30)
    recipe: Literal["staged", "new_appearance", "new_task", "pictures_only"] = "staged"
    stages: tuple[TrainingStage, ...] = ()  # in place of the recipe's
    # The reward is the ground gained along the true path, so a short horizon loses little.
    ppo: PpoConfig = PpoConfig(
        environments=64, rollout_steps=32, epochs=3, clip=0.2, discount=0.96, gae_lambda=0.9
    )
    bag_camera: CameraTopics | None = None  # for a bag that has several, or unusual ones

    @property
    def step_limit(self) -> int:
        """The steps of an episode."""
        return self.max_steps or (500 if self.mode == "pointnav" else 250)

    @property
    def planned_stages(self) -> list[TrainingStage]:
        """The stages as they are run. Only pointnav has an expert, and `blind` no perception."""
        stages = self.stages or RECIPES[self.recipe]
        planned = []
        spare = 0.0
        for stage in stages:
            if self.mode != "pointnav":
                stage = stage.model_copy(update={"method": "ppo"})
            if self.policy != BLIND:
                planned.append(stage)
            elif stage.trains("policy"):
                kept = stage.model_dump(include={"method", "learning_rate"})
                planned.append(TrainingStage(share=stage.share + spare, **kept))
                spare = 0.0
            else:
                spare += stage.share
        return planned

    @model_validator(mode="after")
    def _fits_together(self) -> "NavigationConfig":
        if not self.planned_stages:
            raise ValueError("blind has only a policy, which these stages do not train")
        if self.mode != "pointnav" and any(each.method == "cloning" for each in self.stages):
            raise ValueError(f"{self.mode} has no expert to clone; set each stage's method to ppo")
        if self.mode != "pointnav" and self.goal:
            raise ValueError(f"{self.mode} takes no goal")
        return self
