"""The interlock of a workcell: what may be sent to its arms and tools, and what is watched."""

import math
from typing import Any

from rl_core.contracts.errors import InputError, RobotLearningError
from rl_core.control.trajectories import UnsafeCommand
from rl_nodes.common.node import Node
from rl_nodes.hardware.arm_clients import Controller, Goal, Switch
from rl_nodes.hardware.arm_sensors import RELAYED, SLIDER_REMEDY, WorkcellSensors, sliders
from rl_nodes.hardware.grippers import Gripper, tool_client
from rl_nodes.hardware.interlock import Interlock
from rl_nodes.hardware.safe_states import ArmsAtRest, repeat_stop
from rl_nodes.hardware.wiring import Wiring

_NEEDED_NODES = ("episode_runner", "camera_bridge")


class ArmInterlock(Interlock):
    """The only holder of the clients that can make a workcell move."""

    def __init__(self, node: Node, wiring: Wiring) -> None:
        self._at_rest = ArmsAtRest(node, wiring)
        super().__init__(node, self._at_rest)
        self._wiring = wiring
        self._safety = wiring.rig.safety
        self._workcell = WorkcellSensors(node, wiring, self.clock)
        self.sensors = self._workcell.arms
        self.controllers = {arm: Controller(node, wiring, arm) for arm in self.sensors}
        self.tools: dict[str, Gripper | Switch] = {
            arm: self._at_rest.blowers.get(arm) or tool_client(node, wiring, arm, self._workcell)
            for arm in self.sensors
        }
        self.tools_on: dict[str, bool | None] = dict.fromkeys(self.sensors)  # None: not known
        self.blowing = False  # whether we have switched a blower on, and not yet off again
        self._goals: list[Goal] = []  # trajectories that may be playing
        self._moving: list[str] = []  # the arms that they were sent to
        # An arm that seemed silent, with its count of readings, and when another was last heard.
        self._suspicion = ("", 0), 0.0

    def connect(self) -> None:
        """Wait until every driver is there. The air goes off first, in case a run left it on."""
        node = self._node
        for arm, blower in self._at_rest.blowers.items():
            node.wait_for(f"the tool of the {arm} arm, {blower.name}", blower.is_ready)
        if self._at_rest.blowers:
            self.take_over()
            self.stop_air()
        node.wait_for_clock()
        for arm, sensors in self.sensors.items():
            controller = self.controllers[arm]
            tool = self.tools[arm]
            node.wait_for(
                f"the controller of the {arm} arm, {controller.name}", controller.is_ready
            )
            node.wait_for(f"the tool of the {arm} arm, {tool.name}", tool.is_ready)
            self._wait_for_readings(f"the joints of the {arm} arm", sensors)
            if isinstance(tool, Gripper):
                self._wait_for_readings(f"the fingers of the {arm} arm", tool.fingers)
        self.take_over()
        self.halt()  # a paused arm may still have a goal of a run that was killed with its watchdog
        self.wait_for_watchdog()
        for sensors in self.sensors.values():
            if self._wiring.is_relayed(sensors.topic):
                raise InputError(f"{sensors.topic} comes from {RELAYED}")

    def _wait_for_readings(self, what: str, sensor: Any) -> None:
        def heard() -> bool:
            self._workcell.poll()
            return bool(sensor.count)

        try:
            self._node.wait_for(what, heard)
        except RobotLearningError as error:
            raise RobotLearningError(f"{error} On {sensor.topic}, {sensor.trouble}.") from error

    def play(self, goals: dict[str, Any]) -> list[Goal]:
        """Send each arm what its controller wrote of a trajectory that the safety stage passed."""
        self.check_may_move()
        self._check_sliders("Refused to move")
        self.promise(self._safety.stale_seconds)
        self._moving = list(goals)
        self._goals = [self.controllers[arm].send(goal) for arm, goal in goals.items()]
        return self._goals

    def _check_sliders(self, consequence: str) -> None:
        """The safety stage checked the arms in step, and a paused one would go on by itself."""
        seen, in_step = sliders(self.sensors)
        if not in_step:
            raise UnsafeCommand(f"{consequence}: the speed scaling is {seen}. {SLIDER_REMEDY}")

    def _check_heard_together(self) -> None:
        """An arm whose driver has died has stopped, though its last readings do not show it."""
        by_silence = sorted(self._moving, key=lambda arm: self.sensors[arm].joints_heard)
        silent = self.sensors[by_silence[0]]
        newest = self.sensors[by_silence[-1]].joints_heard
        if newest - silent.joints_heard <= self._safety.max_lead_seconds:
            return
        # After a pause of all the drivers, one is heard first. So it must happen twice over.
        suspect, heard = self._suspicion
        if suspect == (by_silence[0], silent.count) and newest > heard:
            raise RobotLearningError(
                f"The joint states of the {by_silence[0]} arm are stale: on {silent.topic}, "
                f"{silent.trouble} while the other arms moved on."
            )
        self._suspicion = (by_silence[0], silent.count), newest

    def switch(self, arms: list[str], on: bool) -> None:
        """Switch tools together, and wait until their fingers have come to rest."""
        self.check_may_move()
        self.tools_on |= dict.fromkeys(arms)
        blowers = self._at_rest.blowers
        if on and any(arm in blowers for arm in arms):
            self.blowing = True
        self._renew_promise()
        for arm in arms:
            self.tools[arm].send(on)
        for arm in arms:
            self.wait_for_tool(arm)
        self.tools_on |= dict.fromkeys(arms, on)
        if all(self.tools_on[arm] is False for arm in blowers):
            self.blowing = False

    def wait_for_tool(self, arm: str) -> None:
        """Wait until a tool has done what it was last told; raise if it has failed."""
        tool = self.tools[arm]
        self.wait(f"{tool.name} to finish", tool.has_finished, self._safety.answer_seconds)

    def _renew_promise(self) -> None:
        """Between moves, planning may keep this thread from spinning."""
        self._goals = [goal for goal in self._goals if not goal.done]
        if self._goals:
            self.promise(self._safety.stale_seconds)
        else:
            self.promise(self._safety.answer_seconds if self.blowing else math.inf)

    def spin(self, *, watching: bool = True) -> None:
        """Hear the drivers. Raise after a stop or, when `watching`, if a sensor or node is gone."""
        super().spin()
        self._workcell.poll()
        self._renew_promise()
        if self._goals:
            self._check_sliders("Stopped in mid-move")
        if len(self._goals) > 1:
            self._check_heard_together()
        if not (watching or self.blowing):
            return
        for arm, sensors in self.sensors.items():
            if self.clock.now - sensors.joints_heard > self._safety.stale_seconds:
                raise RobotLearningError(
                    f"The joint states of the {arm} arm are stale: on {sensors.topic}, "
                    f"{sensors.trouble} for {self._safety.stale_seconds:g} s."
                )
        for name in _NEEDED_NODES:
            if self.heartbeats.silence(name) > self._safety.runner_seconds:
                raise RobotLearningError(f"{name} is dead: it has stopped reporting.")

    def halt(self) -> bool:
        """Cancel the trajectories, stop the air and disarm. A cancelled gripper would let go."""
        for goal in self._goals:
            goal.cancel()  # also one that its controller has yet to accept
        self._cancelled = [goal for goal in (*self._cancelled, *self._goals) if not goal.done]
        self._goals = []
        self._forget_air()
        return super().halt()

    def stop_air(self) -> None:
        """Switch the blowers off, and leave the rest as it is."""
        blowers = self._at_rest.blowers.values()
        if not repeat_stop(self._node, lambda: [blower.stop() for blower in blowers], self._beat):
            raise RobotLearningError("The air cannot be switched off.")
        self._forget_air()

    def _forget_air(self) -> None:
        self.tools_on |= dict.fromkeys(self._at_rest.blowers)
        self.blowing = False
