"""The fake drivers of a workcell. It also plays the person who lays things on the table."""

import time
from functools import partial

import numpy as np

from rl_core.capabilities import HasFakeArmScene
from rl_core.contracts.data import Array, EpisodeKey, Stream
from rl_core.control.moves import ToolPose
from rl_core.geometry.kinematics import UP
from rl_core.geometry.meshes import obstacles_in_sight
from rl_core.perception.charuco import BOARD_CHORE, parse_board
from rl_core.sim.fake_drivers.arm_scene import PERIOD, EmptyArmScene, FakeArmScene
from rl_core.sim.fake_drivers.arms import FakeArms
from rl_core.sim.fake_drivers.cameras import FakeCamera, HeldBoard
from rl_core.sim.fake_drivers.fingers import FakeFingers
from rl_core.sim.rendering.posed_arms import ArmPoser
from rl_core.storage.messages import read_key
from rl_interfaces.srv import AnswerPrompt
from rl_nodes.fake_drivers.arm import FakeArmDriver
from rl_nodes.fake_drivers.broadcasters import Broadcasters
from rl_nodes.fake_drivers.camera import FakeCameraDriver
from rl_nodes.fake_drivers.grippers import make_fake_gripper, serve_switches
from rl_nodes.fake_drivers.node import FakeDriversNode
from rl_nodes.hardware.wiring import Wiring
from rl_nodes.messages import topics
from rl_nodes.messages.prompts import ACTION, ENABLE, MOVE

_TICK_SECONDS = 0.02  # of the wall clock, between two bursts of readings
# Always the same: given another timeout, rclpy starts over, and an open goal starves the rest.
_SPIN_SECONDS = 0.005
_TABLE_STIFFNESS = 3000.0  # N/m, of the table and the arm together
_CALM_TICKS = 2
# Over this many newtons a guard may be about to trip, and `speed` would magnify the bridge's delay.
_FIRM_FORCE = 6.0
# From a chore to its answer. The bridge's clock lags ours, and a frame from before the chore would
# pass for one taken after an answer that came at once.
_ANSWER_DELAY_TICKS = 10


