"""Runs whole moves in one compiled call: Python would cost as much per step as the physics."""

import hashlib
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numba import njit

from rl_core.contracts.data import Array
from rl_core.sim.cloth import simd
from rl_core.sim.cloth.air import accelerate
from rl_core.sim.cloth.layers import Layers
from rl_core.sim.cloth.points import store_points
from rl_core.sim.cloth.simd import WIDTH, kernel
from rl_core.sim.cloth.substeps import Fabric, Particles, run_burst
from rl_core.sim.cloth.tools import ROD_RADIUS, Grips, Rods, list_near

PERIOD = 0.01  # seconds that one step lasts
CALM_SPEED = 0.03  # m/s; cloth whose fastest particle is slower counts as lying still
CALM_STEPS = 15  # after so many, it is not simulated until a tool or the air disturbs it
# Swinging cloth tugs at the grippers, so tension is the mean of a few steps.
TENSION_STEPS = 3

_PRESS_FORCE = 0.05  # N
_STILL = 1e-5  # metres that a tool moves in a step
_MAX_TOOL_SPEED = 5.0  # m/s
_MAX_DESCENT = 1.0  # m/s, of a held particle that catches up with its gripper


class SolverState(NamedTuple):
    """All that a step reads and changes."""

    particles: Particles
    fabric: Fabric
    layers: Layers
    grips: Grips
    rods: Rods
    rod_goals: Array  # (R, 3) where the rods' centres were last sent
    tangents: Array  # see `air.accelerate`
    moving: Array
    areal_density: float
    newtons_per_shift: float  # turns `grips.shifts` into a step's mean force
    tensions: Array  # (TENSION_STEPS,) newtons with which the grippers pulled against each other
    calm_steps: Array  # (1,) for how many steps the cloth has been still and left alone


@kernel
def _aim_anchors(state: SolverState, tips: Array) -> None:
    """Send held particles after the tools' `tips`, (R, 3), but not down into other cloth.

    A real pile squashes flat under the fingers. Simulated layers are hard, and would be driven
    through each other.
    """
    grips = state.grips
    for grip in range(len(grips.pinched)):
        pressing = grips.shifts[grip, 2] * state.newtons_per_shift < -_PRESS_FORCE
        for axis in range(3):
            travel = tips[grip, axis] + grips.offsets[grip, axis] - grips.anchors[grip, axis]
            if axis == 2:
                travel = max(travel, 0 if pressing else -_MAX_DESCENT * PERIOD)
            grips.strides[grip, axis] = travel * state.fabric.substep / PERIOD
            grips.shifts[grip, axis] = 0


@kernel
def _aim_rods(state: SolverState, tips: Array, directions: Array) -> bool:
    """Send the rods after tools that point along `directions`, (R, 3); return if any moves."""
    rods = state.rods
    are_moving = False
    for rod in range(len(tips)):
        travel = 0.0
        for axis in range(3):
            rods.axes[rod, axis] = -directions[rod, axis]
            centre = tips[rod, axis] - ROD_RADIUS * directions[rod, axis]
            travel += (centre - state.rod_goals[rod, axis]) ** 2
            rods.centres[rod, axis] = state.rod_goals[rod, axis]
            state.rod_goals[rod, axis] = centre
        has_jumped = travel > (_MAX_TOOL_SPEED * PERIOD) ** 2
        if has_jumped and rods.counts[rod]:  # cloth that lay on it must fall
            state.calm_steps[0] = 0
        for axis in range(3):
            if has_jumped:
                rods.centres[rod, axis] = state.rod_goals[rod, axis]
            ahead = state.rod_goals[rod, axis] - rods.centres[rod, axis]
            rods.strides[rod, axis] = ahead * state.fabric.substep / PERIOD
        are_moving |= travel > _STILL**2
    return are_moving


@kernel
def _update_tension(state: SolverState) -> None:
    """Record this step's tension, and forget the oldest."""
    grips = state.grips
    tensions = state.tensions
    pull = 0.0
    squared = 1e-18
    if grips.pinched[0] and grips.pinched[1]:
        for axis in range(3):
            apart = grips.anchors[1, axis] - grips.anchors[0, axis]
            pull += (grips.shifts[1, axis] - grips.shifts[0, axis]) * apart / 2
            squared += apart * apart
    for age in range(TENSION_STEPS - 1, 0, -1):
        tensions[age] = tensions[age - 1]
    tensions[0] = pull * state.newtons_per_shift / np.sqrt(squared)


@kernel
def _is_calm(velocity: Array) -> bool:
    fastest = simd.spread(0)
    for axis in range(3):
        for i in range(0, velocity.shape[1], WIDTH):
            fastest = simd.maximum(fastest, simd.absolute(simd.load(velocity, axis, i)))
    return bool(simd.highest(fastest) < CALM_SPEED)


@kernel
def _step(state: SolverState, tools: Array, jet: Array) -> None:
    particles, fabric, layers, grips, rods, _, tangents, moving, density = state[:9]
    position, velocity, external = particles[:3]
    substeps = round(PERIOD / fabric.substep)
    are_moving = _aim_rods(state, tools[0], tools[1])
    is_pushed = list_near(rods, position, velocity, PERIOD, substeps) and are_moving
    left_alone = not (grips.pinched[0] or grips.pinched[1] or jet[6] > 0 or is_pushed)
    if not left_alone or state.calm_steps[0] < CALM_STEPS:
        for i in range(0, position.shape[1], WIDTH):
            store_points(layers.now, i, simd.load3(position, i))
        accelerate(layers.now, velocity, tangents, moving, jet, density, PERIOD, external)
        _aim_anchors(state, tools[0])
        for _ in range(substeps // fabric.substeps):
            run_burst(particles, fabric, layers, grips, rods)
    calm = left_alone and _is_calm(velocity)
    state.calm_steps[0] = state.calm_steps[0] + 1 if calm else 0


def _run_steps(state: SolverState, tools: Array, jets: Array, until_calm: bool) -> int:
    """Step through `tools` (T, 2, R, 3) and `jets` (T, 8); return after how many it stopped."""
    for step in range(len(tools)):
        _step(state, tools[step], jets[step])
        _update_tension(state)
        if until_calm and state.calm_steps[0] >= CALM_STEPS:
            return step + 1
    return len(tools)


# Numba's cache does not watch the files of what is called, and fails on one that names a type which
# is gone. It goes by the function's name, so each version of these sources gets a name of its own.
_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
_run_steps.__qualname__ += "_" + hashlib.sha256(_SOURCES).hexdigest()[:16]
run_steps = njit(cache=True, error_model="numpy", nogil=True)(_run_steps)
