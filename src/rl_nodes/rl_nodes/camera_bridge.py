"""Gives perception the first frames after each command, in one form whatever the drivers' own."""

from typing import Any

import numpy as np
from rclpy.time import Time

from rl_core.contracts.data import Array, CameraFrame
from rl_core.contracts.errors import InputError, RobotLearningError
from rl_core.geometry.transform_tree import MissingTransform
from rl_core.perception.cloud import has_depth
from rl_core.storage.messages import read_arrays
from rl_core.storage.messages.drivers import driver_frame, driver_table_fault
from rl_core.storage.messages.sensors import read_stamp
from rl_core.storage.rig_files import without_drivers
from rl_nodes.common.camera_publisher import CameraPublisher
from rl_nodes.common.node import Node
from rl_nodes.common.settings_check import SettingsCheck, settings_of_rig
from rl_nodes.common.timeouts import DeadlineClock
from rl_nodes.hardware.camera_feed import BEST_EFFORT_LOSS, CameraFeed
from rl_nodes.hardware.wiring import Wiring
from rl_nodes.messages import topics

_REMEDY = "Check its driver with `rl doctor`."
_FIRST_TF_SECONDS = 10.0  # a fixed camera's pose may be sent seldom


class CameraBridge(Node):
    """Relays the cameras' frames. It fails once a camera falls silent, which stops the robot."""

    def run(self) -> None:
        wiring = Wiring(self)
        self._rig = wiring.rig
        self._tree = wiring.listen_to_tf()
        SettingsCheck(self, settings_of_rig(without_drivers(self._rig)))
        self._feeds = [CameraFeed(self, wiring, camera) for camera in self._rig.cameras]
        self._clock = DeadlineClock(self)
        self._limit = self._rig.safety.camera_seconds
        self._heard: dict[str, tuple[int, float]] = {}  # by topic: a count, and since when
        self._command: Any = None
        self._placed: set[str] = set()  # the cameras that have seen the table where it belongs
        for feed in self._feeds:
            feed.wait_until_heard()
        self._frames(0, np.zeros(self._rig.joints_shape))  # a missing transform shows now
        cameras = CameraPublisher(self, list(self._rig.cameras))
        self.wait_for("perception to subscribe", cameras.are_heard)
        self.subscribe(topics.FEEDBACK, self._on_feedback)
        while True:
            self.status = "ready"
            self._spin()
            if (command := self._command) is not None:
                self._command = None
                after = read_stamp(command)
                frames = self._frames(after, read_arrays(command.arrays)["joints"])
                newest = max(
                    feed.stamp(part) or 0 for feed in self._feeds for part in feed.pictures
                )
                cameras.publish(frames, Time(nanoseconds=newest).to_msg())

    def _on_feedback(self, message: Any) -> None:
        self._command = message

    def _spin(self) -> None:
        self.check_stopping()
        self.spin_once()
        self._clock.tick()
        for feed in self._feeds:
            for part in feed.pictures:
                name = feed.names[part]
                count = feed.counts[part]
                now = self._clock.now
                if self._heard.get(name, (None,))[0] != count:
                    self._heard[name] = count, now
                if now - self._heard[name][1] > self._limit:
                    loss = f" {BEST_EFFORT_LOSS}" if feed.is_best_effort(part) else ""
                    raise RobotLearningError(
                        f"The camera {feed.camera} has stopped: nothing came on {name} for "
                        f"{self._limit:g} s. {_REMEDY}{loss}"
                    )

    def _frames(self, after: int, joints: Array) -> list[CameraFrame]:
        for feed in self._feeds:
            feed.forget_pictures()
        return [self._frame(feed, after, joints) for feed in self._feeds]

    def _frame(self, feed: CameraFeed, after: int, joints: Array) -> CameraFrame:
        """Return the first good frame. Bad ones are skipped for as long as silence would be."""
        is_carried = bool(self._rig.cameras[feed.camera].arm)
        deadline = None
        while True:
            self._wait_for_pictures(feed, after)
            is_late = deadline is not None and self._clock.now > deadline
            try:
                frame, messages = self._decoded(feed, after, joints)
            except InputError as error:
                if is_late:
                    raise InputError(f"No frame of {feed.camera} can be used. {error}") from error
                feed.skip(str(error))
            else:
                # A carried camera may be too close to measure, and others may make up for this one.
                if is_carried or (is_late and len(self._feeds) > 1) or has_depth(frame.depth).any():
                    break
                if is_late:
                    raise InputError(f"The depth of {feed.camera} is all holes. Check its range.")
                feed.skip("Every pixel of the depth is a hole.")
            deadline = deadline or self._clock.now + self._limit
        if after or not is_carried:  # the joints are unknown before the first command
            self._check_table(frame, messages)
        return frame

    def _wait_for_pictures(self, feed: CameraFeed, after: int) -> None:
        # Twice the limit, so that a camera that has stopped is told as such.
        deadline = self._clock.now + 2 * self._limit
        while missing := feed.missing(after):
            self._wait(deadline, f"{missing[0]} stamped after the last move; is its clock behind?")

    def _decoded(
        self, feed: CameraFeed, after: int, joints: Array
    ) -> tuple[CameraFrame, dict[str, Any]]:
        messages = feed.messages()
        deadline = self._clock.now + (self._limit if after else max(self._limit, _FIRST_TF_SECONDS))
        while True:
            try:
                return driver_frame(self._rig, feed.camera, messages, self._tree, joints), messages
            except MissingTransform as error:
                self._wait(deadline, f"{error}.")
                if not after:  # tf may have been heard only since these pictures
                    messages = feed.messages()

    def _check_table(self, frame: CameraFrame, messages: dict[str, Any]) -> None:
        """A wrong unit or frame would send the arms to the wrong places."""
        if frame.camera in self._placed:
            return
        if (fault := driver_table_fault(self._rig, frame, messages)) is None:
            self._placed.add(frame.camera)
        elif fault.is_explained:
            raise InputError(fault.message)
        elif not self._rig.cameras[frame.camera].arm:
            self.warn(fault.message)

    def _wait(self, deadline: float, what: str) -> None:
        self.status = f"waiting for {what}"
        self._spin()
        if self._clock.now > deadline:
            raise RobotLearningError(f"There is no {what} {_REMEDY}")


NODE = CameraBridge
