"""A task's simulator behind the interfaces of a robot cell and its camera drivers."""

import time
from collections.abc import Callable, Sequence
from typing import Any

from rclpy.action import ActionServer
from rclpy.time import Time
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage

from rl_core.contracts.data import Array, CameraFrame, Outcome
from rl_core.contracts.errors import RobotLearningError, unknown_choice
from rl_core.contracts.rig import Rig
from rl_core.geometry.kinematics import joint_names
from rl_core.storage.messages import read_action, read_key
from rl_interfaces.action import ExecutePrimitive
from rl_interfaces.msg import RobotFeedback, Truth
from rl_interfaces.srv import Reset
from rl_nodes import topics
from rl_nodes.envelopes import write_action, write_arrays
from rl_nodes.node import TaskNode
from rl_nodes.sensors import write_camera_info, write_image, write_joint_state, write_transform

_IDLE_FRAME_SECONDS = 1.0


class CameraDrivers:
    """Publishes frames as drivers do: colour, aligned depth, calibration and /tf."""

    def __init__(self, node: TaskNode, cameras: Sequence[str]) -> None:
        self._node = node
        self._tf = node.publisher(topics.TF)
        self._publishers = {
            camera: {
                part: node.publisher(topic) for part, topic in topics.camera_topics(camera).items()
            }
            for camera in cameras
        }
        self._frames: Sequence[CameraFrame] = ()
        # A camera keeps running while the scene is still, so a late subscriber misses nothing.
        self._timer = node.ros.create_timer(_IDLE_FRAME_SECONDS, self._publish)

    def show(self, frames: Sequence[CameraFrame]) -> None:
        """Publish these frames from now on."""
        self._frames = [frame for frame in frames if frame.camera in self._publishers]
        self._timer.reset()
        self._publish()

    def _publish(self) -> None:
        world = self._node.header()
        for frame in self._frames:
            header = Header(stamp=world.stamp, frame_id=f"{frame.camera}_color_optical_frame")
            pose = write_transform(world, header.frame_id, frame.world_from_camera)
            self._tf.publish(TFMessage(transforms=[pose]))
            publishers = self._publishers[frame.camera]
            publishers["info"].publish(write_camera_info(header, frame))
            publishers["color"].publish(write_image(header, frame.color))
            publishers["depth"].publish(write_image(header, frame.depth))


class ViewPublisher:
    """A `Spectator` that publishes its pictures, and keeps to the clock for a live viewer."""

    def __init__(self, node: TaskNode) -> None:
        self._node = node
        self._speed = node.parameter("speed")
        self._free = node.publisher(topics.VIEW)
        self._paced = node.publisher(topics.PACED_VIEW)
        self._simulated_seconds = 0.0
        self._shown_at = 0.0

    @property
    def watched(self) -> bool:
        """Whether anybody would see a picture."""
        return bool(self._free.get_subscription_count() or self._paced.get_subscription_count())

    def __call__(self, picture: Array, seconds: float) -> None:
        self._simulated_seconds += seconds
        stamp = Time(nanoseconds=round(self._simulated_seconds * 1e9)).to_msg()
        image = write_image(Header(stamp=stamp, frame_id="view"), picture)
        self._free.publish(image)
        if self._paced.get_subscription_count():
            self._node.stopping.wait(self._shown_at + seconds / self._speed - time.monotonic())
            self._shown_at = time.monotonic()
            self._paced.publish(image)


class SimBridge(TaskNode):
    """Serves `reset` and `execute_primitive`; publishes what a cell senses, truth and a view."""

    def run(self) -> None:
        """Serve until stopped."""
        setup = self.resolve_setup(scene=True)
        self._task = setup.task
        self._world = setup.task.make_world(setup.files)
        self._has_scene = False
        self._cameras = CameraDrivers(self, setup.task.make_perceiver().cameras)
        self._view = ViewPublisher(self)
        self._feedback = self.publisher(topics.FEEDBACK)
        self._truth = self.publisher(topics.TRUTH)
        rig = getattr(setup.config, "rig", None)
        self._joint_names = joint_names(rig) if isinstance(rig, Rig) else []
        self._joints = self.publisher(topics.JOINT_STATES)
        self.ros.create_service(Reset, topics.RESET, self._reset)
        server = ActionServer(self.ros, ExecutePrimitive, topics.EXECUTE_PRIMITIVE, self._execute)
        self.also_destroy.append(server)
        self.serve()

    def _reset(self, request: Any, response: Any) -> Any:
        try:
            key = read_key(request.episode)
            if key.split not in self._task.splits:
                raise unknown_choice("split", key.split, self._task.splits)
            response.stage = self._command(request.command_id, lambda: self._world.reset(key)).stage
            self._has_scene = True
        except RobotLearningError as error:
            response.error = str(error)
        return response

    def _execute(self, goal: Any) -> Any:
        try:
            action = read_action(goal.request.action)
            self._task.spec.check_action(action)
            if not self._has_scene:
                raise RobotLearningError(f"There is no scene yet. Call `{topics.RESET}` first.")
            outcome = self._command(goal.request.command_id, lambda: self._world.execute(action))
        except RobotLearningError as error:
            goal.abort()
            return ExecutePrimitive.Result(error=str(error))
        goal.succeed()
        return ExecutePrimitive.Result(
            executed=write_action(outcome.executed or action),
            stage=outcome.stage,
            terminated=bool(outcome.terminated),
            truncated=bool(outcome.truncated),
        )

    def _command(self, command_id: str, perform: Callable[[], Outcome]) -> Outcome:
        self._world.watch(self._view if self._view.watched else None)
        outcome = perform()
        ended = {"header": self.header(), "command_id": command_id}
        self._feedback.publish(RobotFeedback(**ended, arrays=write_arrays(outcome.feedback)))
        self._truth.publish(Truth(**ended, arrays=write_arrays(outcome.truth)))
        if self._joint_names and (joints := outcome.feedback.get("joints")) is not None:
            self._joints.publish(write_joint_state(ended["header"], self._joint_names, joints))
        self._cameras.show(self._world.capture())
        self.figures["last_command"] = command_id
        return outcome


NODE = SimBridge
