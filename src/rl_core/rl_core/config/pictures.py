"""What a camera's messages do not say about themselves. Rig files and bag mappings share it."""

from typing import Annotated, Literal

from rl_core.config.units import within
from rl_core.contracts.config import Section


class PictureSettings(Section):
    """The defaults follow ROS's conventions."""

    # By default as REP 118 has it: millimetres for whole numbers, and metres for floats.
    depth_scale: Annotated[float, within(1e-6, 1, "the metres in one unit of depth")] | None = None
    # Both pictures, neither, or the one that is named. By default each topic's name tells.
    rectified: bool | Literal["color", "depth"] | None = None
    # Of the tf frames that the pictures name. REP 103's body frames have x forward and z up.
    axes: Literal["optical", "body"] = "optical"
