"""What drags that were not tried would have done, given the held point's true path."""

import numpy as np

from rl_core.contracts.data import Array
from rl_tasks.articulated.agent.labels import AT_REFERENCE, BACKWARD, FORWARD, STATIC
from rl_tasks.articulated.joint_tables import Paths
from rl_tasks.articulated.motion import MOVED_SHARE
from rl_tasks.articulated.pictures import unit

_STEPS = np.arange(1, 9) / 8  # shares of a stroke
_SCATTERS = np.array([0.15, 0.15, 0.3, 0.3, 0.6, 0.6, 3, 3])  # of directions about the path


def draw_directions(paths: Paths, rng: np.random.Generator) -> Array:
    """Return unit directions (N, K, 3), most of which are near to either way along the path."""
    signs = np.resize([1, -1], len(_SCATTERS))[:, None]
    noise = rng.normal(size=(len(paths.ahead), len(_SCATTERS), 3))
    return unit(signs * paths.ahead[:, None] + _SCATTERS[:, None] * noise)


def outcomes(paths: Paths, strokes: Array, give: float) -> tuple[Array, Array]:
    """Return the class of strokes (N, K, 3), and the share of each that is travelled, both (N, K).

    A drag ends once the cup is `give` metres from the held point.
    """
    radius = np.linalg.norm(paths.inward, axis=1).clip(1e-6)[:, None, None]
    along, inward = (
        (strokes @ each[..., None]) * _STEPS for each in (paths.ahead, unit(paths.inward))
    )
    lengths = np.linalg.norm(strokes, axis=2).clip(1e-6)
    behind, ahead, to_reference = paths.ways.T[..., None]
    arcs = (radius * np.arctan2(along, radius - inward)).clip(behind[..., None], ahead[..., None])
    held = radius * np.sin(arcs / radius), radius * (1 - np.cos(arcs / radius))
    stretch = (lengths[..., None] * _STEPS) ** 2 - 2 * (along * held[0] + inward * held[1])
    stretch += held[0] ** 2 + held[1] ** 2
    last = (stretch < give**2).cumprod(axis=2).sum(axis=2).clip(max=len(_STEPS) - 1)
    arc = np.take_along_axis(arcs, last[..., None], 2)[..., 0]
    shares = (np.abs(arc) / lengths).clip(max=1)
    closer = (arc * to_reference > 0) & (np.abs(to_reference) > AT_REFERENCE)
    return np.where(shares > MOVED_SHARE, np.where(closer, BACKWARD, FORWARD), STATIC), shares
