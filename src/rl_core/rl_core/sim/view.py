"""Draws a rig and what lies on its table for people to watch. Perception never sees this."""

from collections.abc import Mapping, Sequence
from functools import cache

import cv2
import numpy as np

from rl_core.config.rig import Rig
from rl_core.contracts.data import Array
from rl_core.control.moves import ToolPose
from rl_core.geometry.kinematics import UP, Kinematics
from rl_core.geometry.meshes import VisualMesh, arm_pieces, joined, obstacle_surface
from rl_core.sim.rendering.backdrop import LIGHT, WHOLE_WORKCELL, Backdrop, Shot
from rl_core.sim.rendering.raster import draw_mesh

SIZE = (480, 320)  # width and height, in pixels
OVERSAMPLING = 2
AIR_COLOR = (205, 238, 255)
AIR_OPACITY = 0.5
AIR_SPREAD = 0.22  # radians
AIR_STREAKS = 22
AIR_RANGE = 0.55  # metres
_MOST_COVERED = 0.12  # of the picture, by an obstacle in front of the scene


class SceneView:
    """Draws a three-quarter view of the table, the arms, the cloth and the air jet."""

    def __init__(self, rig: Rig, shot: Shot = WHOLE_WORKCELL) -> None:
        self._rig = rig
        self._backdrop = Backdrop(rig, *SIZE, shot)
        self._kinematics = {name: Kinematics(arm) for name, arm in rig.arms.items()}
        self._pieces = cache(lambda name, closed: arm_pieces(rig.arms[name], closed))
        self._last_posed: dict[str, tuple[object, VisualMesh]] = {}
        self._frames_drawn = 0
        obstacles = {name: obstacle_surface(each) for name, each in rig.obstacles.items()}
        distance = float(np.linalg.norm(shot[0] - shot[1]))
        # The names of the obstacles that are not drawn, such as a wall on the viewer's side.
        self.in_the_way = [k for k, mesh in obstacles.items() if self._covers(mesh, distance)]
        self._obstacles = [mesh for k, mesh in obstacles.items() if k not in self.in_the_way]

    def _covers(self, mesh: VisualMesh, distance: float) -> bool:
        """Return whether a mesh hides much of what is `distance` metres away."""
        depth = np.full(SIZE[::-1], np.inf, np.float32)
        color = np.zeros((*depth.shape, 3), np.uint8)
        camera = self._backdrop.intrinsics(1), self._backdrop.camera_from_world
        draw_mesh(color, depth, *camera, mesh.vertices, mesh.triangles, mesh.colors)
        return bool(np.mean(depth < distance) > _MOST_COVERED)

    def draw_things(
        self,
        tools: Mapping[str, ToolPose],
        active: Mapping[str, float],
        things: Sequence[VisualMesh],
        table_color: Array,
    ) -> Array:
        """Return a picture, (H, W, 3) uint8 RGB.

        Args:
            tools: Poses by arm. An arm left out is parked; one out of reach stretches toward it.
            active: How far each gripper is closed, and which blowers are on; 0 to 1.
            things: What lies on the table, in the world frame.
            table_color: (3,) RGB, 0 to 255.
        """
        backdrop = self._backdrop
        arms = [self._arm(k, tools.get(k), round(active.get(k, 0), 1)) for k in self._rig.arms]
        lit = [self._lit(thing, gloss=0.0) for thing in (*things, *self._obstacles)]
        color = cv2.resize(
            backdrop.background(table_color, [*arms, *lit]),
            None,
            fx=OVERSAMPLING,
            fy=OVERSAMPLING,
            interpolation=cv2.INTER_NEAREST,
        )
        depth = np.full(color.shape[:2], np.inf, np.float32)
        camera = backdrop.intrinsics(OVERSAMPLING), backdrop.camera_from_world
        for mesh in (*lit, *arms):
            draw_mesh(color, depth, *camera, mesh.vertices, mesh.triangles, mesh.colors)
        picture = cv2.resize(color, backdrop.size, interpolation=cv2.INTER_AREA)
        for name, pose in tools.items():
            if active.get(name) and self._rig.arms[name].tool == "blower":
                self._draw_air(picture, pose)
        self._frames_drawn += 1
        return picture

    def _arm(self, name: str, pose: ToolPose | None, closed: float) -> VisualMesh:
        """Return a lit arm, which is reused for as long as it keeps still."""
        arm = self._rig.arms[name]
        kinematics = self._kinematics[name]
        pose = pose or ToolPose(np.array(arm.park), np.array(arm.tool_direction))
        state = (*pose.position, *pose.direction, pose.roll, closed)
        if name not in self._last_posed or self._last_posed[name][0] != state:
            (joints,) = kinematics.solve(pose.position[None], pose.direction[None], rolls=pose.roll)
            frames = kinematics.frames(joints)
            whole = joined([piece.moved(frames[k]) for k, piece in self._pieces(name, closed)])
            self._last_posed[name] = state, self._lit(whole, gloss=45.0)
        return self._last_posed[name][1]

    def _lit(self, surface: VisualMesh, gloss: float) -> VisualMesh:
        """Light whichever side faces the viewer, with a lamp, the sky and a headlight."""
        toward_eye = self._backdrop.toward_eye
        halfway = (LIGHT + toward_eye) / np.linalg.norm(LIGHT + toward_eye)
        sources = np.array([toward_eye, LIGHT, UP, halfway], np.float32)
        cosines = sources @ surface.normals.T
        eye, lamp, sky, mirror = cosines * np.where(cosines[0] < 0, np.float32(-1), np.float32(1))
        brightness = 0.33 + 0.2 * eye + 0.58 * np.maximum(lamp, 0) + 0.06 * sky
        highlight = gloss * np.clip(8 * mirror - 7, 0, 1) ** 2
        colors = surface.colors * brightness[:, None] + highlight[:, None]
        return VisualMesh(surface.vertices, surface.normals, colors, surface.triangles)

    def _draw_air(self, picture: Array, nozzle: ToolPose) -> None:
        """Add streaks that advance with each frame. They show through the cloth that they lift."""
        streaks = np.arange(AIR_STREAKS)[:, None]
        angle = 2.4 * streaks  # the golden angle spreads them evenly
        side = np.cross(nozzle.direction, UP)
        spread = np.sqrt(streaks / AIR_STREAKS) * (
            np.cos(angle) * side + np.sin(angle) * np.cross(nozzle.direction, side)
        )
        rays = nozzle.direction + AIR_SPREAD * spread
        travelled = AIR_RANGE * ((0.755 * streaks + 0.13 * self._frames_drawn) % 1)
        ends = nozzle.position + np.stack([travelled * rays, (travelled + 0.1) * rays], axis=1)
        ends[..., 2] = np.abs(ends[..., 2])  # the table turns the air back up
        overlay = picture.copy()
        sixteenths = (16 * self._backdrop.project(ends)).astype(np.int32)
        cv2.polylines(overlay, list(sixteenths), False, AIR_COLOR, 1, cv2.LINE_AA, shift=4)
        cv2.addWeighted(overlay, AIR_OPACITY, picture, 1 - AIR_OPACITY, 0, dst=picture)
