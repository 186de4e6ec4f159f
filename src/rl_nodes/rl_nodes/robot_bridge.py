"""A workcell's drivers behind the interfaces of `sim_bridge`."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any
from uuid import uuid4

import numpy as np

from rl_core.capabilities import RehearsesActions, RunsOnArms
from rl_core.contracts.data import Action, Arrays, EpisodeKey, Outcome
from rl_core.contracts.errors import InputError, RobotLearningError
from rl_core.control.action_text import action_text, fitted
from rl_core.control.moves import ForceSensingRobot
from rl_core.control.preview_robot import PreviewRobot
from rl_core.control.workcell import Review
from rl_core.geometry.kinematics import joint_names
from rl_core.storage.messages import read_action, read_arrays, read_key
from rl_core.storage.rig_files import update_rig
from rl_interfaces.msg import RobotFeedback, Truth
from rl_nodes.common.parameters import Parameter
from rl_nodes.common.task_node import TaskNode
from rl_nodes.hardware.arm_interlock import ArmInterlock
from rl_nodes.hardware.commands import Command, CommandServer
from rl_nodes.hardware.interlock import SECONDS_TO_CLOSE
from rl_nodes.hardware.operator_interface import OperatorInterface
from rl_nodes.hardware.plan_display import PlanDisplay
from rl_nodes.hardware.robot import HardwareRobot
from rl_nodes.hardware.wiring import Wiring
from rl_nodes.messages import topics
from rl_nodes.messages.envelopes import write_arrays
from rl_nodes.messages.prompts import MOVE
from rl_nodes.messages.sensors import write_joint_state


class RobotBridge(TaskNode):
    """Serves `reset` and `execute_primitive`, and is the task's `Workcell`."""

    seconds_to_stop = SECONDS_TO_CLOSE

    def run(self) -> None:
        """Serve until stopped, and halt however that ends."""
        setup = self.resolve_setup(drivers=True)
        wiring = Wiring(self)
        self._wiring = wiring
        # Otherwise camera_bridge and perception would wait for each other until `timeout`.
        if set(cameras := setup.task.make_perceiver().cameras) != wiring.rig.cameras.keys():
            raise InputError(
                f"{wiring.path} must have just the task's cameras: {', '.join(cameras)}."
            )
        self._task = setup.task
        self._spec = setup.task.spec
        self._feedback = self.publisher(topics.FEEDBACK)
        self._truth = self.publisher(topics.TRUTH)
        self._joints = self.publisher(topics.JOINT_STATES)
        self._observation: Any = None
        self.subscribe(topics.OBSERVATION, lambda message: setattr(self, "_observation", message))
        self._supervised = self._asks_for_approval()
        self._key: EpisodeKey | None = None
        self._measured = dict(wiring.rig.measured.get(self._item, {}))
        self._idle_since = 0.0
        self._knows_grippers = False
        self._interlock = ArmInterlock(self, wiring)
        try:
            self._operator = OperatorInterface(self, self._interlock, simulated=wiring.simulated)
            self._operator.on_idle = self._while_asking
            self.robot = HardwareRobot(self, wiring.rig, self._interlock)
            self._plans = PlanDisplay(self, wiring, self.robot, self._operator)
            task = setup.capability(RunsOnArms, "runs only in simulation")
            self._world = task.make_real_world(self)
            self._operator.would_move = self._would_move
            self._connect()
            while True:
                self._serve_once()
        finally:
            self._interlock.close()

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
        if self._wiring.simulated and not self._supervised:
            self._interlock.arm()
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
                self._idle_since = self._interlock.clock.now
        except RobotLearningError as error:
            self._key = None
            self._plans.settle()
            self._server.fail(self._interlock, error)

    def _while_asking(self) -> None:
        self._limit_air()
        self._plans.refresh()

    def _limit_air(self) -> None:
        idle = self._interlock.clock.now - self._idle_since
        if self._interlock.blowing and idle > self._wiring.rig.safety.idle_blower_seconds:
            self._interlock.stop_air()

    def _run(self, command: Command) -> Outcome:
        feedback, review = command.perform()
        outcome = self._world.judge(self.look(feedback, command.id))
        truth = write_arrays({**outcome.truth, "review": np.array(review, np.int8)})
        self._truth.publish(Truth(header=self.header(), command_id=command.id, arrays=truth))
        self.diagnostics["last_command"] = command.id
        return replace(outcome, overruled=review in (Review.REJECTED, Review.REPLACED))

    def _reset(self, episode: Any) -> tuple[Arrays, Review]:
        self._key = read_key(episode)
        unaided = self.parameter("unaided")
        if self._wiring.simulated and not unaided:
            self._measured.clear()  # the fake scene has a new item for each episode
        return self._world.reset(self._key, unaided=unaided), Review.NONE

    def _get_approval(self, text: str, moves: Callable[[PreviewRobot], None]) -> None:
        """Show moves, and wait for the enable or, if that has been given, for their approval."""
        any_arm_moves = self._plans.show(moves)
        if not self._interlock.armed:
            self._operator.wait_for_enable()
        elif any_arm_moves and self._supervised:
            self._operator.ask(MOVE, text)
        self._plans.settle()

    def park(self) -> None:
        """Switch every tool off, and bring the arms to `park`, once that path has been approved."""
        self._get_approval("Next: the arms go to `park`.", PreviewRobot.go_home)
        self.robot.switch_tools(tuple(self._wiring.rig.arms), on=False)
        self.robot.go_home()
        if not self._knows_grippers:
            self.robot.try_grippers()
            self._knows_grippers = True

    def perform(self, text: str, moves: Callable[[ForceSensingRobot], None]) -> None:
        """Make moves that are no action, once they have been shown and approved."""
        self._get_approval(text, moves)
        moves(self.robot)

    def _execute(self, message: Any) -> tuple[Arrays, Review]:
        if self._key is None:
            raise RobotLearningError(f"There is no episode. Call `{topics.RESET}` first.")
        action = self._runnable(read_action(message))
        review = Review.NONE
        self._show_action(action)
        self._operator.wait_for_enable()
        if self._supervised:
            action, review = self._reviewed(action)
        self._plans.settle()
        self._world.perform(self.robot, action)
        self.robot.at_rest()
        return self._world.ended(action), review

    def _reviewed(self, action: Action) -> tuple[Action, Review]:
        """What takes a proposal's place is shown and approved in its turn, unless no arm moves."""
        proposal = action
        review = Review.APPROVED
        while True:
            verdict, replacement = self._operator.review(action, self._runnable)
            if verdict == Review.APPROVED:
                is_restored = action_text(action) == action_text(proposal)
                return (proposal, verdict) if is_restored else (action, review)
            review = verdict
            replacement = replacement or self._world.instead(action)
            if not replacement:
                raise RobotLearningError("The operator rejected the only action that is left.")
            action = replacement
            if not self._show_action(action):
                return action, review

    def _runnable(self, action: Action) -> Action:
        action = fitted(action, self._spec)
        self._spec.check_action(action)
        self._world.check(action)
        if isinstance(task := self._task, RehearsesActions):  # so that it cannot fail halfway
            self.robot.rehearse(lambda robot: task.rehearse(robot, action))
        return action

    def _would_move(self, action: Action) -> bool:
        preview = self.robot.preview()
        self._world.perform(preview, action)
        return preview.moves

    def _show_action(self, action: Action) -> bool:
        return self._plans.show(lambda robot: self._world.perform(robot, action))

    def look(self, feedback: Arrays, command_id: str = "") -> Arrays:
        """Return the observation of the workcell as it is now."""
        header = self.header()
        name = command_id or uuid4().hex
        arrays = write_arrays(feedback)
        self._feedback.publish(RobotFeedback(header=header, command_id=name, arrays=arrays))
        names = joint_names(self._wiring.rig)
        self._joints.publish(write_joint_state(header, names, self.robot.joints()))
        self._idle_since = self._interlock.clock.now

        def seen() -> bool:
            self._limit_air()
            return bool(self._observation and self._observation.command_id == name)

        self._interlock.wait("`observation` from perception", seen, self.parameter("timeout"))
        return read_arrays(self._observation.arrays)

    def ask(self, chore: str, text: str) -> None:
        """Wait until a person has done what `text` says."""
        self._operator.ask(chore, text, self._key)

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
