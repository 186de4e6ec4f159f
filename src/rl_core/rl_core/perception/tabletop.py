"""What a policy sees of a table: top-down maps, and the area that things cover."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from rl_core.config.rig import Rig
from rl_core.contracts.data import Arrays, CameraFrame
from rl_core.contracts.errors import InputError
from rl_core.contracts.protocols import Perceiver
from rl_core.contracts.specs import ArraySpec
from rl_core.perception.config import PerceptionConfig
from rl_core.perception.maps import top_down_maps
from rl_core.perception.robot import RobotFilter

HEIGHT_DECIMALS = 3  # millimetres: finer heights are noise, and keep replay from compressing
AREA_ERROR = 0.05  # the share by which the area that is seen of a flat cloth may be too large


def map_specs(config: PerceptionConfig) -> dict[str, ArraySpec]:
    """Return the specs of the arrays that `TabletopPerceiver` adds to the robot's feedback."""
    side = config.grid.size
    return {
        "color": ArraySpec("uint8", (side, side, 3)),  # RGB
        "height": ArraySpec("float32", (side, side)),  # metres above the table; 0 off the mask
        "mask": ArraySpec("bool", (side, side)),
        "area": ArraySpec("float32"),  # m²
    }


class TabletopPerceiver(Perceiver):
    """Makes top-down maps, whose foreground is whatever is neither table nor robot."""

    def __init__(self, config: PerceptionConfig, rig: Rig) -> None:
        """Fuse the cameras of `rig`, and look for its arms if the feedback has `joints`."""
        self._config = config
        self._rig = rig

    @property
    def cameras(self) -> Sequence[str]:
        return tuple(self._rig.cameras)

    @cached_property
    def _robot(self) -> RobotFilter:
        return RobotFilter(self._rig, self._config.robot_margin)

    def observe(self, frames: Sequence[CameraFrame], feedback: Arrays) -> Arrays:
        """Return the maps of `map_specs` and the feedback. The frames' order does not matter."""
        by_name = {frame.camera: frame for frame in frames}
        if missing := [name for name in self.cameras if name not in by_name]:
            raise InputError(
                f"There is no frame from the cameras {missing}, only from {sorted(by_name)}. "
                "Name the cameras as the rig does."
            )
        frames = [by_name[name] for name in self.cameras]
        robot = None
        if "joints" in feedback:
            robot = [self._robot.pixels(frame, feedback["joints"]) for frame in frames]
        maps = top_down_maps(frames, self._config, robot)
        return {
            **feedback,
            "color": maps.color,
            "height": np.round(maps.height, HEIGHT_DECIMALS) * maps.mask,
            "mask": maps.mask,
            "area": np.array(maps.area, np.float32),
        }
