"""A real cell behind the interfaces of `sim_bridge`."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any
from uuid import uuid4

import numpy as np

from rl_core.contracts.data import Action, Arrays, EpisodeKey, Outcome
from rl_core.contracts.errors import RobotLearningError
from rl_core.control.cells import RealWorld, Review
from rl_core.control.moves import Move, parked
from rl_core.control.rehearsal import Rehearsal
from rl_core.control.typed_actions import fitted
from rl_core.geometry.kinematics import joint_names
from rl_core.runs.setup import real_task
from rl_core.storage.messages import read_action, read_arrays, read_key
from rl_core.storage.rig_files import update_rig
from rl_interfaces.msg import RobotFeedback, Truth
from rl_nodes import topics
from rl_nodes.envelopes import write_arrays
from rl_nodes.node import TaskNode
from rl_nodes.parameters import Parameter
from rl_nodes.real.commands import Command, CommandServer
from rl_nodes.real.driver_robot import DriverRobot
from rl_nodes.real.interlock import HALT_SECONDS, Interlock
from rl_nodes.real.operator_desk import OperatorDesk
from rl_nodes.real.wiring import Wiring
from rl_nodes.sensors import write_joint_state


class RobotBridge(TaskNode):
    """Serves `reset` and `execute_primitive`, and is the task's `Station`."""

    seconds_to_stop = 2 * HALT_SECONDS

    def run(self) -> None:
        """Serve until stopped, and halt however that ends."""
        setup, wiring = self.resolve_setup(), Wiring(self)
        self._wiring, self._spec = wiring, setup.task.spec
        self._feedback, self._truth = self.publisher(topics.FEEDBACK), self.publisher(topics.TRUTH)
        self._joints = self.publisher(topics.JOINT_STATES)
        self._observation: Any = None
        self.subscribe(topics.OBSERVATION, lambda message: setattr(self, "_observation", message))
        self._interlock = Interlock(self, wiring)
        self._desk = OperatorDesk(self, wiring, self._interlock)
        self._desk.on_idle = self._limit_air
        self.robot = DriverRobot(self, wiring.rig, self._interlock)
        self._world: RealWorld = real_task(setup).make_real_world(self)
        self._supervised = self._asks_for_approval()
        self._key: EpisodeKey | None = None
        self._measured = dict(wiring.rig.measured.get(self._item, {}))
        self._idle_since = 0.0
        try:
            self._connect()
            while True:
                self._serve_once()
        finally:
            self._interlock.halt()

    @property
    def _item(self) -> str:
        """The simulator's items are not the ones that the rig file has measured."""
        return "" if self._wiring.simulated else str(self.parameter("item"))

    def _connect(self) -> None:
        self._interlock.connect()
        self.wait_for(
            "camera_bridge to have a frame of every camera",
            lambda: self._interlock.heartbeats.statuses.get("camera_bridge") == "ready",
        )
        self._interlock.armed = self._wiring.simulated and not self._supervised
        stop = self._interlock.request_stop
        self._server = CommandServer(self, self._reset, self._execute, stop)

    def _asks_for_approval(self) -> bool:
        approve = self.parameter("approve")
        if approve == "auto":
            return not self._wiring.simulated
        return bool(Parameter(False, "").parse("approve", approve))

    def _serve_once(self) -> None:
        self.status = "ready" if self._interlock.armed else "disarmed"
        try:
            self._interlock.spin(watching=False)
            self._limit_air()
            if command := self._server.pending:
                self.status = "working"
                self._server.finish(self._run(command))
                self._idle_since = self._interlock.patience.now
        except RobotLearningError as error:
            self._interlock.halt()
            self.warn(f"Halted and disarmed. {error}")
            self._server.finish(str(error))
            self._key = None

    def _limit_air(self) -> None:
        idle = self._interlock.patience.now - self._idle_since
        if self._interlock.blowing and idle > self._wiring.rig.safety.idle_blower_seconds:
            self._interlock.stop_air()

    def _run(self, command: Command) -> Outcome:
        feedback, review = command.perform()
        outcome = self._world.judge(self.look(feedback, command.id))
        truth = write_arrays({**outcome.truth, "review": np.array(review, np.int8)})
        self._truth.publish(Truth(header=self.header(), command_id=command.id, arrays=truth))
        self.figures["last_command"] = command.id
        return replace(outcome, overruled=review in (Review.REJECTED, Review.REPLACED))

    def _reset(self, episode: Any) -> tuple[Arrays, Review]:
        self._key, unaided = read_key(episode), self.parameter("unaided")
        if self._wiring.simulated and not unaided:
            self._measured.clear()  # its stand-in brings a new item for each episode
        self._show(lambda robot: robot.move(Move(parked(self._wiring.rig), 1)))
        self._desk.wait_for_enable()
        return self._world.reset(self._key, unaided=unaided), Review.NONE

    def _execute(self, message: Any) -> tuple[Arrays, Review]:
        if self._key is None:
            raise RobotLearningError(f"There is no episode. Call `{topics.RESET}` first.")
        action, review = self._runnable(read_action(message)), Review.NONE
        self._show_action(action)
        self._desk.wait_for_enable()
        if self._supervised:
            review, replacement = self._desk.review(action, self._runnable)
            if review == Review.REJECTED and not (replacement := self._world.instead(action)):
                raise RobotLearningError("The operator rejected the only action that is left.")
            action = replacement or action
            self._show_action(action)
        self._world.perform(self.robot, action)
        self.robot.at_rest()
        return self._world.ended(action), review

    def _runnable(self, action: Action) -> Action:
        self._spec.check_action(action := fitted(action, self._spec))
        self._world.check(action)
        return action

    def _show_action(self, action: Action) -> None:
        self._show(lambda robot: self._world.perform(robot, action))

    def _show(self, perform: Callable[[Rehearsal], None]) -> None:
        rehearsal = Rehearsal(self.robot, self._wiring.rig.arms)
        perform(rehearsal)
        self._desk.show(rehearsal.paths)

    def look(self, feedback: Arrays, command_id: str = "") -> Arrays:
        """Return the observation of the cell as it is now."""
        header, name = self.header(), command_id or uuid4().hex
        arrays = write_arrays(feedback)
        self._feedback.publish(RobotFeedback(header=header, command_id=name, arrays=arrays))
        names = joint_names(self._wiring.rig)
        self._joints.publish(write_joint_state(header, names, self.robot.joints()))
        self._idle_since = self._interlock.patience.now

        def seen() -> bool:
            self._limit_air()
            return bool(self._observation and self._observation.command_id == name)

        self._interlock.wait("`observation` from perception", seen, self.parameter("timeout"))
        return read_arrays(self._observation.arrays)

    def ask(self, chore: str, text: str) -> None:
        """Wait until a person has done what `text` says."""
        self._desk.ask(chore, text, self._key)

    def simulated_truth(self) -> Arrays:
        """Return what the scene of `drivers:=sim` knows now. It tells only while it is heard."""
        if not self._wiring.simulated:
            return {}
        heard: list[Any] = []
        subscription = self.subscribe(topics.SIM_TRUTH, heard.append)
        try:
            self._interlock.wait(topics.SIM_TRUTH.name, lambda: heard, self.parameter("timeout"))
        finally:
            self.ros.destroy_subscription(subscription)
        return read_arrays(heard[-1].arrays)

    def recall(self, quantity: str) -> float | None:
        """Return what was once measured of the item on the table."""
        return self._measured.get(quantity)

    def remember(self, quantity: str, value: float) -> None:
        """Keep a measurement for this run and, if the item has a name, in the rig file."""
        self._measured[quantity] = value
        if self._item:
            update_rig(self._wiring.path, {("measured", self._item, quantity): value})
            self.say(f"Wrote {quantity} = {value:g} of {self._item} to {self._wiring.path}.")


NODE = RobotBridge
