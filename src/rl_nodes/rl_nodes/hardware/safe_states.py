"""What a rig's drivers are told when nothing may move, by a bridge and by its watchdog alike."""

import time
from collections.abc import Callable, Sequence
from typing import Protocol

from geometry_msgs.msg import Twist, TwistStamped
from std_msgs.msg import Header

from rl_nodes.common.node import Node
from rl_nodes.hardware.arm_clients import Canceller, Goal, Request, Switch
from rl_nodes.hardware.wiring import BaseWiring, Wiring

HALT_SECONDS = 3.0  # for the drivers to confirm

# A command can be lost, or be overtaken by one to move that was already on its way.
_REPEATS = 4
_REPEAT_SECONDS = 0.05
_SPIN_SECONDS = 0.01


class SafeState(Protocol):
    """Stops a rig's drivers. It assumes nothing of them, and so also undoes an earlier run."""

    drivers: list[str]  # the full names of all that a run of this rig commands

    def is_ready(self) -> bool:
        """Return whether all that must be told has been found."""

    def command(self) -> list[Request]:
        """Tell the drivers once, and return the requests that they will answer."""


class ArmsAtRest(SafeState):
    """No trajectory plays and no air blows. Grippers and suction keep hold, so nothing drops."""

    def __init__(self, node: Node, wiring: Wiring) -> None:
        rig = wiring.rig
        actions = [wiring.trajectory_action(arm) for arm in rig.arms]
        self.drivers = [*actions, *map(wiring.tool_name, rig.arms)]
        self.blowers = {
            arm: Switch(node, wiring, driver.switch)
            for arm, driver in rig.drivers.arms.items()
            if driver.switch and rig.arms[arm].tool == "blower"
        }
        cancellers = [Canceller(node, action) for action in actions]
        self._clients: list[Canceller | Switch] = [*cancellers, *self.blowers.values()]
        self._found: set[Canceller | Switch] = set()

    def is_ready(self) -> bool:
        self._found |= {client for client in self._clients if client.is_ready()}
        return len(self._found) == len(self._clients)

    def command(self) -> list[Request]:
        """Cancel every trajectory, whoever sent it, and switch the blowers off."""
        self.is_ready()
        return [client.stop() for client in self._clients if client in self._found]


class BaseAtRest(SafeState):
    """The wheels stand still. It holds the one publisher of velocities."""

    def __init__(self, node: Node, wiring: BaseWiring) -> None:
        self._drivers = wiring.drivers
        self.drivers = [wiring.name(wiring.drivers.cmd_vel)]
        kind = TwistStamped if wiring.drivers.stamped else Twist
        self.publisher = node.ros.create_publisher(kind, self.drivers[0], 10)

    def is_ready(self) -> bool:
        return bool(self.publisher.get_subscription_count())

    def publish(self, twist: Twist) -> None:
        """Command a velocity. A zero stamp means now on the driver's clock, whatever ours says."""
        if self._drivers.stamped:
            twist = TwistStamped(header=Header(frame_id=self._drivers.world_frame), twist=twist)
        self.publisher.publish(twist)

    def command(self) -> list[Request]:
        """Command no motion. A topic gives no answer."""
        self.publish(Twist())
        return []


def repeat_stop(
    node: Node,
    command: Callable[[], list[Request]],
    on_spin: Callable[[], None],
    cancelled: Sequence[Goal] = (),
) -> bool:
    """Repeat a stop. Return whether every driver has confirmed it, and ended the `cancelled` goals.

    Warn of any that has not.
    """
    began = time.monotonic()
    requests: list[Request] = []
    repeats = 0
    while True:
        waited = time.monotonic() - began
        if repeats < _REPEATS and waited >= repeats * _REPEAT_SECONDS:
            requests += command()
            repeats += 1
        playing = {goal.name for goal in cancelled if not goal.done}
        answered = not playing and all(each.done for each in requests)
        if repeats == _REPEATS and (answered or waited > HALT_SECONDS):
            break
        node.spin_once(_SPIN_SECONDS)
        on_spin()
    confirmed = {each.name for each in requests if each.succeeded}
    unconfirmed = playing | {each.name for each in requests if each.name not in confirmed}
    if unconfirmed:
        node.warn(f"{', '.join(sorted(unconfirmed))} did not confirm the stop. Stop it by hand.")
    return not unconfirmed
