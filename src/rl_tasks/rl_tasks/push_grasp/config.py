"""Every setting of the push_grasp task. Metres, seconds, kilograms and radians."""

from math import radians
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import (
    AfterValidator,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from rl_core.config.rig import Fingers, Rig
from rl_core.config.rig_file import OneArmConfig, rig_beside
from rl_core.config.units import (
    Coordinate,
    Force,
    Length,
    Margin,
    Share,
    Speed,
    ordered,
    up_to,
    within,
)
from rl_core.contracts.config import Section, TrainConfig
from rl_core.contracts.data import Array
from rl_core.geometry.kinematics import within_reach
from rl_core.learning.config import NetworkConfig, RegressionConfig
from rl_core.perception import MapGrid, PerceptionConfig
from rl_core.perception.config import Channel
from rl_core.sim.rendering.randomisation import FineSensorConfig, LightConfig, SensingRandomisation
from rl_core.sim.safe_planning import ENDLESS

MAX_BLOCKS = 50
_SPARE = 0.0015  # metres above the safety stage's limit, which takes fingers to be 1 mm longer

_Count = Annotated[int, Field(ge=1, le=MAX_BLOCKS)]
_Factor = Annotated[float, Field(ge=0.5, le=1.5)]
Counts = Annotated[tuple[_Count, _Count], AfterValidator(ordered)]
Factors = Annotated[tuple[_Factor, _Factor], AfterValidator(ordered)]
Hsv = tuple[Annotated[int, Field(ge=0, le=179)], Channel, Channel]  # as OpenCV counts them
Rule = Literal["standard", "goal"]


class SceneConfig(Section):
    """The simulated table and what lies on it."""

    workspace: Length = 0.448  # the side of a square in the middle of the map
    dropped_blocks: Counts = (10, 10)
    packed_blocks: Counts = (6, 12)
    dropped_things: Counts = (6, 6)  # in a pile of household things, ours or the assets
    asset_scale: float = Field(default=1.0, ge=1e-6, le=1e4)  # metres in a unit of the assets
    keep_misfits: bool = False  # also pile the assets that are too wide for the fingers
    # An asset's mass is that of its volume, up to this: large household things are mostly hollow.
    max_mass: Annotated[float, within(0.001, 10, "kilograms")] = 0.7
    # The most by which an arrangement from a file is shifted and turned in each episode.
    shift: Margin = 0.01
    turn: Annotated[float, within(0, radians(180), "radians")] = radians(11.25)
    density: Annotated[float, within(20, 10_000, "kg/m³")] = 1100.0
    block_friction: float = Field(default=0.5, ge=0.05, le=2)
    table_friction: float = Field(default=1.1, ge=0.05, le=2)
    finger_friction: float = Field(default=1.0, ge=0, le=2)
    grip_force: Annotated[float, within(0, 20, "newtons")] = 10.0  # of each finger


class RandomisationConfig(SensingRandomisation):
    """How far appearance, sensing and physics stray from the ideal."""

    appearance: LightConfig = LightConfig(light_tilt=radians(45))
    sensors: FineSensorConfig = FineSensorConfig(depth_noise=0.003)
    size: Factors = (0.9, 1.15)  # of generated blocks
    friction: Factors = (0.7, 1.3)


class TargetConfig(Section):
    """What `retrieve` fetches: the patch of a colour, or what a mask covers at the start."""

    low: Hsv = (95, 87, 99)  # a hue above `high`'s wraps around red
    high: Hsv = (115, 187, 199)
    mask: Path | None = None  # a picture of the map, +y up, that is white on the target

    @model_validator(mode="after")
    def _is_a_range(self) -> "TargetConfig":
        if self.low[1] > self.high[1] or self.low[2] > self.high[2]:
            raise ValueError("the saturation and value of `low` must not exceed those of `high`")
        return self


class PrimitiveConfig(Section):
    """How the gripper moves."""

    travel_height: Length = 0.2
    guard_height: Length = 0.12  # from here down, a force ends the descent
    guard_force: Force | None = 12.0  # null for an arm with no `wrench`, which then descends blind
    travel_speed: Speed = 0.5
    descent_speed: Speed = 0.2
    grasp_depth: Length = 0.045  # below the top of what is grasped
    lowest_grasp: Length = 0.001  # see `PushGraspConfig.lowest_tips`
    push_height: Length = 0.01
    push_length: Length = 0.1
    push_speed: Speed = 0.2
    bin: tuple[Coordinate, Coordinate] = (-0.05, -0.38)  # from the middle of the map
    settle_seconds: Annotated[float, up_to(30, "seconds")] = 1.0  # at most


class MaskConfig(Section):
    """Which cells a policy may choose."""

    finger_margin: Margin = 0.002
    # The shares of the space between the fingers that other things than the target may fill
    crowded_jaws: Share = 0.05  # before a grasp's value is halved,
    blocked_jaws: Share = 0.1  # and before it is ruled out.
    steepest_wedge: float = Field(default=0.6, gt=0, le=100)  # the widening of what is gripped
    push_margin: Margin = 0.006  # with less, a fifth or more of pushes land on something
    push_run_up: Length = 0.02  # the most free table between the fingers and what they push
    push_near_target: Length = 0.1  # the farthest that a push's middle may be from the target


class LabelConfig(Section):
    """What an action is worth. Areas are in m²."""

    clear: Rule = "standard"
    retrieve: Rule = "goal"
    push_rewards: bool = True  # without them, a push has only its future value
    discount: Share = 0.5
    better_grasp: float = Field(default=1.1, ge=1, le=10)
    spread_area: Annotated[float, within(0, 1, "m²")] = 0.0012
    huddled_area: Annotated[float, within(0, 1, "m²")] = 0.0004
    changed_area: Annotated[float, within(0, 1, "m²")] = 0.0012


class AgentConfig(Section):
    """The networks and their learning."""

    grasp_network: NetworkConfig = NetworkConfig(name="measured", width=8)
    push_network: NetworkConfig = NetworkConfig(name="dilated", width=16)
    grasp_learning: RegressionConfig = RegressionConfig(reuse=80, averaging=0.99, capacity=40_000)
    push_learning: RegressionConfig = RegressionConfig(reuse=48, averaging=0.995, capacity=12_000)
    labels: LabelConfig = LabelConfig()
    pretraining_batches: NonNegativeInt = 200  # for each network
    # Each push also teaches how to free this many other blocks, as if they had been the target.
    hindsight_targets: int = Field(default=2, ge=0, le=10)
    surprising_share: Share = 0.5  # of each batch, drawn by rank of surprise
    exploration_actions: PositiveInt = 3000  # over which exploration falls from the first
    first_exploration: Share = 0.7
    final_exploration: Share = 0.3
    sure_grasp: PositiveFloat = 0.9  # a grasp of this value is taken without valuing any push
    # To retrieve, so many of the best pushes are imagined, and valued again by whether they work.
    imagined_pushes: int = Field(default=256, ge=0, le=1000)
    simulated_pushes: int = Field(default=24, ge=0, le=1000)  # of those, the best go to PyBullet
    longest_push: float = Field(default=1.75, ge=1, le=2)  # that they try, in `push_length`s
    learn_in_test: bool = True  # unlearn an action that changed nothing, until something changes


class PushGraspConfig(OneArmConfig):
    """Pushing and grasping."""

    policy: str = "push_grasp"
    mode: Literal["clear", "retrieve", "mixed"] = "clear"  # mixed: each episode draws one
    train: TrainConfig = TrainConfig(steps=3000, episodes_per_iteration=8)
    max_failures: PositiveInt = 10  # in a row
    max_actions: int = Field(default=50, ge=1, le=1000)
    # Of generated blocks, for a small arm or gripper. Policies see everything enlarged to full
    # size, and `masks` and `agent.labels` are given at that size.
    scale: float = Field(default=1.0, ge=0.2, le=1)
    rig: Rig = rig_beside(__file__)
    scene: SceneConfig = SceneConfig()
    randomisation: RandomisationConfig = RandomisationConfig()
    # By height, so that no colour of thing or table is lost. Colour adds what is very thin.
    perception: PerceptionConfig = PerceptionConfig(
        grid=MapGrid(origin=(-0.356, -0.256), cell=0.004, size=128),
        min_height=0.005,
        min_mean_height=0.0015,
        min_patch_area=0.0002,
    )
    target: TargetConfig = TargetConfig()
    primitives: PrimitiveConfig = PrimitiveConfig()
    masks: MaskConfig = MaskConfig()
    agent: AgentConfig = AgentConfig()

    @property
    def fingers(self) -> Fingers:
        """The gripper's fingers."""
        assert self.arm.fingers
        return self.arm.fingers

    @property
    def lowest_tips(self) -> float:
        """The least height of a grasp: `lowest_grasp`, or what the safety stage keeps free."""
        lowest = self.primitives.lowest_grasp
        if not self.rig.is_limited:
            return lowest
        return max(lowest, (self.rig.safety or ENDLESS).table_clearance + _SPARE)

    @property
    def centre(self) -> Array:
        """The middle of the map and of the workspace, (2,)."""
        grid = self.perception.grid
        return np.asarray(np.add(grid.origin, grid.cell * grid.size / 2))

    @model_validator(mode="after")
    def _fits_together(self) -> "PushGraspConfig":
        rig = self.rig
        grid = self.perception.grid
        moves = self.primitives
        if not (len(rig.arms) == 1 and rig.cameras and self.arm.tool == "gripper"):
            raise ValueError(
                "the rig needs a camera and one arm with a gripper, as ur5e_robotiq has"
            )
        if (
            self.arm.fingers is None
            or self.arm.tool_direction[2] >= 0
            or any(self.arm.tool_direction[:2])
        ):
            raise ValueError("the rig's arm needs its `fingers`, and tool_direction: [0, 0, -1]")
        cell = grid.cell / self.scale
        if not 0.002 <= cell <= 0.008 or self.scene.workspace > grid.cell * grid.size:
            raise ValueError(
                "perception.grid needs cells of 2 to 8 mm × `scale`, over all of scene.workspace"
            )
        if not within_reach(self.arm, self.centre + np.array([(0, 0), moves.bin])).all():
            raise ValueError(
                "the arm cannot reach the middle of perception.grid, or primitives.bin"
            )
        if moves.guard_height > moves.travel_height or moves.push_length > 0.2:
            raise ValueError("keep guard_height under travel_height, and push_length under 0.2 m")
        return self