class SimDrivers(FakeDriversNode):
    """Simulates arms, tools and cameras by the wall clock or, with `own_clock`, at `speed`."""

    _hardest_landing = 0.0  # N

    def run(self) -> None:
        self._wiring = wiring = Wiring(self)
        self._rig = wiring.rig
        self._scene = self._make_scene()
        self._bodies = FakeArms(self._rig)
        self._posers = {name: ArmPoser(arm) for name, arm in self._rig.arms.items()}
        self._on = dict.fromkeys(self._rig.arms, False)
        self._board: HeldBoard | None = None
        self._arms: dict[str, FakeArmDriver] = {}
        self._cameras = {
            name: FakeCameraDriver(self, wiring, name, partial(self._fault, name))
            for name in self._rig.cameras
        }
        for name, camera in self._cameras.items():
            self._capture(name, camera.optics)  # compiles, which would later look like a fault
        self._connect()
        calm_ticks = 0
        goals = 0
        while not self._is_over():
            due = time.monotonic() + _TICK_SECONDS
            while time.monotonic() < due:
                self.spin_once(_SPIN_SECONDS)
            # Goals that were sent together arrive apart, which `speed` must not magnify.
            calm_ticks = _CALM_TICKS if goals != self._goals else calm_ticks - 1
            goals = self._goals
            slowly = calm_ticks > 0 or self._is_urgent
            self._tick(self._steps(1 if slowly else self.parameter("speed")))
        if self._goals:
            share = max(arm.speed_share for arm in self._bodies.arms.values())
            self.say(
                f"In {self._goals} trajectories, joints reached {share:.0%} of their top speed."
            )
        if self._hardest_landing:
            self.say(f"A tool pressed on the table with {self._hardest_landing:.0f} N.")

    def _make_scene(self) -> FakeArmScene:
        if not self.parameter("task"):
            return EmptyArmScene()
        setup = self.resolve_setup(scene=True)
        task = setup.capability(HasFakeArmScene, "has no scene for drivers:=sim")
        scene = task.make_stand_in(setup.files)
        stream = Stream.TEST if setup.saved_starts else Stream.VALIDATION
        scene.do_chore("", EpisodeKey(stream, setup.split(None), 0, 0))  # compiles
        return scene

    def _connect(self) -> None:
        wiring = self._wiring
        drivers = self._rig.drivers.arms
        for name, arm in self._bodies.arms.items():
            self._arms[name] = FakeArmDriver(self, wiring, name, arm, partial(self._fault, name))
        self._fingers = {
            name: FakeFingers(self._rig.arms[name], self._scene, name, partial(self._switch, name))
            for name, driver in drivers.items()
            if driver.gripper
        }
        self._grippers = [
            make_fake_gripper(self, wiring, name, fingers)
            for name, fingers in self._fingers.items()
        ]
        serve_switches(self, wiring, self._switch)
        self._broadcasters = Broadcasters(self, wiring, self._arms, self._fault)
        self._join_graph()
        self._answers = self.ros.create_client(AnswerPrompt, topics.ANSWER)
        self._is_laid = False  # until the first chore, the scene is one that served to compile
        self._done = ""  # the id of a chore that is not yet answered
        self._ticks_since_done = 0
        self.status = "ready"

    @property
    def _goals(self) -> int:
        return sum(arm.goals for arm in self._arms.values())

    def _force(self, arm: str) -> Array:
        """Return what presses on a tool, the table too; (3,) newtons, world frame."""
        body = self._bodies.arms[arm]
        tip, _ = body.kinematics.tool(body.joints)
        depth = max(self._rig.simulation.table_height - tip[2], 0.0)
        self._hardest_landing = max(self._hardest_landing, _TABLE_STIFFNESS * depth)
        return np.asarray(self._scene.force(arm) + _TABLE_STIFFNESS * depth * UP)

    @property
    def _is_urgent(self) -> bool:
        """Whether the bridge may be about to stop a moving arm, for a force or a fault."""
        return any(
            self._fault(name)
            or (arm.driver.wrench and np.linalg.norm(self._force(name)) > _FIRM_FORCE)
            for name, arm in self._arms.items()
            if not self._bodies.arms[name].done
        )

    def _fault(self, name: str) -> str:
        quirks = self._rig.simulation
        due = quirks.faults_after == 0 or self._goals > quirks.faults_after
        return quirks.faults.get(name, "") if due else ""

    def _switch(self, arm: str, on: bool) -> bool:
        if on != self._on[arm]:
            switched = {f"{arm}_tool": "on" if on else "off", f"{arm}_switched_at": time.time()}
            self.diagnostics = self.diagnostics | switched
            self.publish_diagnostics()
        self._on[arm] = on
        return self._scene.switch(arm, on)

    def _steps(self, speed: float) -> int:
        if self._clock:
            return max(round(speed * _TICK_SECONDS / PERIOD), 1)
        behind = round((time.time_ns() - self._nanoseconds) / 1e9 / PERIOD)
        steps = min(max(behind, 1), 10)
        self._nanoseconds += round(1e9 * PERIOD) * (behind - steps)  # time that is lost
        return steps

    def _tick(self, steps: int) -> None:
        scalings = {name: arm.scaling for name, arm in self._arms.items()}
        bodies = self._bodies.arms
        before = {name: body.joints for name, body in bodies.items()}
        paths = self._bodies.step(steps, scalings)
        self._scene.watch(self._view if self._is_laid and self._view.wants_pictures else None)
        tools = {}
        for name, path in paths.items():
            kinematics = bodies[name].kinematics
            tips, directions = kinematics.tool(path)
            tools[name] = ToolPose(tips, directions, kinematics.roll(path)[:, None])
        self._scene.follow(tools)
        began = self._nanoseconds
        self._nanoseconds += round(1e9 * PERIOD) * steps
        self._publish_clock()
        for name, fingers in self._fingers.items():
            fingers.step(steps * PERIOD, tools[name].position[-1])
        self._broadcasters.publish(
            (began, self._nanoseconds),
            {name: np.vstack([before[name], path]) for name, path in paths.items()},
            {name: self._force(name) for name in self._arms},
        )
        for arm in self._arms.values():
            arm.finish_goal()
        for gripper in self._grippers:
            gripper.update()
        for name, camera in self._cameras.items():
            camera.update(self._joints(), partial(self._capture, name))
        self._view.show_scene()
        self._do_chore()
        self._answer_chore()
        self._report()

    def _report(self) -> None:
        """A change is told at once, for whoever waits for the moment to interfere."""
        moving = [name for name, body in self._bodies.arms.items() if not body.done]
        values = {
            "trajectories": self._goals,
            "moving": " ".join(moving),
            **{f"{name}_cancelled_at": arm.cancelled_at for name, arm in self._arms.items()},
        }
        if not values.items() <= self.diagnostics.items():
            self.diagnostics = self.diagnostics | values
            self.publish_diagnostics()

    def _joints(self) -> Array:
        return np.array([self._bodies.arms[name].joints for name in sorted(self._rig.arms)])

    def _capture(self, name: str, optics: FakeCamera) -> tuple[Array, Array]:
        conditions, things = self._scene.sight(name)
        bodies = self._bodies.arms
        joints = self._joints()
        arms = [self._posers[k].near(bodies[k].joints, self._on[k]).surface for k in bodies]
        arms += obstacles_in_sight(self._rig)
        board = self._board.placed(joints) if self._board else None
        if self._arms and self._truth.get_subscription_count():
            self._publish_truth(self._scene.truth())
        return optics.capture(joints, conditions, (arms, things), board)

    def _do_chore(self) -> None:
        prompt = self._prompt
        if not (prompt and prompt.id and self._answers.service_is_ready()):
            return
        self._prompt = None
        if prompt.kind in (ENABLE, ACTION, MOVE):
            return  # these are a real person's
        if prompt.kind == BOARD_CHORE:
            board = parse_board(self.parameter("board"))
            camera = self.parameter("camera")
            self._board = HeldBoard(self._rig, camera, self.parameter("arm"), board)
        else:
            self._scene.do_chore(prompt.kind, read_key(prompt.episode))
            self._is_laid = True
            self._view.scene = self._scene
        self._done = prompt.id
        self._ticks_since_done = 0

    def _answer_chore(self) -> None:
        self._ticks_since_done += 1
        if self._done and self._ticks_since_done > _ANSWER_DELAY_TICKS:
            self._answers.call_async(AnswerPrompt.Request(id=self._done, verdict="approve"))
            self._done = ""


NODE = SimDrivers
