"""Every setting of the navigation task. Metres and radians."""

import math
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, PositiveInt, model_validator

from rl_core.config.units import Angle, Length, ordered, up_to, within
from rl_core.contracts.config import Section, TaskConfig, TrainConfig
from rl_core.learning.on_policy.config import PpoConfig
from rl_core.storage.bags.cameras import CameraTopics
from rl_tasks.navigation.stages import RECIPES, WITH_PLAN, TrainingStage

DEPTH = "depth"
SPLITNET = "splitnet"
BLIND = "blind"
MAPPING = DEPTH, "planner"  # the policies that read the scan
TRAIN = "train"
UNSEEN = "unseen"
SPLITS = (TRAIN, UNSEEN)

Style = Literal["home", "factory", "varied"]
_Offset = Annotated[float, within(-0.5, 0.5, "metres or radians")]
_Offsets = Annotated[tuple[_Offset, _Offset], AfterValidator(ordered)]
_Small = Annotated[float, within(0, 0.2, "metres, radians or a share")]
_Smalls = Annotated[tuple[_Small, _Small], AfterValidator(ordered)]
_Depth = Annotated[float, within(0, 30, "metres")]
_Depths = Annotated[tuple[_Depth, _Depth], AfterValidator(ordered)]


class RobotConfig(Section):
    """A round base that steps forward, or turns on the spot."""

    radius: Annotated[float, within(0.1, 0.35, "metres")] = 0.18  # that it keeps clear
    height: Annotated[float, within(0.1, 3, "metres")] = 0.6  # it passes under what is higher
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


class VariationConfig(Section):
    """How the simulated camera and wheels vary. Each episode draws from these spans."""

    mount_height: _Offsets = (-0.15, 0.2)  # added to the view's
    field_of_view: _Offsets = (-0.3, 0.1)  # likewise
    tilt: _Offsets = (-0.05, 0.2)  # downward; perception is told it
    tilt_error: _Small = 0.03  # at most, in roll and in pitch; perception is not told it
    depth_noise: _Smalls = (0.003, 0.025)  # at 2 m. It grows with the square of the depth
    holes: _Smalls = (0.0, 0.08)  # of the pixels, besides those at edges and on dark things
    nearest_depth: _Depths = (0.15, 0.4)
    farthest_depth: _Depths = (4.0, 10.0)
    odometry_error: _Small = 0.02  # at most: the share by which all distances and turns are off
    wheel_slip: _Small = 0.03  # at most: the standard deviation of each move's share
    localiser_drift: _Small = 0.02  # the standard deviation of its error along each axis


class WorldConfig(Section):
    """How a Gazebo world or a scan is read."""

    floor: Annotated[float, within(-1e4, 1e4, "metres")] | None = None  # by default the lowest
    up: Literal["y", "z"] | None = None  # a scan's own axis; by default the shorter of the two
    scale: Annotated[float, up_to(1000, "metres a unit")] = 1.0  # of a scan
    skip_missing: bool = False  # leave out the models and meshes that are not found


class NetworkConfig(Section):
    """The sizes of the networks."""

    channels: int = Field(default=16, ge=4, le=128, multiple_of=4)  # of the encoder's output
    features: int = Field(default=128, ge=8, le=1024)  # of the projection
    memory: int = Field(default=128, ge=8, le=1024)  # the GRU's width


class NavigationConfig(TaskConfig):
    """The settings of the navigation task."""

    former_defaults = {"furniture": "blocks", "sensors": "exact", "scan": False}

    policy: str = DEPTH
    mode: Literal["pointnav", "explore", "flee"] = "pointnav"
    style: Style = "home"
    train_style: Style | None = None  # by default `varied` for `depth`, and else `style`
    furniture: Literal["detailed", "blocks"] = "detailed"  # with legs, boards and low things
    sensors: Literal["noisy", "exact"] = "noisy"  # in simulation: as `variation` says, or as `view`
    variation: VariationConfig = VariationConfig()
    scan: bool = True  # whether the observation has one
    world: WorldConfig = WorldConfig()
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
    train: TrainConfig = TrainConfig(steps=150_000, checkpoint_every=20, report_episodes=30)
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
    def has_encoder(self) -> bool:
        """Whether the policy reads the colour picture."""
        return self.policy not in (*MAPPING, BLIND)

    @property
    def planned_stages(self) -> list[TrainingStage]:
        """The stages as they are run. Only pointnav has an expert, and `splitnet` an encoder."""
        has_plan = (self.policy, self.mode, self.recipe) == (DEPTH, "pointnav", "staged")
        stages = self.stages or (WITH_PLAN if has_plan else RECIPES[self.recipe])
        planned = []
        spare = 0.0
        for stage in stages:
            if self.mode != "pointnav":
                stage = stage.model_copy(update={"method": "ppo"})
            if self.has_encoder:
                planned.append(stage)
            elif stage.trains("policy"):
                kept = stage.model_dump(include={"method", "learning_rate"})
                planned.append(TrainingStage(share=stage.share + spare, **kept))
                spare = 0.0
            else:
                spare += stage.share
        return planned

    @model_validator(mode="before")
    @classmethod
    def _encoders_are_splitnets(cls, values: Any) -> Any:
        """A recipe or a stage that trains the encoder chooses the policy that has one."""
        if not (isinstance(values, dict) and values.get("policy", DEPTH) == DEPTH):
            return values
        try:
            stages = [TrainingStage.model_validate(each) for each in values.get("stages", ())]
        except (TypeError, ValueError):  # the field's own validation tells of it
            return values
        is_transfer = values.get("recipe") in ("new_appearance", "pictures_only")
        if any(each.trains("encoder") for each in stages) if stages else is_transfer:
            return {**values, "policy": SPLITNET}
        return values

    @model_validator(mode="after")
    def _fits_together(self) -> "NavigationConfig":
        if not self.planned_stages:
            raise ValueError(f"{self.policy} has only a policy, which these stages do not train")
        if self.mode != "pointnav" and any(each.method == "cloning" for each in self.stages):
            raise ValueError(f"{self.mode} has no expert to clone; set each stage's method to ppo")
        if self.mode != "pointnav" and self.goal:
            raise ValueError(f"{self.mode} takes no goal")
        return self
