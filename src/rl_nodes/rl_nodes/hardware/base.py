"""The last stage before a mobile base's drivers: speed limits, the obstacle stop, and watchdogs."""

import math
from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np
from geometry_msgs.msg import Twist, Vector3
from nav_msgs.msg import Odometry

from rl_core.contracts.data import Array, CameraFrame
from rl_core.contracts.errors import InputError, RobotLearningError
from rl_core.control.driving import CollisionMonitor, approach_speed, camera_clock_lead
from rl_core.geometry.planar import seen_from
from rl_core.geometry.transform_tree import MissingTransform
from rl_core.perception.floor import FLOOR_REMEDY, MAX_FLOOR_ERROR, floor_height
from rl_core.storage.messages.drivers import driver_frame, driver_table_fault, read_planar
from rl_core.storage.messages.sensors import read_stamp
from rl_nodes.common.node import Node
from rl_nodes.hardware.camera_feed import CameraFeed
from rl_nodes.hardware.interlock import Interlock
from rl_nodes.hardware.safe_states import BaseAtRest
from rl_nodes.hardware.wiring import SENSOR_QOS, BaseWiring
from rl_nodes.messages import topics

_NEAR_METRES = 0.008  # within which a drive has arrived
_NEAR_RADIANS = 0.012  # within which a turn has arrived
_STALL_SECONDS = 1.0  # of odometry without progress, as against something that the camera missed
_TURN_STALL_SECONDS = 2.0
_SETTLE_SECONDS = 5.0  # after which a move that swings about its end is taken as it is
_GAP_SECONDS = 0.2  # of odometry for one command; more means that this process was held up
_COMMAND_SECONDS = 0.05  # at most, between two commands


