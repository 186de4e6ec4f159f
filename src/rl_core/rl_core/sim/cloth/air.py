"""Air on cloth: drag in still air, and a blower's jet.

The jet is a prescribed flow that the cloth does not deflect. It spreads as a turbulent jet along
a wall does, several times faster sideways than upward (Launder and Rodi, 1983), and slows so that
it keeps its momentum.
"""

from dataclasses import dataclass

import numpy as np
from numba import njit

from rl_core.contracts.data import Array

AIR_DENSITY = 1.2  # kg/m³
GRAVITY = 9.81  # m/s²
NORMAL_DRAG = 1.2  # of a flat plate
TANGENTIAL_DRAG = 0.04  # of a fluttering flag, both faces together
SIDEWAYS_SPREAD = 0.26  # growth of the half-speed width per metre
UPWARD_SPREAD = 0.06
# Per second. Stands in for friction between fibres; quadratic drag never stops slow swinging.
DAMPING = 1.0


@dataclass(frozen=True)
class Jet:
    """A round nozzle that blows roughly along the table."""

    position: Array  # (3,) metres, world frame
    direction: Array  # (3,) unit vector, not vertical
    speed: float  # m/s at the mouth
    diameter: float  # metres

    def packed(self) -> Array:
        """Return the eight numbers that `accelerate` takes."""
        return np.array([*self.position, *self.direction, self.speed, self.diameter])


NO_JET = np.zeros(8)


@njit(cache=True, fastmath=True, error_model="numpy")
def _wind(position: Array, jet: Array) -> Array:
    """Return the air's velocity, (3, N), at each particle."""
    wind = np.zeros_like(position)
    speed, mouth = jet[6], jet[7] / 2
    if speed == 0:
        return wind
    level = np.hypot(jet[3], jet[4])
    heading_x, heading_y, slope = jet[3] / level, jet[4] / level, jet[5] / level
    for i in range(position.shape[1]):
        dx, dy = position[0, i] - jet[0], position[1, i] - jet[1]
        ahead, aside = dx * heading_x + dy * heading_y, dy * heading_x - dx * heading_y
        if ahead <= 0:
            continue
        # Where the axis meets the table, the jet turns and runs along it.
        axis_height = max(jet[2] + slope * ahead, mouth)
        above = position[2, i] - axis_height
        width, height = mouth + SIDEWAYS_SPREAD * ahead, mouth + UPWARD_SPREAD * ahead
        off_axis = (aside / width) ** 2 + (above / height) ** 2
        if off_axis > 9:
            continue
        forward = speed * mouth / np.sqrt(width * height) * np.exp2(-off_axis)
        sideways = forward * SIDEWAYS_SPREAD * aside / width
        wind[0, i] = forward * heading_x - sideways * heading_y
        wind[1, i] = forward * heading_y + sideways * heading_x
        wind[2, i] = forward * (UPWARD_SPREAD * above / height + slope * (axis_height > mouth))
    return wind


@njit(cache=True, fastmath=True, error_model="numpy")
def accelerate(
    position: Array,
    velocity: Array,
    triangles: Array,
    jet: Array,
    areal_density: float,
    period: float,
    acceleration: Array,
) -> None:
    """Fill `acceleration` with gravity and the mean air drag of the next `period` seconds.

    Particle arrays are (3, N) float32. Drag is integrated implicitly, so that light cloth in fast
    air never overtakes the wind.
    """
    x, y, z = position[0], position[1], position[2]
    normal = np.zeros_like(position)
    for triangle in range(len(triangles)):
        a, b, c = triangles[triangle, 0], triangles[triangle, 1], triangles[triangle, 2]
        ux, uy, uz = x[b] - x[a], y[b] - y[a], z[b] - z[a]
        vx, vy, vz = x[c] - x[a], y[c] - y[a], z[c] - z[a]
        for corner in (a, b, c):
            normal[0, corner] += uy * vz - uz * vy
            normal[1, corner] += uz * vx - ux * vz
            normal[2, corner] += ux * vy - uy * vx
    wind = _wind(position, jet)
    pressure = AIR_DENSITY / 2 / areal_density
    for i in range(len(x)):
        nx, ny, nz = normal[0, i], normal[1, i], normal[2, i]
        scale = 1 / np.sqrt(nx * nx + ny * ny + nz * nz + 1e-24)
        nx, ny, nz = nx * scale, ny * scale, nz * scale
        vx, vy, vz = velocity[0, i], velocity[1, i], velocity[2, i]
        rx, ry, rz = wind[0, i] - vx, wind[1, i] - vy, wind[2, i] - vz
        through = rx * nx + ry * ny + rz * nz
        rate = pressure * NORMAL_DRAG * abs(through)
        push = through * rate / (1 + rate * period)
        rate = pressure * TANGENTIAL_DRAG * np.sqrt(rx * rx + ry * ry + rz * rz)
        drag = rate / (1 + rate * period)
        acceleration[0, i] = push * nx + drag * (rx - through * nx) - DAMPING * vx
        acceleration[1, i] = push * ny + drag * (ry - through * ny) - DAMPING * vy
        acceleration[2, i] = push * nz + drag * (rz - through * nz) - DAMPING * vz - GRAVITY
