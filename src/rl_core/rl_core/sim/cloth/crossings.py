"""Measures whether a cloth passes through itself, by geometry that the solver does not use."""

import numpy as np
from scipy.spatial import KDTree

from rl_core.contracts.data import Array
from rl_core.sim.cloth.mesh import edges_of


def count_crossings(vertices: Array, triangles: Array) -> int:
    """Return how many times an edge pierces a triangle that it shares no vertex with."""
    edges = edges_of(triangles)
    ends = vertices[edges].astype(np.float64)
    corners = vertices[triangles].astype(np.float64)
    reach = 1.2 * np.linalg.norm(ends[:, 1] - ends[:, 0], axis=1).max()
    near = KDTree(ends.mean(axis=1)).sparse_distance_matrix(
        KDTree(corners.mean(axis=1)), reach, output_type="ndarray"
    )
    apart = (edges[near["i"], :, None] != triangles[near["j"], None, :]).all(axis=(1, 2))
    start, end = ends[near["i"][apart]].swapaxes(0, 1)
    a, b, c = corners[near["j"][apart]].swapaxes(0, 1)
    straddles = _volume(a, b, c, start) * _volume(a, b, c, end) < 0
    turns = np.sign([_volume(start, end, p, q) for p, q in ((a, b), (b, c), (c, a))])
    return int((straddles & (np.abs(turns.sum(axis=0)) == 3)).sum())


def _volume(a: Array, b: Array, c: Array, d: Array) -> Array:
    return np.asarray((np.cross(b - a, c - a) * (d - a)).sum(axis=1))
