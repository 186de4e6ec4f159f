"""The 3D view: the cell or the base, what lies in it, what the cameras see, and what is planned."""

import time
from typing import Any

import numpy as np
import viser
from visualization_msgs.msg import Marker

from rl_core.config.rig import Rig
from rl_core.contracts.data import Array
from rl_core.geometry.meshes import obstacle_surface
from rl_core.perception.cloud import PointCloud
from rl_core.sim.snapshot import Snapshot
from rl_core.storage.messages.sensors import read_time
from rl_nodes.web.arm_figure import ArmFigure
from rl_nodes.web.colored_mesh import NO_SHADOWS, ColoredMesh

_ROOT = "/run"
_BACKGROUND = ((30, 36, 47), (14, 17, 23))  # at the top and at the bottom
_TABLE = (52, 59, 72)
_TABLE_MARGIN = 0.25  # metres
_TABLE_THICKNESS = 0.04
_TABLE_SINKING = 0.004  # so that it hides none of its own noisy points
_OBSTACLE = (150, 160, 178)
_BASE = (76, 160, 255)
_BASE_HEIGHT = 0.25  # metres
_GOAL = (62, 207, 142)
_FIELD_OF_VIEW = 0.75  # radians, from top to bottom
_GHOST_PAUSE = 0.8  # seconds at the end of its path


def _clear_heading(bases: Array) -> float:
    """Return from where, in radians, arms at (K, 2) hide least. From there +y still leads away."""
    headings = np.radians([-95, -60, -130, -30, -150])
    gaps = np.angle(np.exp(1j * (headings[:, None] - np.arctan2(bases[:, 1], bases[:, 0]))))
    return float(headings[np.abs(gaps).min(axis=1).clip(max=0.5).argmax()])


def furnish(server: viser.ViserServer) -> None:
    """Set up what all runs share. Shadows and reflections would slow a browser without a GPU."""
    server.gui.configure_theme(dark_mode=True, show_logo=False, show_share_button=False)
    server.initial_camera.fov = _FIELD_OF_VIEW
    scene = server.scene
    scene.configure_environment_map(None)
    scene.configure_default_lights(enabled=False)
    scene.add_light_ambient("/ambient", intensity=1.1)
    scene.add_light_directional("/lamp", intensity=2.0, position=(1.0, 2.0, 3.0))
    scene.add_light_directional("/fill", intensity=0.7, position=(-2.0, -1.5, 1.0))
    scene.set_background_image(np.linspace(*_BACKGROUND, 64).astype(np.uint8)[:, None], "png")
    # viser makes a cloud's material anew with its colours. Unless another cloud keeps the shader,
    # a browser compiles that again for each frame of the camera, and grows with every time.
    unseen = np.full((2, 3), -1e4)
    scene.add_point_cloud("/shader", unseen, np.zeros((2, 3), np.uint8), point_size=0.0)


