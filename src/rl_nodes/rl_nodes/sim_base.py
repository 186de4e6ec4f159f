"""The fake drivers of a mobile base. It also plays its localisation, and the person at RViz."""

import time
from typing import Any

import numpy as np
from geometry_msgs.msg import Point, Pose, PoseStamped, Quaternion, Twist, TwistStamped
from nav_msgs.msg import Odometry
from rclpy.qos import QoSProfile
from rclpy.time import Time
from tf2_msgs.msg import TFMessage
from transforms3d.euler import euler2mat

from rl_core.capabilities import HasFakeBaseScene
from rl_core.contracts.data import CameraFrame, EpisodeKey, Stream
from rl_core.contracts.data import Pose as SpatialPose
from rl_core.contracts.errors import InputError
from rl_core.geometry.cameras import intrinsics_matrix
from rl_core.geometry.planar import Planar, on_floor, placed_in, seen_from
from rl_core.geometry.poses import compose, matrix_from_pose
from rl_core.sim.fake_drivers.base_scene import EmptyBaseScene, FakeBaseScene
from rl_core.sim.fake_drivers.localiser import DriftingLocaliser
from rl_core.sim.rendering.sensor_noise import SensorNoise
from rl_core.sim.rendering.tilt import TiltedCamera
from rl_core.storage.messages import read_key
from rl_core.storage.messages.drivers import read_planar
from rl_core.storage.messages.sensors import read_stamp
from rl_nodes.fake_drivers.node import FakeDriversNode
from rl_nodes.hardware.wiring import BaseWiring, camera_type
from rl_nodes.messages import topics
from rl_nodes.messages.sensors import write_camera_info, write_image, write_transform

_TICK = 0.04  # seconds
_SETTLING_TICKS = 5  # from laying a scene to sending its goal
_MAP = "map"
_ODOMETRY = "odom"
_OPTICAL = "camera_color_optical_frame"


def _write_pose(pose: Planar) -> Pose:
    flat = on_floor(pose)
    x, y, _ = flat.position
    _, _, z, w = flat.quaternion_xyzw
    return Pose(position=Point(x=x, y=y), orientation=Quaternion(z=z, w=w))


