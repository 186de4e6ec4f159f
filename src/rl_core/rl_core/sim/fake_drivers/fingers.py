"""A simulated gripper's fingers, which take their time and stop on what is between them."""

from collections.abc import Callable

import numpy as np

from rl_core.config.rig import Arm
from rl_core.contracts.data import Array
from rl_core.geometry.tools import FINGER_GAP
from rl_core.sim.fake_drivers.arm_scene import FakeArmScene, ReportsHeldWidth

_CLOTH_WIDTH = 0.0012  # metres, of a pinched fold
_DELAY = 0.06  # seconds from a command to the first motion
_LEFT_BEHIND = 0.005  # metres that the tool may move while the fingers are still on their way


class FakeFingers:
    """Two fingers. `switch` grips the scene's things or lets go, and tells if it holds any."""

    def __init__(
        self, arm: Arm, scene: FakeArmScene, name: str, switch: Callable[[bool], bool]
    ) -> None:
        self.opening = arm.fingers.opening if arm.fingers else FINGER_GAP  # metres
        self.gap = self.opening  # metres
        self._scene = scene
        self._name = name
        self._switch = switch
        self._wanted = self.gap
        self._speed = 0.0
        self._delay = 0.0
        self._closing = False  # as commanded
        self._is_closed = False  # as the scene has it
        self._width = 0.0  # of what is held
        self._taken_at: Array | None = None  # where the tool was, until the fingers have arrived

    @property
    def holds(self) -> bool:
        """Whether they press on something."""
        return self._is_closed and self._width > 0 and self._width >= self.gap

    @property
    def at_rest(self) -> bool:
        """Whether they have got as far as they can."""
        return self._delay <= 0 and self.gap == max(self._wanted, self._width)

    def command(self, gap: float, speed: float) -> None:
        """Go to a gap in metres, which changes at `speed` m/s."""
        self._closing = gap < self.opening / 2
        self._wanted = gap
        self._speed = speed
        self._delay = _DELAY

    def go_slack(self) -> None:
        """Stay where they are, with no force, so that what they held drops."""
        self._wanted = self.gap
        self._closing = False
        self._let_go()

    def _let_go(self) -> None:
        if self._is_closed:
            self._switch(False)
        self._is_closed = False
        self._width = 0.0
        self._taken_at = None

    def step(self, seconds: float, tip: Array) -> None:
        """Move on. `tip` (3,) is where the tool is, in metres in the world."""
        self._delay -= seconds
        if self._delay > 0:
            return
        if not self._closing:
            self._let_go()
        elif not self._is_closed:
            self._is_closed = True
            self._width = _CLOTH_WIDTH if self._switch(True) else 0.0
            self._taken_at = tip
        if self._width and isinstance(self._scene, ReportsHeldWidth):
            self._width = self._scene.held_width(self._name)
        # The scene's fingers close at once, but an arm that leaves before these have takes nothing.
        if self._taken_at is not None and np.linalg.norm(tip - self._taken_at) > _LEFT_BEHIND:
            self._switch(False)
            self._width = 0.0
            self._taken_at = None
        end = max(self._wanted, self._width)
        travel = self._speed * seconds
        if abs(end - self.gap) <= travel:
            self.gap = end
        else:
            self.gap += np.sign(end - self.gap) * travel
        if self.gap == end:
            self._taken_at = None
