"""The robot's world: a ball rolls among blocks, and an arm's tip must get above it."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import trimesh

from rl_core.contracts.data import Action, Array, CameraFrame, EpisodeKey, Outcome
from rl_core.contracts.protocols import Spectator, World
from rl_core.control.moves import ToolPose
from rl_core.geometry.meshes import VisualMesh, faceted, joined, smooth
from rl_core.geometry.tools import Part
from rl_core.sim.bullet import connect
from rl_core.sim.rendering.camera import CameraConditions, TableCamera
from rl_core.sim.rendering.posed_arms import ArmPoser
from rl_core.sim.rendering.randomisation import draw_color
from rl_core.sim.snapshot import Snapshot, show
from rl_core.sim.view import SceneView
from rl_tasks.pixels.config import PixelsConfig
from rl_tasks.pixels.spaces import ACT

STEP_SECONDS = 0.1
_SUBSTEPS = 6
_BALL = 0.028  # metres: its radius
_BLOCK = 0.024  # metres: half of a side
_FENCE = 0.006  # metres: half of its thickness
_APART = 0.1  # metres between the middles of all things at the start
_HEAD_START = 0.2  # metres, at least, from the tip to the ball
_PROGRESS_REWARD = 5.0  # for each metre that the tip gains on the ball; reaching it gives 1
# Spans of hue, saturation and value.
_TABLES = ((0, 1), (0, 0.4), (0.2, 0.5))
_BLOCKS = ((0, 1), (0.4, 1), (0.5, 1))
_BALLS = ((0.02, 0.12), (0.8, 1), (0.9, 1))
_Point = Sequence[float] | Array  # x and y
_VIEWPOINT = np.array([0.85, 0.6, 0.6]), np.array([-0.12, 0, 0.15])


class ReachWorld(World):
    """Simulates `reach`. PyBullet bounces the ball; the arm passes above, and touches nothing.

    An action is the tip's velocity in x and y, from -1 to 1 of the rig's `max_speed`.
    """

    def __init__(self, config: PixelsConfig) -> None:
        self._config = config
        self._client = connect()
        self._arm = config.arm
        self._poser = ArmPoser(self._arm)
        self._spectator: Spectator | None = None
        self._sphere = trimesh.creation.icosphere(1, _BALL)
        self._cube = trimesh.creation.box()

    def reset(self, key: EpisodeKey) -> Outcome:
        settings = self._config.reach
        rng = key.rng("scene")
        client = self._client
        self._tip, ball, *blocks = self._draw_positions(rng)
        client.resetSimulation()
        client.setPhysicsEngineParameter(
            fixedTimeStep=STEP_SECONDS, numSubSteps=_SUBSTEPS, restitutionVelocityThreshold=0
        )
        self._table = draw_color(_TABLES, rng)
        half = settings.side / 2 + _FENCE
        boxes = [self._add_box(at, (_BLOCK, _BLOCK), draw_color(_BLOCKS, rng)) for at in blocks]
        for sign in (1, -1):
            boxes.append(self._add_box((sign * half, 0), (_FENCE, half), 1.4 * self._table))
            boxes.append(self._add_box((0, sign * half), (half, _FENCE), 1.4 * self._table))
        self._static_meshes = [joined(boxes)]
        sphere = self._sphere
        self._ball = self._add_body(1, ball, client.GEOM_SPHERE, radius=_BALL)
        self._ball_surface = smooth(sphere.vertices, sphere.faces, draw_color(_BALLS, rng))
        self._set_ball_direction(*rng.normal(size=2))
        name, camera = next(iter(self._config.rig.cameras.items()))
        self._camera = TableCamera(name, camera, CameraConditions(self._table[None, None]))
        self._static_depth = self._camera.capture(self._static_meshes, (), 0).depth
        self._steps = 0
        self._return = 0.0
        self._distance = float(np.linalg.norm(ball - self._tip))
        return Outcome({}, self._observe(reward=0))

    def _draw_positions(self, rng: np.random.Generator) -> list[Array]:
        """Return where the tip, the ball and each block start."""
        settings = self._config.reach
        while True:
            places = rng.uniform(-1, 1, (2 + settings.distractors, 2)) * (settings.side / 2 - 0.04)
            gaps = np.linalg.norm(places[:, None] - places, axis=2) + np.eye(len(places))
            if gaps[0, 1] > _HEAD_START and gaps[1:, 1:].min() > _APART:
                return list(places)

    def _add_body(self, mass: float, at: _Point, kind: int, **size: object) -> int:
        client = self._client
        shape = client.createCollisionShape(kind, **size)
        body: int = client.createMultiBody(
            mass, shape, -1, (*at, _BALL), useMaximalCoordinates=True
        )
        client.changeDynamics(body, -1, restitution=1, lateralFriction=0, linearDamping=0)
        return body

    def _add_box(self, at: _Point, half: Sequence[float], color: Array) -> VisualMesh:
        self._add_body(0, at, self._client.GEOM_BOX, halfExtents=(*half, _BLOCK))
        vertices = self._cube.vertices * 2 * (*half, _BLOCK) + (*at, _BLOCK)
        return faceted(Part(vertices, np.array(self._cube.faces), tuple(color)))

    def execute(self, action: Action) -> Outcome:
        """Move for one step. The tip stops at the fence."""
        settings = self._config.reach
        velocity = action.parameters[ACT]
        stroke = self._config.rig.max_speed * STEP_SECONDS / max(math.hypot(*velocity), 1)
        self._tip = (self._tip + stroke * velocity).clip(-settings.side / 2, settings.side / 2)
        self._client.stepSimulation()
        self._set_ball_direction(*self._client.getBaseVelocity(self._ball)[0][:2])
        before = self._distance
        self._distance = float(np.linalg.norm(self._ball_position[:2] - self._tip))
        self._steps += 1
        reached = self._distance < settings.touch
        reward = _PROGRESS_REWARD * (before - self._distance)
        if reached:
            reward += 1
        truth = self._observe(reward)
        truncated = self._steps >= settings.max_steps and not reached
        return Outcome({}, truth, action, ACT, terminated=reached, truncated=truncated)

    def _set_ball_direction(self, x: float, y: float) -> None:
        """Keep the ball at its speed, which each bounce would lower."""
        scale = self._config.reach.ball_speed / (math.hypot(x, y) or 1)
        self._client.resetBaseVelocity(self._ball, (scale * x, scale * y, 0))

    @property
    def _ball_position(self) -> Array:
        return np.array(self._client.getBasePositionAndOrientation(self._ball)[0])

    def _observe(self, reward: float) -> dict[str, Array]:
        """Take the picture, and return the truth."""
        tool = ToolPose(np.append(self._tip, self._arm.park[2]), np.array(self._arm.tool_direction))
        place = np.eye(4)
        place[:3, 3] = self._ball_position
        ball = self._ball_surface.moved(place)
        self._return += reward
        self._frame = self._camera.capture(
            self._static_meshes, [self._poser.posed(tool, False).surface, ball], 0
        )
        self._snapshot = Snapshot({self._config.arm_name: tool}, {}, [*self._static_meshes, ball])
        if self._spectator:
            show(self._spectator, self._picture, STEP_SECONDS)
        return {
            "reward": np.array(reward, np.float32),
            "life_lost": np.array(False),
            "return": np.array(self._return),
            "reached": np.array(self._distance < self._config.reach.touch),
            "moving": self._frame.depth != self._static_depth,  # the ball and the arm
        }

    def capture(self) -> Sequence[CameraFrame]:
        """Return the first camera's picture."""
        return [self._frame]

    def snapshot(self) -> Snapshot:
        """Return the scene as geometry."""
        return self._snapshot

    def _picture(self) -> Array:
        now = self._snapshot
        return self._view.draw_things(now.tools, now.active, now.things, self._table)

    def watch(self, spectator: Spectator | None) -> None:
        """Show each step to `spectator`, or stop."""
        self._spectator = spectator

    @cached_property
    def _view(self) -> SceneView:
        return SceneView(self._config.rig, shot=_VIEWPOINT)
