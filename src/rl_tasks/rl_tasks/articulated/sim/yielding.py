"""How joints give way to a spring. Drags are slow, so friction decides, and nothing has mass."""

import numpy as np
from numba import njit

from rl_core.contracts.data import Array

# A chain has a row for each joint from a part down to the body, with all joints at zero. After
# the pivot and the axis come these columns. The resistance is in newtons or newton metres.
SLIDES, RESISTANCE, LOWER, UPPER = range(6, 10)
_SWEEPS = 3  # over the joints of a chain, each of which yields while the others stand


@njit(cache=True)
def carried(chain: Array, values: Array, point: Array) -> Array:
    """Return where a point (3,) is taken by joints (K, 10) at values (K,), the first one first."""
    for k in range(len(chain)):
        axis = chain[k, 3:6]
        if chain[k, SLIDES]:
            point = point + values[k] * axis
        else:
            swing = np.cross(axis, point - chain[k, :3])
            inward = np.cross(axis, swing)
            point = point + np.sin(values[k]) * swing + (1 - np.cos(values[k])) * inward
    return point


@njit(cache=True)
def yielded(chain: Array, values: Array, anchor: Array, tip: Array, stiffness: float) -> Array:
    """Return the values (K,) at which friction holds a spring from an `anchor` to a tip, (3,)."""
    values = values.copy()
    for _ in range(_SWEEPS if len(chain) > 1 else 1):
        for k in range(len(chain)):
            held = carried(chain[: k + 1], values[: k + 1], anchor)
            wanted = carried(chain[k + 1 :][::-1].copy(), -values[k + 1 :][::-1], tip)
            axis = chain[k, 3:6]
            give = chain[k, RESISTANCE] / stiffness
            if chain[k, SLIDES]:
                way = ((wanted - held) * axis).sum()
            else:
                one = np.cross(axis, held - chain[k, :3])
                other = np.cross(axis, wanted - chain[k, :3])
                sine = (np.cross(one, other) * axis).sum()
                cosine = (one * other).sum()
                way = np.arctan2(sine, cosine)
                give = np.arcsin(give / np.hypot(sine, cosine)) if abs(sine) > give else np.pi
            value = values[k] + np.sign(way) * max(abs(way) - give, 0.0)
            values[k] = min(max(value, chain[k, LOWER]), chain[k, UPPER])
    return values