class Stage:
    """One run's scene. Its nodes keep their names, so viser keeps only the newest of each."""

    def __init__(self, server: viser.ViserServer) -> None:
        self._server = server
        self._scene = server.scene
        self._root = self._scene.add_frame(_ROOT, show_axes=False)
        self._arms: dict[str, ArmFigure] = {}
        self._ghosts: dict[str, ArmFigure] = {}
        self._active: dict[str, float] = {}
        self._things = ColoredMesh(self._scene, f"{_ROOT}/things")
        self._paths: list[viser.LineSegmentsHandle] = []
        self._preview: tuple[Array, Array] | None = None  # seconds (T,), joints (T, arms, J)
        self._preview_began = 0.0
        self._goal: viser.SceneNodeHandle | None = None
        self._point_size = 0.012
        self._cloud: viser.PointCloudHandle | None = None

    def remove(self) -> None:
        """Clear the scene for another run."""
        self._root.remove()

    def _look(self, at: Array, away: Array) -> None:
        self._server.initial_camera.look_at = at
        self._server.initial_camera.position = at + away

    def add_cell(self, rig: Rig, *, on_drivers: bool) -> None:
        """Add a table that carries a rig's arms, and its obstacles. Drivers get ghosts too."""
        places = np.array([at[:2] for arm in rig.arms.values() for at in (arm.base, arm.park)])
        reach = min(arm.reach[1] for arm in rig.arms.values())
        places = np.vstack([places, np.outer([-1, 1], [reach, reach]) / 2])
        low, high = places.min(axis=0) - _TABLE_MARGIN, places.max(axis=0) + _TABLE_MARGIN
        middle = (low + high) / 2
        self._scene.add_box(
            f"{_ROOT}/table",
            _TABLE,
            np.append(high - low, _TABLE_THICKNESS),
            position=np.append(middle, -_TABLE_THICKNESS / 2 - _TABLE_SINKING),
            **NO_SHADOWS,
        )
        bases = np.array([arm.base for arm in rig.arms.values()])
        heading = _clear_heading(bases[:, :2] - middle)
        away = np.array([np.cos(heading), np.sin(heading), 0.8])
        self._look(np.append(middle / 2, 0.2 * reach), 0.95 * max(high - low) * away)
        # A simulator's cloud is of the last rest, and must not pass for what has moved since.
        self._point_size = reach * (0.011 if on_drivers else 0.005)
        for number, obstacle in enumerate(rig.obstacles.values()):
            mesh = obstacle_surface(obstacle)
            self._scene.add_mesh_simple(
                f"{_ROOT}/obstacle{number}",
                mesh.vertices,
                mesh.triangles,
                color=_OBSTACLE,
                opacity=0.45,  # a wall must not hide the cell
                **NO_SHADOWS,
            )
        for number, (name, arm) in enumerate(sorted(rig.arms.items())):
            self._arms[name] = ArmFigure(self._scene, f"{_ROOT}/arm{number}", arm)
            if on_drivers:
                self._ghosts[name] = ArmFigure(
                    self._scene, f"{_ROOT}/ghost{number}", arm, ghost=True
                )

    def add_base(self, radius: float) -> None:
        """Add a base at the origin, facing x, on a floor."""
        scene = self._scene
        grey: dict[str, Any] = {"cell_color": (50, 58, 72), "section_color": (70, 80, 98)}
        scene.add_grid(f"{_ROOT}/floor", 12, 12, position=(0, 0, -0.02), shadow_opacity=0, **grey)
        middle = (0.0, 0.0, _BASE_HEIGHT / 2)
        scene.add_cylinder(
            f"{_ROOT}/base", radius, _BASE_HEIGHT, _BASE, position=middle, **NO_SHADOWS
        )
        nose = (radius / 2, 0.0, _BASE_HEIGHT)
        scene.add_box(
            f"{_ROOT}/nose", (255, 255, 255), (radius, 0.04, 0.02), position=nose, **NO_SHADOWS
        )
        self._goal = scene.add_cylinder(
            f"{_ROOT}/goal", 0.06, 1.2, _GOAL, visible=False, **NO_SHADOWS
        )
        self._look(np.array([1.2, 0, 0.3]), np.array([-4.2, -1.0, 2.6]))
        self._point_size = 0.035

    def show_goal(self, point: Array | None) -> None:
        """Mark a point (2,) of the base's frame."""
        if self._goal:
            self._goal.visible = point is not None
            if point is not None:
                self._goal.position = np.append(point.round(2), 0.6)

    def show_joints(self, joints: Array) -> None:
        """Pose the arms, in the order of their names, by joints (arms, J)."""
        for (name, figure), angles in zip(self._arms.items(), joints, strict=False):
            figure.pose(angles, closed=self._active.get(name, 0) > 0.5)

    def show_snapshot(self, snapshot: Snapshot) -> None:
        """Show a simulator's things, and the arms whose tools it places."""
        self._active = dict(snapshot.active)
        for name, tool in snapshot.tools.items():
            if figure := self._arms.get(name):
                solve = figure.kinematics.solve
                (joints,) = solve(tool.position[None], tool.direction[None], rolls=tool.roll)
                figure.pose(joints, closed=self._active[name] > 0.5)
        self._things.show(snapshot.things[0] if snapshot.things else None)

    def show_cloud(self, cloud: PointCloud) -> None:
        """Show what the cameras measure."""
        if self._cloud is None:
            self._cloud = self._scene.add_point_cloud(
                f"{_ROOT}/cloud",
                cloud.points,
                cloud.colors,
                point_size=self._point_size,
                point_shading="flat",
            )
        else:
            self._cloud.points = cloud.points
            self._cloud.colors = cloud.colors

    def show_plan(self, plan: Any) -> None:
        """Show the tools' paths of a MarkerArray."""
        lines = [marker for marker in plan.markers if marker.type == Marker.LINE_STRIP]
        for handle in self._paths[len(lines) :]:
            handle.remove()
        self._paths = []
        for number, line in enumerate(lines):
            points = np.array([(point.x, point.y, point.z) for point in line.points])
            color = (255 * np.array([line.color.r, line.color.g, line.color.b])).astype(np.uint8)
            segments = np.stack([points[:-1], points[1:]], axis=1)
            name = f"{_ROOT}/path{number}"
            self._paths.append(
                self._scene.add_line_segments(name, segments, color, thickness=0.006)
            )

    def set_preview(self, trajectory: Any) -> None:
        """Take the JointTrajectory that the ghost plays."""
        points = trajectory.points
        seconds = np.array([read_time(point.time_from_start) / 1e9 for point in points])
        joints = np.array([point.positions for point in points])
        self._preview = seconds, joints.reshape(len(points), len(self._arms), -1)
        self._preview_began = time.monotonic()

    @property
    def stands_still(self) -> bool:
        """Whether there is a preview in which no arm moves, so that no ghost is seen."""
        return bool(self._preview and not np.ptp(self._preview[1], axis=0).any())

    def play_preview(self, playing: bool) -> None:
        """Advance the ghost, which repeats its path; or hide it."""
        if not (playing and self._preview):
            self._preview_began = time.monotonic()
            for ghost in self._ghosts.values():
                ghost.hide()
            return
        seconds, joints = self._preview
        now = (time.monotonic() - self._preview_began) % (seconds[-1] + _GHOST_PAUSE)
        for ghost, path in zip(self._ghosts.values(), joints.swapaxes(0, 1), strict=True):
            if np.ptp(path, axis=0).any():
                ghost.pose(np.array([np.interp(now, seconds, angles) for angles in path.T]))
            else:
                ghost.hide()
