"""An arm in the 3D view, solid or as a ghost."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np
import viser
from transforms3d.quaternions import mat2quat

from rl_core.config.rig import Arm
from rl_core.contracts.data import Array
from rl_core.contracts.errors import InputError
from rl_core.geometry.descriptions import UR_MODELS
from rl_core.geometry.hulls import shapes
from rl_core.geometry.kinematics import Kinematics
from rl_core.geometry.mesh_files import read_pieces
from rl_core.geometry.meshes import VisualMesh, arm_pieces, faceted, joined, smooth
from rl_core.geometry.tools import WHITE, pedestal_parts, tool_parts
from rl_core.geometry.urdf import collision_mesh, mesh_path, numbers
from rl_nodes.web.colored_mesh import NO_SHADOWS, ColoredMesh

_GRAIN = 0.004  # metres; a description's vertices merge on a grid this fine
_GHOSTLY = {"color": (70, 190, 255), "opacity": 0.6, **NO_SHADOWS}
_STILL = 1e-3  # radians


def _welded(triangles: Array, colors: Array | Sequence[float]) -> VisualMesh:
    """Return triangles (T, 3, 3) with their colours (T, 3) or (3,), as a light and smooth mesh."""
    corners = triangles.reshape(-1, 3)
    keys = np.round(corners / _GRAIN) @ [1, 1e4, 1e8]
    _, first, cells = np.unique(keys, return_index=True, return_inverse=True)
    faces = cells.reshape(-1, 3)
    faces = faces[(faces != np.roll(faces, 1, axis=1)).all(axis=1)]
    return smooth(corners[first], faces, np.broadcast_to(colors, (len(triangles), 3))[first // 3])


def _described_pieces(arm: Arm, closed: bool) -> list[tuple[int, VisualMesh]]:
    """Return the visual shapes of an arm's description, each with its index in its frames."""
    chain = Kinematics(arm).chain
    packages = chain.description.packages
    pieces = []
    for name, (carrier, link_pose) in chain.posed(
        arm.hand.positions(closed) if arm.hand else {}
    ).items():
        link = chain.description.links[name]
        file = Path(link.attrib["file"])
        for pose, geometry in shapes(link, "visual"):
            if geometry.tag == "mesh":
                scale = numbers(geometry, "scale", "1", 3, 1)
                meshes = [
                    _welded(
                        piece.triangles * scale, WHITE if piece.colors is None else piece.colors
                    )
                    for piece in read_pieces(mesh_path(file, geometry, packages))
                ]
            else:
                meshes = [_welded(collision_mesh(file, geometry, hull=False).triangles, WHITE)]
            pieces += [(carrier, mesh.moved(link_pose @ pose)) for mesh in meshes]
    return pieces


@cache
def link_meshes(arm: Arm, closed: bool) -> dict[int, VisualMesh]:
    """Return an arm's surface by index in `Kinematics.frames`, with its tool and its pedestal."""
    pieces = arm_pieces(arm, closed)
    if arm.model not in UR_MODELS:  # the simulator draws these by their hulls
        with suppress(InputError):  # as we do, where their visual meshes are not installed
            if described := _described_pieces(arm, closed):
                kinematics = Kinematics(arm)
                base_from_world = np.linalg.inv(kinematics.frames(kinematics.home)[0])
                pieces = [
                    *described,
                    *((len(kinematics.home), faceted(part)) for part in tool_parts(arm, closed)),
                    *((0, faceted(part).moved(base_from_world)) for part in pedestal_parts(arm)),
                ]
    carriers = sorted({carrier for carrier, _ in pieces})
    return {k: joined([mesh for carrier, mesh in pieces if carrier == k]) for k in carriers}


def _solid(scene: viser.SceneApi, name: str, mesh: VisualMesh) -> viser.SceneNodeHandle:
    shown = ColoredMesh(scene, name)
    shown.show(mesh)
    return shown.frame


class ArmFigure:
    """One arm's links below a node of the scene. It is hidden until it is posed."""

    def __init__(self, scene: viser.SceneApi, name: str, arm: Arm, *, ghost: bool = False) -> None:
        self.kinematics = Kinematics(arm)
        self._root = scene.add_frame(name, show_axes=False, visible=False)
        self._joints: Array | None = None
        self._links: dict[int, viser.SceneNodeHandle] = {}
        self._hands: list[viser.SceneNodeHandle] = []  # open and closed
        for index, mesh in link_meshes(arm, False).items():
            link = f"{name}/{index}"
            if ghost:
                if index:  # a base never moves
                    shape = mesh.vertices, mesh.triangles
                    self._links[index] = scene.add_mesh_simple(link, *shape, **_GHOSTLY)
            elif index == len(self.kinematics.home):
                self._links[index] = scene.add_frame(link, show_axes=False)
                self._hands = [
                    _solid(scene, f"{link}/{closed}", link_meshes(arm, closed)[index])
                    for closed in (False, True)
                ]
            else:
                self._links[index] = _solid(scene, link, mesh)

    def hide(self) -> None:
        """Show nothing until the next `pose`."""
        self._root.visible = False

    def pose(self, joints: Array, *, closed: bool = False) -> None:
        """Show the arm with these joints (J,). Only what has changed is sent."""
        if self._joints is None or np.abs(joints - self._joints).max() > _STILL:
            self._joints = joints
            frames = self.kinematics.frames(joints.astype(float))
            for index, link in self._links.items():
                link.position = frames[index, :3, 3]
                link.wxyz = mat2quat(frames[index, :3, :3])
        for is_closed, hand in enumerate(self._hands):
            hand.visible = is_closed == closed
        self._root.visible = True
