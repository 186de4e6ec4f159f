"""Checks a rig's drivers against its file, and moves nothing: `rl doctor --rig FILE`."""

import time
from collections.abc import Iterator

import numpy as np

from rl_core.contracts.errors import RobotLearningError
from rl_nodes.common.node import Node
from rl_nodes.common.timeouts import DeadlineClock, Heartbeats
from rl_nodes.hardware.arm_checks import ArmChecks
from rl_nodes.hardware.base_checks import BaseChecks
from rl_nodes.hardware.camera_checks import CameraChecks
from rl_nodes.hardware.findings import Finding, judged
from rl_nodes.hardware.middleware_checks import drivers_ros, our_ros
from rl_nodes.hardware.wiring import Wiring, any_wiring

_LISTEN_SECONDS = 3.0
_SPIN_SECONDS = 0.01
_FAKE_DRIVERS_SECONDS = 600.0


class Doctor(Node):
    """Listens for a while, then prints a checklist. It fails if any item does."""

    must_finish = True

    def run(self) -> None:
        wiring = any_wiring(self)
        tree = wiring.listen_to_tf()
        robot = (
            ArmChecks(self, wiring, tree)
            if isinstance(wiring, Wiring)
            else BaseChecks(self, wiring)
        )
        cameras = CameraChecks(self, wiring, tree)
        self.say(f"Listening to the drivers of {wiring.path}.")
        if wiring.simulated:  # it may first have to compile
            nodes = Heartbeats(self, DeadlineClock(self)).statuses
            name = "sim_drivers" if isinstance(wiring, Wiring) else "sim_base"
            for _ in self._spinning(_FAKE_DRIVERS_SECONDS):
                if nodes.get(name) == "ready":
                    break
        for _ in self._spinning(self.parameter("timeout")):
            robot.listen()
            if all([robot.all_heard(), cameras.all_heard()]):
                break
        robot.start_counting()
        cameras.start_counting()
        for _ in self._spinning(_LISTEN_SECONDS):
            robot.listen()
            cameras.note_delays()
        joints = robot.joints() if isinstance(robot, ArmChecks) else np.empty(0)
        findings = [
            our_ros(),
            *self._clock_findings(),
            *drivers_ros(robot.offers(), has_services=isinstance(robot, ArmChecks)),
            *robot.findings(_LISTEN_SECONDS),
            *cameras.findings(_LISTEN_SECONDS, joints),
        ]
        self.say("\n".join(map(str, findings)))
        if failed := sum(bool(each.remedy) for each in findings):
            raise RobotLearningError(f"{failed} of {len(findings)} checks failed.")
        self.say(f"All {len(findings)} checks passed.")

    def _clock_findings(self) -> Iterator[Finding]:
        if self.parameter("use_sim_time"):
            seen = f"at {self.seconds():.1f} s" if self.now() else "nothing came"
            remedy = "Start the simulator, unpause it, and have it publish /clock."
            yield judged("/clock", seen, self.now(), remedy)

    def _spinning(self, seconds: float) -> Iterator[None]:
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            self.check_stopping()
            self.spin_once(_SPIN_SECONDS)
            yield


NODE = Doctor
