"""Gives perception the first frames after each command, in one form whatever the drivers' own."""

from typing import Any

import numpy as np
from rclpy.time import Time

from rl_core.contracts.data import Array, CameraFrame
from rl_core.contracts.errors import RobotLearningError
from rl_core.geometry.transform_tree import MissingTransform
from rl_core.storage.messages import read_arrays
from rl_core.storage.messages.drivers import driver_frame
from rl_core.storage.messages.sensors import read_stamp
from rl_nodes.common.camera_publisher import CameraPublisher
from rl_nodes.common.node import Node
from rl_nodes.common.settings_check import SettingsCheck, settings_of_rig
from rl_nodes.common.timeouts import DeadlineClock
from rl_nodes.hardware.camera_feed import BEST_EFFORT_LOSS, CameraFeed
from rl_nodes.hardware.wiring import Wiring
from rl_nodes.messages import topics

_REMEDY = "Check its driver with `rl doctor`."


class CameraBridge(Node):
    """Relays the cameras' frames. It fails once a camera falls silent, which stops the robot."""

    def run(self) -> None:
        wiring = Wiring(self)
        self._rig = wiring.rig
        self._tree = wiring.listen_to_tf()
        SettingsCheck(self, settings_of_rig(self._rig.geometry))
        self._feeds = [CameraFeed(self, wiring, camera) for camera in self._rig.cameras]
        self._clock = DeadlineClock(self)
        self._limit = self._rig.safety.camera_seconds
        self._heard: dict[str, tuple[int, float]] = {}  # by topic: a count, and since when
        self._command: Any = None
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
        # Twice the limit, so that a camera that has stopped is told as such.
        deadline = self._clock.now + 2 * self._limit
        while missing := feed.missing(after):
            self._wait(deadline, f"{missing[0]} stamped after the last move; is its clock behind?")
        messages = feed.messages()
        deadline = self._clock.now + self._limit
        while True:
            try:
                return driver_frame(self._rig, feed.camera, messages, self._tree, joints)
            except MissingTransform as error:
                self._wait(deadline, f"{error}.")
                if not after:  # tf may have been heard only since these pictures
                    messages = feed.messages()

    def _wait(self, deadline: float, what: str) -> None:
        self.status = f"waiting for {what}"
        self._spin()
        if self._clock.now > deadline:
            raise RobotLearningError(f"There is no {what} {_REMEDY}")


NODE = CameraBridge