class SimBase(FakeDriversNode):
    """Simulates a base. With `own_clock`, a prompt command lets it hurry, up to `speed`."""

    def run(self) -> None:
        wiring = BaseWiring(self)
        self._rig = wiring.rig
        self._scene = self._make_scene()
        self._localise(np.random.default_rng(0))
        self._odometry = np.zeros(3)
        self._ticks = 0
        self._commands = 0
        self._commanded_at = 0
        self._velocity = (0.0, 0.0)
        self._goal_due = 0
        self._connect(wiring)
        self._capture()  # compiles, which would later look like a fault
        self.status = "ready"
        began = time.monotonic()
        while not self._is_over():
            answered = self._commands
            soonest = began + _TICK / self.parameter("speed")
            while (now := time.monotonic()) < began + _TICK:
                if self._clock and self._commands > answered and now >= soonest:
                    break
                self.spin_once(0.002)
            began = time.monotonic()
            self._tick()

    def _make_scene(self) -> FakeBaseScene:
        if not self.parameter("task"):
            return EmptyBaseScene()
        setup = self.resolve_setup(scene=True)
        task = setup.capability(HasFakeBaseScene, "has no scene for drivers:=sim")
        scene = task.make_stand_in(setup.files)
        scene.lay(EpisodeKey(Stream.VALIDATION, setup.split(None), 0, 0))
        return scene

    def _localise(self, rng: np.random.Generator) -> None:
        self._localiser = DriftingLocaliser(self._rig.simulation.localiser_drift, rng)

    def _connect(self, wiring: BaseWiring) -> None:
        drivers = wiring.rig.drivers
        publish = self.ros.create_publisher
        name = wiring.name
        (self._camera,) = wiring.rig.cameras.values()
        (camera,) = drivers.cameras.values()
        self._mount = self._camera.world_from_camera
        kinds = {part: camera_type(part, topic) for part, topic in camera.topics.items()}
        assert self._mount
        if [kind.__name__ for kind in kinds.values()] != ["Image", "CameraInfo", "Image"]:
            raise InputError(
                "drivers:=sim has only a camera with plain colour and aligned depth. Give it the "
                "camera of config/rigs/mobile_base.yaml."
            )
        askew = euler2mat(*wiring.rig.simulation.camera_tilt, 0)
        turn = askew @ matrix_from_pose(self._mount)[:3, :3]
        self._tilted = TiltedCamera(intrinsics_matrix(self._camera), turn)
        self._pictures = {k: publish(kind, name(camera.topics[k]), 2) for k, kind in kinds.items()}
        self._odometries = publish(Odometry, name(drivers.odometry), 10)
        self._goals = publish(PoseStamped, name(drivers.goal), 1)
        self._tf, static = map(self.publisher, wiring.tf_topics())
        static.publish(TFMessage(transforms=self._fixed_links(self._mount)))
        self._join_graph()
        kind = TwistStamped if drivers.stamped else Twist
        newest = QoSProfile(depth=1)
        self.subscribe(topics.Topic(name(drivers.cmd_vel), kind, newest), self._on_command)
        self.subscribe(topics.Topic(name(drivers.goal), PoseStamped, newest), self._on_goal)

    def _fixed_links(self, mount: SpatialPose) -> list[Any]:
        quirks = self._rig.simulation
        header = self.header(self._rig.drivers.world_frame)
        floor = SpatialPose((0.0, 0.0, -quirks.frame_height), (0.0, 0.0, 0.0, 1.0))
        camera = write_transform(header, _OPTICAL, compose(floor, mount))
        footprint = write_transform(header, "base_footprint", floor)
        return [camera, footprint] if quirks.footprint else [camera]

    def _is_fresh(self, stamp: int) -> bool:
        timeout = self._rig.simulation.command_timeout
        return not timeout or self.now() - stamp <= 1e9 * timeout

    def _on_command(self, message: Any) -> None:
        """As in diff_drive_controller, a stamp gives a command's age, and zero means now."""
        is_stamped = self._rig.drivers.stamped
        stamp = read_stamp(message) if is_stamped else 0
        stamp = stamp or self.now()
        twist = message.twist if is_stamped else message
        self._commands += 1
        if not self._is_fresh(stamp):
            return
        velocity = twist.linear.x, twist.angular.z
        if any(velocity) != any(self._velocity):
            # It is told at once, for whoever waits for the moment to interfere.
            stopped_at = 0.0 if any(velocity) else time.time()
            self.diagnostics = {
                "moving": "base" if any(velocity) else "",
                "base_stopped_at": stopped_at,
            }
            self.publish_diagnostics()
        self._velocity = velocity
        self._commanded_at = stamp

    def _on_goal(self, goal: Any) -> None:
        place = read_planar(goal.pose)
        if goal.header.frame_id != _MAP:
            place = placed_in(self._scene.pose, seen_from(self._odometry, place))
        try:
            self._scene.aim(place[:2])
        except InputError as error:
            self.warn(str(error))

    def _has_fault(self, fault: str) -> bool:
        quirks = self._rig.simulation
        return quirks.fault == fault and self._commands > quirks.fault_after

    def _tick(self) -> None:
        quirks = self._rig.simulation
        self._ticks += 1
        if self._clock:
            self._nanoseconds += round(1e9 * _TICK)
        else:
            self._nanoseconds = time.time_ns() + round(1e9 * quirks.clock_offset)
        speed, turn_rate = self._velocity if self._is_fresh(self._commanded_at) else (0.0, 0.0)
        forward = speed * _TICK
        turn = turn_rate * _TICK
        if abs(turn) < quirks.least_turn_rate * _TICK:
            turn = 0.0
        driven = self._scene.move(turn, forward)
        gain = 0.0 if self._has_fault("frozen_odometry") else 1 + quirks.odometry_error
        turned = placed_in(self._odometry, (0, 0, gain * turn))
        self._odometry = placed_in(turned, (gain * driven, 0, 0))
        self._send_goal()
        self._publish_clock()
        self._localiser.advance(driven)
        drift = placed_in(
            self._localiser.locate(self._scene.pose), seen_from(self._odometry, (0, 0, 0))
        )
        link = write_transform(self.header(_MAP), _ODOMETRY, on_floor(drift))
        self._tf.publish(TFMessage(transforms=[link]))
        if not (forward or turn):
            self._publish_truth(self._scene.truth())
        ticks_per_frame = round(1 / quirks.camera_rate / _TICK)
        if self._ticks % ticks_per_frame == 0 and not self._has_fault("no_frames"):
            self._publish_frame(moving=bool(forward or turn))
        if not self._has_fault("no_odometry"):
            message = Odometry(header=self.header(_ODOMETRY), child_frame_id="base_link")
            message.pose.pose = _write_pose(self._odometry)
            message.twist.twist.linear.x = driven / _TICK
            message.twist.twist.angular.z = turn / _TICK
            self._odometries.publish(message)

    def _send_goal(self) -> None:
        prompt = self._prompt
        if prompt and prompt.kind == topics.GOAL and self._goals.get_subscription_count() > 1:
            key = read_key(prompt.episode)
            self._goal = self._scene.lay(key)
            self._localise(key.rng("localiser"))
            self._prompt = None
            self._goal_due = self._ticks + _SETTLING_TICKS
        if self._ticks == self._goal_due:
            pose = _write_pose((*self._goal, 0))
            self._goals.publish(PoseStamped(header=self.header(_MAP), pose=pose))

    def _capture(self) -> CameraFrame:
        assert self._mount
        quirks = self._rig.simulation
        intrinsics = intrinsics_matrix(self._camera)
        level = self._scene.photograph(self._mount.position, self._tilted.level_intrinsics)
        color, depth = self._tilted.view(*level)
        depth[depth < quirks.nearest_depth] = np.inf
        noise = SensorNoise(quirks.depth_noise, holes=0.01, edge_holes=0.2, color=2.0)
        color, depth = noise.apply(color, depth, self._ticks)
        return CameraFrame("", color, depth, intrinsics, self._mount)

    def _publish_frame(self, *, moving: bool) -> None:
        frame = self._capture()
        header = self.header(_OPTICAL)
        if not self._clock:  # the camera is on our computer, and not on the base's
            ahead = round(1e9 * self._rig.simulation.clock_offset)
            header.stamp = Time(nanoseconds=self.now() - ahead).to_msg()
        millimetres = np.rint(1000 * frame.depth.clip(0, 65)).astype(np.uint16)
        self._pictures["info"].publish(write_camera_info(header, frame))
        self._pictures["color"].publish(write_image(header, frame.color))
        self._pictures["depth"].publish(write_image(header, millimetres))
        if moving and self._view.watched:
            self._view(frame.color, 1 / self._rig.simulation.camera_rate)


NODE = SimBase
