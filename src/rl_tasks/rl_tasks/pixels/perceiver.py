"""What a policy sees: one camera's colours, or an outside environment's own observation."""

from collections.abc import Sequence

from rl_core.contracts.data import Arrays, CameraFrame
from rl_core.contracts.specs import ArraySpec
from rl_tasks.pixels.config import REACH, PixelsConfig
from rl_tasks.pixels.sim.gymnasium_world import outside_spaces
from rl_tasks.pixels.spaces import SEEN, Spaces, scaled


def spaces_of(config: PixelsConfig) -> Spaces:
    """Return the spaces of the config's environment."""
    side = config.network.side
    if config.env == REACH:
        return Spaces(ArraySpec("uint8", (3, side, side)), ("continuous", 2))
    return outside_spaces(config.env, side)


class PixelPerceiver:
    """A `Perceiver`."""

    def __init__(self, config: PixelsConfig) -> None:
        self._side = config.network.side
        self.cameras = tuple(config.rig.cameras)[: config.env == REACH]

    def observe(self, frames: Sequence[CameraFrame], feedback: Arrays) -> Arrays:
        """Return `seen`."""
        return {SEEN: scaled(frames[0].color, self._side)} if frames else feedback
