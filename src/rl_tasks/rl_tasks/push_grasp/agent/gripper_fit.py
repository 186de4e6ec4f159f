"""Tells whether an object, as it comes to lie on a table, has a place for the fingers."""

import numpy as np
import trimesh

from rl_core.contracts.data import Array
from rl_core.sim.rendering.raster import draw_mesh
from rl_tasks.push_grasp.agent import finger_fit as fit
from rl_tasks.push_grasp.agent.grasps import LEVER, GraspFinder
from rl_tasks.push_grasp.assets.convex_parts import outer_corners
from rl_tasks.push_grasp.assets.mesh_files import Model
from rl_tasks.push_grasp.config import PushGraspConfig
from rl_tasks.push_grasp.scaling import full_size

_DROPS = 12  # ways of coming to rest that are tried
_FAR = 100.0  # metres; a camera from there sees heights with no perspective
_LEVER = 50  # millimetres from its middle, within which the fingers must fit around it
_WEDGE = 0.3  # between the fingers, at most, so that a large thing's corner does not count


def misfit(config: PushGraspConfig, model: Model) -> str | None:
    """Return why an object cannot be grasped in most of the poses in which it lands, if so."""
    if config.scene.keep_misfits:
        return None
    corners = outer_corners(np.vstack([solid.vertices for solid in model.solids]))
    poses, chances = trimesh.convex.convex_hull(corners).compute_stable_poses()
    drawn = np.searchsorted(np.cumsum(chances / chances.sum()), (np.arange(_DROPS) + 0.5) / _DROPS)
    large = full_size(config)
    fitting = 0
    for index, count in zip(*np.unique(drawn, return_counts=True), strict=True):
        points = model.surface.moved(poses[index]).vertices / config.scale
        measures = (
            GraspFinder(large, _planes(large, points, model.surface.triangles)).find().measures
        )
        wedged, raised, far = measures.T[[fit.WEDGE, fit.RAISED, LEVER]]
        roomy = measures[:, fit.ROOM_INSIDE] > 1
        fitting += count * (roomy & (wedged < _WEDGE) & (raised <= 0) & (far < _LEVER)).any()
        if 2 * fitting > _DROPS:
            return None
    return (
        f"measures {model.size} m, and mostly lies so that fingers which open by "
        f"{config.fingers.opening:g} m cannot grip it near its middle"
    )


def _planes(config: PushGraspConfig, points: Array, triangles: Array) -> Array:
    """Return the planes of `views` with a mesh in their middle, all in the arm's reach."""
    grid = config.perception.grid
    focal = _FAR / grid.cell
    intrinsics = np.array([[focal, 0, grid.size / 2], [0, focal, grid.size / 2], [0, 0, 1]])
    camera = np.diag([1.0, 1, -1, 1])
    camera[:3, 3] = [*-(points.min(axis=0) + points.max(axis=0))[:2] / 2, _FAR]
    depth = np.full((grid.size, grid.size), _FAR, np.float32)
    color = np.zeros((*depth.shape, 3), np.uint8)
    draw_mesh(color, depth, intrinsics, camera, points, triangles, np.zeros_like(points))
    height = np.ceil(1000 * (_FAR - depth)).clip(0, 255)
    return np.dstack([height, 0 * height, 0 * height, np.full_like(height, 255)]).astype(np.uint8)
