"""Air on cloth: drag in still air, and a blower's jet.

The jet is a prescribed flow that the cloth does not deflect. It spreads as a turbulent jet along
a wall does, several times faster sideways than upward (Launder and Rodi, 1983), and slows so that
it keeps its momentum.
"""

from dataclasses import dataclass

import numpy as np

from rl_core.contracts.data import Array
from rl_core.geometry.meshes import vertex_normals
from rl_core.sim.cloth import simd
from rl_core.sim.cloth.mesh import ClothMesh
from rl_core.sim.cloth.points import gather, load_points
from rl_core.sim.cloth.simd import WIDTH, Floats, Vectors, if_less, inlined, kernel, minus, plus

AIR_DENSITY = 1.2  # kg/m³
GRAVITY = 9.81  # m/s²
NORMAL_DRAG = 1.2  # of a flat plate
TANGENTIAL_DRAG = 0.04  # of a fluttering flag, both faces together
SIDEWAYS_SPREAD = 0.26  # growth of the half-speed width per metre
UPWARD_SPREAD = 0.06
# Per second. Models friction between fibres, since quadratic drag never stops slow swinging.
DAMPING = 1.0


@dataclass(frozen=True)
class Jet:
    """A round nozzle that blows roughly along the table."""

    position: Array  # (3,), or (T, 3) while it moves; metres, world frame
    direction: Array  # of the same shape; unit vectors, not vertical
    speed: float  # m/s at the mouth
    diameter: float  # metres

    def packed(self) -> Array:
        """Return the eight numbers that `accelerate` takes, (8,) or (T, 8)."""
        nozzle = np.broadcast_to((self.speed, self.diameter), (*self.position.shape[:-1], 2))
        return np.concatenate([self.position, self.direction, nozzle], axis=-1)


NO_JET = np.zeros(8)


def tangent_ends(mesh: ClothMesh, edges: Array) -> Array:
    """Return vertices (4, N) behind, ahead, right and left of each: they span its tangent plane.

    `edges` is (E, 2). At a hem, the vertex itself replaces the one that is missing.
    """
    count = len(mesh.rest)
    itself = np.arange(count).repeat(2).reshape(-1, 2)
    vertex, neighbour = np.concatenate([itself, edges, edges[:, ::-1]]).T
    spans = mesh.rest[neighbour] - mesh.rest[vertex]
    _, from_end = np.unique(vertex[::-1], return_index=True)
    ahead = spans[len(vertex) - 1 - from_end]  # each vertex's last edge
    left = np.cross(vertex_normals(mesh.rest, mesh.triangles), ahead)
    firsts = np.searchsorted(np.sort(vertex), np.arange(count))
    ends = []
    for direction in (ahead, left):
        along = (spans * direction[vertex]).sum(axis=1)
        in_order = neighbour[np.lexsort([along, vertex])]
        ends += [in_order[firsts], in_order[np.append(firsts[1:], 0) - 1]]
    return np.array(ends)


@inlined
def _exp2_negative(times: Floats) -> Floats:
    """Return 2 ** -times, to 0.1% of its greatest value."""
    x = times * (np.log(2) / 8)
    root = 1 / (1 + x * (1 + x * (0.5 + x * (1 / 6))))
    for _ in range(3):
        root = root * root
    return root


@inlined
def _wind(points: Vectors, jet: Array) -> Vectors:
    """Return the air's velocity at `WIDTH` points."""
    speed = jet[6]
    mouth = jet[7] / 2
    level = np.sqrt(jet[3] ** 2 + jet[4] ** 2)
    heading_x = jet[3] / level
    heading_y = jet[4] / level
    slope = jet[5] / level
    dx, dy = points[0] - jet[0], points[1] - jet[1]
    ahead = simd.maximum(dx * heading_x + dy * heading_y, 0)
    aside = dy * heading_x - dx * heading_y
    # Where the axis meets the table, the jet turns and runs along it.
    axis_height = simd.maximum(jet[2] + slope * ahead, mouth)
    width = mouth + SIDEWAYS_SPREAD * ahead
    height = mouth + UPWARD_SPREAD * ahead
    aside = aside / width
    above = (points[2] - axis_height) / height
    off_axis = simd.minimum(aside * aside + above * above, 9)
    forward = speed * mouth / simd.sqrt(width * height) * _exp2_negative(off_axis)
    forward = if_less(0, ahead, if_less(off_axis, 9, forward, 0), 0)
    sideways = forward * SIDEWAYS_SPREAD * aside
    return (
        forward * heading_x - sideways * heading_y,
        forward * heading_y + sideways * heading_x,
        forward * (UPWARD_SPREAD * above + if_less(mouth, axis_height, slope, 0)),
    )


@kernel
def accelerate(
    points: Array,
    velocity: Array,
    tangents: Array,
    moving: Array,
    jet: Array,
    areal_density: float,
    period: float,
    acceleration: Array,
) -> None:
    """Fill `acceleration` with gravity and the mean air drag of the next `period` seconds.

    `points` is (P, 4), and other particle arrays are (3, P). `tangents` (4, P) is `tangent_ends`
    in particles, and `moving` (1, P) is 0 for padding. Drag is integrated implicitly, so that light
    cloth in fast air never overtakes the wind.
    """
    pressure = AIR_DENSITY / 2 / areal_density
    for i in range(0, len(points), WIDTH):
        ahead = minus(gather(points, tangents, 1, i), gather(points, tangents, 0, i))
        left = minus(gather(points, tangents, 3, i), gather(points, tangents, 2, i))
        normal = simd.cross(ahead, left)
        normal = simd.times(1 / simd.length(normal), normal)
        own = simd.load3(velocity, i)
        flow = simd.times(-1, own)
        if jet[6] > 0:
            flow = minus(_wind(load_points(points, i), jet), own)
        through = simd.dot(flow, normal)
        rate = pressure * NORMAL_DRAG * simd.absolute(through)
        push = rate / (1 + rate * period)
        rate = pressure * TANGENTIAL_DRAG * simd.length(flow)
        drag = rate / (1 + rate * period)
        x, y, z = plus(plus(simd.times(-DAMPING, own), drag, flow), (push - drag) * through, normal)
        simd.store3(acceleration, i, simd.times(simd.load(moving, 0, i), (x, y, z - GRAVITY)))
