"""The simulated base's imperfect camera and wheels, which each episode draws anew."""

import math
from collections.abc import Callable

import numpy as np
from transforms3d.euler import euler2mat

from rl_core.contracts.data import Array, CameraFrame
from rl_core.geometry.cameras import BODY_FROM_OPTICAL, pinhole_matrix
from rl_core.geometry.planar import placed_in, seen_from
from rl_core.geometry.poses import matrix_from_pose, pose_from_matrix, rigid_transform
from rl_core.sim.fake_drivers.localiser import DriftingLocaliser
from rl_core.sim.rendering.sensor_noise import SensorNoise
from rl_core.sim.rendering.tilt import TiltedCamera
from rl_tasks.navigation.config import VariationConfig, ViewConfig
from rl_tasks.navigation.perceiver import CAMERA

_LEVEL = matrix_from_pose(BODY_FROM_OPTICAL)[:3, :3]
_SCALE = 1.5  # of the view's pixels a side
_LOWEST_MOUNT = 0.1  # metres
_DARKNESS = 10.0  # of 255 for each metre of depth; a darker surface returns too little light
_VEER = 0.25  # radians for each metre driven, for each share of the odometry's error

# Takes a level camera's height and intrinsics, and returns its colour and depth.
Renderer = Callable[[float, Array], tuple[Array, Array]]


class NoisyCamera:
    """An RGB-D camera with noise, holes and a limited range. It is not mounted quite as it says."""

    def __init__(self, view: ViewConfig, spans: VariationConfig, rng: np.random.Generator) -> None:
        width, height = round(_SCALE * view.width), round(_SCALE * view.height)
        angle = min(max(view.field_of_view + rng.uniform(*spans.field_of_view), 0.4), 2.3)
        self._intrinsics = pinhole_matrix(width / 2 / math.tan(angle / 2), width, height)
        self._height = max(view.mount_height + rng.uniform(*spans.mount_height), _LOWEST_MOUNT)
        said = euler2mat(0, rng.uniform(*spans.tilt), 0) @ _LEVEL
        self._mount = pose_from_matrix(rigid_transform(said, (0, 0, self._height)))
        roll, pitch = rng.uniform(-spans.tilt_error, spans.tilt_error, 2)
        self._tilted = TiltedCamera(self._intrinsics, euler2mat(roll, pitch, 0) @ said)
        self._nearest = rng.uniform(*spans.nearest_depth)
        self._farthest = rng.uniform(*spans.farthest_depth)
        self._darkness = rng.uniform(0, _DARKNESS)
        depth, holes = rng.uniform(*spans.depth_noise), rng.uniform(*spans.holes)
        edge_holes, grain = rng.uniform((0, 0), (0.3, 4))
        self._noise = SensorNoise(depth, holes, edge_holes, grain, int(rng.integers(2**32)))

    def capture(self, render: Renderer, picture: int) -> CameraFrame:
        """Take a picture, whose noise follows from its number."""
        color, depth = self._tilted.view(*render(self._height, self._tilted.level_intrinsics))
        lost = (depth < self._nearest) | (depth > self._farthest)
        lost |= color[..., 1] < self._darkness * np.minimum(depth, self._farthest)
        color, depth = self._noise.apply(color, depth, picture)
        depth[lost] = 0
        return CameraFrame(CAMERA, color, depth, self._intrinsics, self._mount)


class SlippingWheels:
    """Wheels that move the base a little otherwise than its odometry says, and its localiser."""

    def __init__(self, spans: VariationConfig, rng: np.random.Generator) -> None:
        self._rng = rng
        errors = rng.uniform(-spans.odometry_error, spans.odometry_error, 3).tolist()
        self._turn_gain, self._drive_gain = 1 + errors[0], 1 + errors[1]
        self._veer = _VEER * errors[2]
        self._slip = rng.uniform(0, spans.wheel_slip)
        self._localiser = DriftingLocaliser(spans.localiser_drift, rng)
        self.odometry = np.zeros(3)  # in the frame of the episode's start

    def move(self, move: Callable[[float, float], float], turn: float, forward: float) -> float:
        """Make a move by the odometry, through the true `move`. Return the metres that it says."""
        turn_slip, drive_slip, skid = (self._slip * self._rng.standard_normal(3)).tolist()
        gain = self._drive_gain * (1 - abs(drive_slip))
        true_turn = turn * self._turn_gain * (1 + turn_slip) + forward * (self._veer + skid / 2)
        driven = move(true_turn, gain * forward)
        self._localiser.advance(driven)
        x, y, heading = self.odometry.tolist()
        heading = math.remainder(heading + turn, math.tau)
        said: float = driven / gain
        self.odometry = np.array(
            [x + said * math.cos(heading), y + said * math.sin(heading), heading]
        )
        return said

    def goal_in_odometry(self, pose: Array, goal: Array) -> Array:
        """Return where the localiser puts the goal, (2,), when the base is truly at `pose`."""
        from_base = seen_from(self._localiser.locate(pose), (goal[0], goal[1], 0))
        return placed_in(self.odometry, from_base)[:2]
