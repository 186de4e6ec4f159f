"""What a policy sees: one camera's colours, or a Gymnasium environment's own observation."""

from collections.abc import Sequence

from rl_core.contracts.data import Arrays, CameraFrame
from rl_core.contracts.protocols import Perceiver
from rl_tasks.pixels.config import REACH, PixelsConfig
from rl_tasks.pixels.observations import SEEN, scaled


class PixelPerceiver(Perceiver):
    """Scales the first camera's picture, or passes a Gymnasium environment's observation on."""

    cameras: Sequence[str] = ()

    def __init__(self, config: PixelsConfig) -> None:
        self._side = config.network.side
        if config.env == REACH:
            self.cameras = tuple(config.rig.cameras)[:1]

    def observe(self, frames: Sequence[CameraFrame], feedback: Arrays) -> Arrays:
        """Return `seen`."""
        return {SEEN: scaled(frames[0].color, self._side)} if frames else feedback
