"""A mobile base and its camera behind the interfaces of `sim_bridge`."""

import math
import time
from dataclasses import replace
from typing import Any

import numpy as np
from geometry_msgs.msg import PoseStamped
from rclpy.qos import QoSProfile

from rl_core.capabilities import RunsOnBase
from rl_core.contracts.data import Array, CameraFrame, Outcome
from rl_core.contracts.errors import RobotLearningError
from rl_core.control.driving import EpisodeTracker, drive
from rl_core.geometry.planar import flattened, placed_in
from rl_core.geometry.transform_tree import MissingTransform
from rl_core.storage.messages import read_action, read_arrays, read_key
from rl_core.storage.messages.drivers import read_planar
from rl_core.storage.messages.sensors import read_stamp
from rl_interfaces.msg import RobotFeedback, Truth
from rl_nodes.common.camera_publisher import CameraPublisher
from rl_nodes.common.task_node import TaskNode
from rl_nodes.hardware.base import HardwareBase
from rl_nodes.hardware.commands import CommandServer
from rl_nodes.hardware.interlock import SECONDS_TO_CLOSE
from rl_nodes.hardware.operator_interface import OperatorInterface
from rl_nodes.hardware.wiring import BaseWiring
from rl_nodes.messages import topics
from rl_nodes.messages.envelopes import write_arrays

_LONGEST_DRIVE = 0.5  # metres
_TF_SECONDS = 2.0


class BaseBridge(TaskNode):
    """Serves `reset` and `execute_primitive`. Only a goal sent after the enable is followed."""

    seconds_to_stop = SECONDS_TO_CLOSE
    _tracker: EpisodeTracker
    _frame: CameraFrame

    def run(self) -> None:
        """Serve until stopped, and halt however that ends."""
        setup = self.resolve_setup(drivers=True)
        wiring = self._wiring = BaseWiring(self)
        self._spec = setup.task.spec
        self._tracker = setup.capability(RunsOnBase, "does not run on a mobile base").make_journey()
        self._feedback = self.publisher(topics.FEEDBACK)
        self._truth = self.publisher(topics.TRUTH)
        (self._camera,) = setup.task.make_perceiver().cameras
        self._cameras = CameraPublisher(self, [self._camera])
        self._base = HardwareBase(self, wiring)
        self._operator = OperatorInterface(self, self._base, simulated=wiring.simulated)
        self._goal: tuple[str, Array] | None = None  # its frame, and its place there
        self._sent = 0  # goals
        self._sent_at = 0  # the newest one's stamp
        self._followed = 0  # that count, when the tracker was last given one
        self._sim_truth: Any = None  # the newest message from `sim_base`
        goal = topics.Topic(wiring.name(wiring.drivers.goal), PoseStamped, QoSProfile(depth=1))
        self.subscribe(goal, self._on_goal)
        if wiring.simulated:
            self.subscribe(topics.SIM_TRUTH, lambda truth: setattr(self, "_sim_truth", truth))
        self._listening = False
        try:
            self._tracker.check_frame(self._base.connect())
            self.wait_for("perception to subscribe", self._cameras.are_heard)
            if wiring.simulated:
                self._base.arm()
            self._server = CommandServer(self, self._reset, self._execute, self._base.request_stop)
            while True:
                self._serve_once()
        finally:
            self._base.close()

    def _serve_once(self) -> None:
        self.status = "ready" if self._base.armed else "disarmed"
        try:
            self._base.spin(watching=self._listening)
            if command := self._server.pending:
                self.status = "working"
                self._server.finish(self._published(command.id, command.perform()))
        except RobotLearningError as error:
            self._goal = None
            self._listening = False
            self._server.fail(self._base, error)

    def _on_goal(self, goal: Any) -> None:
        if not np.isfinite(place := read_planar(goal.pose)[:2]).all():
            self.warn("Ignored a goal that is not finite.")
        elif self._listening:
            self._goal = (goal.header.frame_id, place)
            self._sent += 1
            self._sent_at = read_stamp(goal)
            self._operator.goal_has_come()
        elif not self._base.armed:
            self.warn("Ignored a goal, since the robot is disarmed. Enable it, and send it again.")

    def _goal_in_odometry(self) -> Array:
        """It is looked up anew each time, since localisation corrects the odometry's drift."""
        base = self._base
        deadline = time.monotonic() + _TF_SECONDS
        stamp = base.stamp  # fixed, so that localisation can catch up with it
        while True:
            assert self._goal
            frame = self._goal[0] or base.odometry_frame
            try:
                origin = flattened(base.tree.lookup(base.odometry_frame, frame, stamp))
                place = placed_in(origin, (*self._goal[1], 0))[:2]
                if base.tree.is_below(frame, base.odometry_frame):  # it would ride on the robot
                    self._goal = base.odometry_frame, place
                return place
            except MissingTransform as error:
                if time.monotonic() > deadline:
                    raise RobotLearningError(
                        f"The goal cannot be placed: there is no {error}. Start localisation, or "
                        f"set RViz's fixed frame to {base.odometry_frame}."
                    ) from error
            base.spin()

    def _reset(self, episode: Any) -> Outcome:
        self._goal = None
        self._listening = False
        self._operator.wait_for_enable()
        self._listening = True
        text = (
            f"Send a goal on {self._wiring.drivers.goal}, as RViz's 2D Goal Pose does. "
            "The robot then moves."
        )
        self._operator.ask(topics.GOAL, text, read_key(episode))
        if self._wiring.simulated:  # its base has been carried to another building
            # On a busy machine the goal can overtake the odometry. A person's has another clock.
            deadline = time.monotonic() + _TF_SECONDS
            while self._base.stamp < self._sent_at and time.monotonic() < deadline:
                self._base.spin()
            self._base.look()
            self._base.obstacles.forget()
        self._frame = self._base.look()
        goal = self._goal_in_odometry()
        self._followed = self._sent
        return self._tracker.begin(self._base.pose, goal)

    def _execute(self, message: Any) -> Outcome:
        if not self._goal:
            raise RobotLearningError(f"There is no episode. Call `{topics.RESET}` first.")
        action = read_action(message)
        self._spec.check_action(action)
        turn = float(action.parameters["turn"])
        forward = float(action.parameters["forward"])
        if not (abs(turn) < math.pi and 0 <= forward <= _LONGEST_DRIVE):
            raise RobotLearningError(
                f"Refused to turn {turn:g} rad and drive {forward:g} m. The base turns by less "
                f"than half a circle, and drives up to {_LONGEST_DRIVE:g} m, and only forward."
            )
        executed = drive(*self._base.drive(turn, forward))
        self._frame = self._base.look()
        goal = self._goal_in_odometry()
        if self._followed != self._sent:
            self._followed = self._sent
            self._tracker.redirect(goal)
        return self._tracker.advance(self._base.pose, goal, executed)

    def _published(self, command_id: str, outcome: Outcome) -> Outcome:
        if self._wiring.simulated:
            self._sim_truth = None
            while not self._sim_truth:
                self._base.stand()
            outcome = self._tracker.with_truth(outcome, read_arrays(self._sim_truth.arrays))
        header = self.header()
        ended = {"header": header, "command_id": command_id}
        self._feedback.publish(RobotFeedback(**ended, arrays=write_arrays(outcome.feedback)))
        self._truth.publish(Truth(**ended, arrays=write_arrays(outcome.truth)))
        self._cameras.publish([replace(self._frame, camera=self._camera)], header.stamp)
        self.diagnostics["last_command"] = command_id
        return outcome


NODE = BaseBridge
