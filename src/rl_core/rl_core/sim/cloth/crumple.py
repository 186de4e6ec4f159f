"""Makes a crumpled heap the way a person does: pick the cloth up anywhere, and drop it."""

import numpy as np
from transforms3d.axangles import axangle2mat

from rl_core.sim.cloth.solver import PERIOD, Cloth

_LIFT_SPEED = 1.0  # m/s
_HANG_SECONDS = 0.4
_SETTLE_SECONDS = 3.0  # at most


def crumple(cloth: Cloth, rng: np.random.Generator, centre: tuple[float, float]) -> None:
    """Leave the cloth as a heap at rest, whose middle is at `centre`, (x, y) metres."""
    turn = axangle2mat((0, 0, 1), rng.uniform(0, 2 * np.pi))
    # A perfectly flat sheet would hang in unnaturally symmetric folds.
    vertices = cloth.vertices @ turn.T + rng.uniform(0, 0.001, cloth.mesh.rest.shape)
    cloth.put(vertices)
    start = vertices[rng.integers(len(vertices))]
    cloth.grip(0, start, cloth.spacing)
    # High enough that all of the cloth leaves the table.
    height = np.linalg.norm(vertices - start, axis=1).max() + rng.uniform(0.05, 0.3)
    top = np.array([*rng.uniform(-0.1, 0.1, 2), height])
    lifting = np.linspace(0, np.pi, round(height / _LIFT_SPEED / PERIOD * np.pi / 2))
    done = np.append((1 - np.cos(lifting)) / 2, np.ones(round(_HANG_SECONDS / PERIOD)))
    cloth.follow(start + done[:, None, None] * (top - start))
    cloth.release(0)
    cloth.settle(_SETTLE_SECONDS)
    vertices = cloth.vertices
    middle = (vertices[:, :2].min(axis=0) + vertices[:, :2].max(axis=0)) / 2
    vertices[:, :2] += centre - middle
    cloth.put(vertices)
