"""Runs whole moves in one compiled call: Python would cost as much per step as the physics."""

import hashlib
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numba import njit

from rl_core.contracts.data import Array
from rl_core.sim.cloth import simd
from rl_core.sim.cloth.air import accelerate
from rl_core.sim.cloth.contacts import Contacts
from rl_core.sim.cloth.simd import WIDTH, kernel
from rl_core.sim.cloth.substeps import BURST, SUBSTEP, Fabric, Grips, Particles, run_burst

PERIOD = 0.01  # seconds that one step lasts
CALM_SPEED = 0.03  # m/s; cloth whose fastest particle is slower counts as lying still
# Swinging cloth tugs at the grippers, so tension is the mean of a few steps.
TENSION_STEPS = 3

_BURSTS = round(PERIOD / BURST)
_PRESS_FORCE = 0.05  # N
_MAX_DESCENT = 1.0  # m/s, of a held particle that catches up with its gripper


class SolverState(NamedTuple):
    """All that a step reads and changes."""

    particles: Particles
    fabric: Fabric
    contacts: Contacts
    grips: Grips
    tangents: Array  # see `air.accelerate`
    moving: Array
    areal_density: float
    newtons_per_shift: float  # turns `grips.shifts` into a step's mean force
    tensions: Array  # (TENSION_STEPS,) newtons with which the grippers pulled against each other
    calm_steps: Array  # (1,) for how many steps the cloth has been still and left alone


@kernel
def _aim_anchors(state: SolverState, grippers: Array) -> None:
    """Send held particles after their grippers, (G, 3), but not down into other cloth.

    A real pile squashes flat under the fingers. Simulated layers are thick and hard, and would be
    driven through each other.
    """
    grips = state.grips
    for grip in range(len(grippers)):
        pressing = grips.shifts[grip, 2] * state.newtons_per_shift < -_PRESS_FORCE
        for axis in range(3):
            travel = grippers[grip, axis] + grips.offsets[grip, axis] - grips.anchors[grip, axis]
            if axis == 2:
                travel = max(travel, 0 if pressing else -_MAX_DESCENT * PERIOD)
            grips.strides[grip, axis] = travel * SUBSTEP / PERIOD
            grips.shifts[grip, axis] = 0


@kernel
def _update_tension(state: SolverState) -> None:
    """Record this step's tension, and forget the oldest."""
    grips = state.grips
    tensions = state.tensions
    pull = 0.0
    squared = 1e-18
    if grips.holding[0] and grips.holding[1]:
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
def _step(state: SolverState, grippers: Array, jet: Array) -> None:
    particles, fabric, contacts, grips, tangents, moving, density = state[:7]
    position, velocity, external = particles[:3]
    accelerate(position, velocity, tangents, moving, jet, density, PERIOD, external)
    _aim_anchors(state, grippers)
    for _ in range(_BURSTS):
        run_burst(particles, fabric, contacts, grips)
    left_alone = not (grips.holding[0] or grips.holding[1] or jet[6] > 0)
    calm = left_alone and _is_calm(velocity)
    state.calm_steps[0] = state.calm_steps[0] + 1 if calm else 0


def _compile_run_steps(sources: str) -> Any:
    """Tie Numba's cache to a hash of `sources`: it watches a closure, but not what is called."""

    def run_steps(state: SolverState, grippers: Array, jets: Array, calm_steps: int) -> int:
        """Step through `grippers` (T, G, 3) and `jets` (T, 8); return after how many it stopped.

        It stops early once the cloth has been calm for `calm_steps`.
        """
        assert len(sources)
        for step in range(len(grippers)):
            _step(state, grippers[step], jets[step])
            _update_tension(state)
            if state.calm_steps[0] >= calm_steps:
                return step + 1
        return len(grippers)

    return njit(cache=True, error_model="numpy")(run_steps)


_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
run_steps = _compile_run_steps(hashlib.sha256(_SOURCES).hexdigest())
