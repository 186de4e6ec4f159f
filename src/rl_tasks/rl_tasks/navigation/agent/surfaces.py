"""The decoders' targets, from depth pictures (..., H, W) in metres that are 0 where unknown."""

import numpy as np

from rl_core.contracts.data import Array

_EDGE = 0.15  # of the inverse depth: a bend that is larger is an object's outline


def nearness_of(depth: Array) -> Array:
    """Return 1 / (1 + depth), in which an error nearby counts for more."""
    return np.asarray(1 / (1 + depth), np.float32)


def normals_of(depth: Array, focal_length: float) -> Array:
    """Return unit normals, (..., 3, H, W), in the optical frame and facing away; 0 if unknown.

    On a plane the inverse depth is linear in the pixel, with the normal as its coefficients.
    """
    inverse = np.divide(1, depth, out=np.full(depth.shape, np.nan, np.float32), where=depth > 0)
    by_row, by_column = np.gradient(inverse, axis=(-2, -1))
    rows, columns = (
        np.arange(side, dtype=np.float32) - (side - 1) / 2 for side in depth.shape[-2:]
    )
    ahead = inverse - by_column * columns - by_row * rows[:, None]
    normals = np.stack([focal_length * by_column, focal_length * by_row, ahead], -3)
    normals /= np.sqrt(np.square(normals).sum(-3, keepdims=True))
    bend = np.zeros_like(inverse)
    bend[..., 1:-1] = np.abs(np.diff(inverse, 2))
    bend[..., 1:-1, :] += np.abs(np.diff(inverse, 2, axis=-2))
    known = (bend < _EDGE * inverse) & np.isfinite(ahead)
    return np.where(known[..., None, :, :], normals, np.float32(0))