class HardwareBase(Interlock):
    """Drives a base. Every wait raises `RobotLearningError` on a silent sensor or a stop."""

    def __init__(self, node: Node, wiring: BaseWiring) -> None:
        self._wheels = BaseAtRest(node, wiring)
        super().__init__(node, self._wheels)
        self._rig = wiring.rig
        drivers = wiring.rig.drivers
        self.tree = wiring.listen_to_tf()
        self.obstacles = CollisionMonitor(wiring.rig.base.radius, wiring.rig.base.obstacle_heights)
        self._feed = CameraFeed(node, wiring, next(iter(drivers.cameras)))
        self._poses: deque[tuple[int, Array]] = deque(maxlen=200)  # with their stamps
        self.odometry_frame = ""
        self._frame: tuple[int, CameraFrame] | None = None
        self._odometry_heard = 0.0
        self._frame_heard = 0.0
        self._simulated = wiring.simulated
        # The least ages that the stamps have had so far, in seconds.
        self._odometry_age = math.inf
        self._camera_age = math.inf
        self._has_seen_floor = False
        self._stalled = False  # until a turn shows that the odometry is alive
        self._lacks = ""  # why the newest frame was of no use
        topic = topics.Topic(wiring.name(drivers.odometry), Odometry, SENSOR_QOS)
        node.subscribe(topic, self._on_odometry)

    @property
    def pose(self) -> Array:
        """The newest odometry: x and y in metres, and the heading in radians."""
        return self._poses[-1][1]

    @property
    def stamp(self) -> int:
        """The newest odometry's stamp, in nanoseconds."""
        return self._poses[-1][0]

    def connect(self) -> CameraFrame:
        """Wait for every driver, and return a first frame."""
        node = self._node
        drivers = self._rig.drivers
        node.wait_for(
            f"a subscriber to {self._wheels.publisher.msg_type.__name__} on {drivers.cmd_vel} "
            "(see drivers.stamped)",
            self._wheels.is_ready,
        )
        self.take_over()
        self.halt()  # a run that was killed with its watchdog may have left it driving
        node.wait_for_clock()
        node.wait_for(f"Odometry on {drivers.odometry}", lambda: self._poses)
        self._feed.wait_until_heard()
        self.wait_for_watchdog()
        self.clock.tick()
        self._odometry_heard = self._frame_heard = self.clock.now
        frame = self.look()
        self.obstacles.check_frame(frame)
        return frame

    def _check_floor(self, frame: CameraFrame) -> None:
        """Raise `InputError` if the first floor that is seen is not where it is said to be."""
        if self._has_seen_floor or (height := floor_height(frame)) is None:
            return
        if abs(height) > MAX_FLOOR_ERROR:
            raise InputError(
                f"The camera sees the floor at z = {height:.2f} m, and so would misjudge "
                f"obstacles. {FLOOR_REMEDY}"
            )
        self._has_seen_floor = True

    def _on_odometry(self, message: Any) -> None:
        is_new = not self._poses or read_stamp(message) != self.stamp
        if is_new and np.isfinite(pose := read_planar(message.pose.pose)).all():
            self._poses.append((read_stamp(message), pose))
            self._odometry_age = min(self._odometry_age, (self._node.now() - self.stamp) / 1e9)
            self.odometry_frame = message.header.frame_id
            self._odometry_heard = self.clock.now

    def _on_odometry_clock(self, stamp: int) -> int:
        """Convert a frame's stamp, in nanoseconds."""
        self._camera_age = min(self._camera_age, (self._node.now() - stamp) / 1e9)
        if self._simulated:  # there is one clock, though we hear of it late
            return stamp
        return stamp - round(1e9 * camera_clock_lead(self._camera_age, self._odometry_age))

    def _take_frame(self) -> None:
        feed = self._feed
        if feed.missing():
            return
        stamp = self._on_odometry_clock(min(feed.stamp(part) or 0 for part in feed.pictures))
        messages = feed.messages()
        try:
            frame = driver_frame(self._rig, feed.camera, messages, self.tree, np.empty(0))
        except MissingTransform as error:
            self._lacks = f" There is no {error}."
            return
        except InputError as error:
            self._lacks = f" {error}"
            feed.skip(str(error))
            return
        if not self._has_seen_floor:
            fault = driver_table_fault(self._rig, frame, messages)
            if fault and fault.is_explained:
                raise InputError(fault.message)
        feed.forget_pictures()
        _, pose_then = min(self._poses, key=lambda each: abs(each[0] - stamp))
        self.obstacles.see(frame, pose_then)
        self._frame = (stamp, frame)
        self._frame_heard = self.clock.now
        self._lacks = ""

    def spin(self, *, watching: bool = True) -> None:
        """Hear the sensors once. Raise after a stop or, when `watching`, if one is silent."""
        super().spin()
        self._take_frame()
        if not watching:
            return
        safety = self._rig.safety
        if self.clock.now - self._frame_heard > safety.camera_seconds:
            raise RobotLearningError(
                f"The camera has given no frame for {safety.camera_seconds:g} s.{self._lacks}"
            )
        if self.clock.now - self._odometry_heard > safety.stale_seconds:
            raise RobotLearningError(
                f"The odometry has been silent for {safety.stale_seconds:g} s."
            )

    def _send(self, speed: float, turn_rate: float) -> None:
        twist = Twist(linear=Vector3(x=float(speed)), angular=Vector3(z=float(turn_rate)))
        if speed or turn_rate:
            self.check_may_move()
            self.promise(self._rig.safety.stale_seconds)
            self._wheels.publish(twist)
        else:
            self._wheels.publish(twist)
            self.promise(math.inf)

    def _send_and_wait(self, speed: float, turn_rate: float) -> None:
        """Command a velocity until the next odometry."""
        self._send(speed, turn_rate)
        stamp = self.stamp
        due = self.clock.now + _COMMAND_SECONDS
        while self.stamp == stamp and self.clock.now < due:
            self.spin()

    def _approach(self, remaining: Callable[[], float], *, turning: bool) -> float:
        """Turn or drive until nothing remains. Return what does, if it stalled or never settled."""
        base = self._rig.base
        if turning:
            top = base.max_turn_rate
            acceleration = base.max_turn_acceleration
            near = _NEAR_RADIANS
            stall_seconds = _TURN_STALL_SECONDS
        else:
            top = base.max_speed
            acceleration = base.max_acceleration
            near = _NEAR_METRES
            stall_seconds = _STALL_SECONDS
        longest = abs(remaining()) / top + top / acceleration + _SETTLE_SECONDS
        commanded = self.stamp
        rested_at = self.pose
        elapsed = 0.0  # seconds of odometry
        still = 0.0  # those since the base last moved
        while abs(left := remaining()) > near and still < stall_seconds and elapsed < longest:
            passed = min(abs(self.stamp - commanded) / 1e9, _GAP_SECONDS)
            commanded = self.stamp
            elapsed += passed
            still += passed
            ahead, _, turned = seen_from(rested_at, self.pose)
            if abs(turned if turning else ahead) > near / 2:
                rested_at = self.pose
                still = 0.0
            ramp = acceleration * (elapsed + _COMMAND_SECONDS)
            speed = approach_speed(left, min(top, ramp), acceleration)
            if turning:
                # A loaded base does not turn at a low rate, so that rises while it stands still.
                breakaway = min(top, acceleration * (still - _GAP_SECONDS))
                self._send_and_wait(0, math.copysign(max(abs(speed), breakaway), speed))
            else:
                self._send_and_wait(speed, 0)
        self.stand()
        return abs(left)

    def stand(self) -> None:
        """Command no motion until the next odometry."""
        self._send_and_wait(0, 0)

    def drive(self, turn: float, forward: float) -> Array:
        """Turn, and then drive as far of `forward` as is free. Return the move that was made."""
        start = self.pose
        if turn:
            left = self._approach(
                lambda: math.remainder(start[2] + turn - self.pose[2], math.tau), turning=True
            )
            has_turned = abs(seen_from(start, self.pose)[2]) > _NEAR_RADIANS / 2
            if left > _NEAR_RADIANS and not has_turned:
                raise RobotLearningError("The base does not turn. Check its motors and odometry.")
            self._stalled = False
        turned = self.pose

        def ahead() -> float:
            left = forward - seen_from(turned, self.pose)[0]
            return max(min(left, self.obstacles.free_ahead(self.pose)), 0)

        if forward and not self._stalled:
            self._stalled = self._approach(ahead, turning=False) > forward / 4
        return np.array([seen_from(start, self.pose)[2], seen_from(turned, self.pose)[0]])

    def look(self) -> CameraFrame:
        """Stand still, and return a frame that is taken from now on."""
        after = self.stamp
        deadline = self.clock.now + 2 * self._rig.safety.camera_seconds
        while self._frame is None or self._frame[0] < after:
            self.stand()
            if self.clock.now > deadline:
                raise RobotLearningError("The camera's stamps lag the odometry's. Check its clock.")
        self._check_floor(self._frame[1])
        return self._frame[1]
