"""Finds a camera's pose with a ChArUco board, and writes it to the rig file: `rl calibrate`."""

from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from rl_core.contracts.data import Array
from rl_core.contracts.errors import InputError
from rl_core.control.moves import Move, ToolPose
from rl_core.control.preview_robot import PreviewRobot
from rl_core.geometry.kinematics import Kinematics
from rl_core.geometry.poses import matrix_from_pose, pose_from_matrix
from rl_core.perception.charuco import BOARD_CHORE, BoardDetection, parse_board
from rl_core.perception.hand_eye import (
    MIN_VIEWS,
    Calibration,
    calibrate,
    choose_camera_and_arm,
    views,
)
from rl_core.perception.lenses import undistort
from rl_core.storage.messages.frames import driver_optics
from rl_core.storage.messages.sensors import read_camera_info, read_color
from rl_core.storage.rig_files import update_rig
from rl_nodes.common.node import Node
from rl_nodes.hardware.arm_interlock import ArmInterlock
from rl_nodes.hardware.camera_feed import CameraFeed
from rl_nodes.hardware.interlock import SECONDS_TO_CLOSE
from rl_nodes.hardware.operator_interface import OperatorInterface
from rl_nodes.hardware.plan_display import PlanDisplay
from rl_nodes.hardware.robot import HardwareRobot
from rl_nodes.hardware.wiring import Wiring
from rl_nodes.messages.prompts import MOVE

_SPEED = 0.15  # m/s; the safety stage does not know the board's shape
_TRIES_PER_VIEW = 3
_SWAY_SECONDS = 0.3


class Calibrator(Node):
    """Shows the camera a board. Its moves pass the same enable, safety stage and stop as any."""

    seconds_to_stop = SECONDS_TO_CLOSE
    must_finish = True

    def run(self) -> None:
        """Collect views, solve, and write."""
        self._wiring = wiring = Wiring(self)
        self._name, self._arm = choose_camera_and_arm(
            wiring.rig, self.parameter("camera"), self.parameter("arm")
        )
        self._camera = wiring.rig.cameras[self._name]
        self._board = parse_board(self.parameter("board"))
        self._feed = CameraFeed(self, wiring, self._name)
        if "color" not in self._feed.names:
            raise InputError(f"The board is found in colour. Give {self._name} its `color` topic.")
        self._intrinsics = np.eye(3)  # of the undistorted pictures, once there is one
        self._interlock = ArmInterlock(self, wiring)
        try:
            self._operator = OperatorInterface(self, self._interlock, simulated=wiring.simulated)
            self._robot = HardwareRobot(self, wiring.rig, self._interlock)
            self._plans = PlanDisplay(self, wiring, self._robot, self._operator)
            self._operator.on_idle = self._plans.refresh
            self._interlock.connect()
            self.wait_for(f"the topics of {self._name}", lambda: not self._feed.missing())
            seen = list(islice(self._detections(), self.parameter("views")))
            if not self.parameter("manual"):
                self._go_home()
        finally:
            self._interlock.close()
        flanges = np.array([flange for flange, _ in seen]).reshape(-1, 4, 4)
        links = np.linalg.inv(flanges) if self._camera.arm else flanges
        self._write(calibrate(links, [detection for _, detection in seen], self._intrinsics))

    def _detections(self) -> Iterator[tuple[Array, BoardDetection]]:
        """Yield the flange's pose (4, 4) in the world, and the board as it is seen from there."""
        arm = self._wiring.rig.arms[self._arm]
        count = 0
        place = f"Fix the board to the {self._arm} tool, face up and away from the arm's base."
        if self._camera.arm:
            place = f"Tape the board to the table, {sum(arm.reach) / 2:.1f} m ahead of the base."
        self._operator.ask(BOARD_CHORE, place)
        poses = views(arm, carries_camera=bool(self._camera.arm))
        targets = [
            ToolPose(*pose) for pose in islice(poses, _TRIES_PER_VIEW * self.parameter("views"))
        ]
        if not self.parameter("manual"):
            self._plans.show(partial(self._preview, targets))
            if self._wiring.simulated:
                self._interlock.arm()
            self._operator.wait_for_enable()
            self._plans.settle()
            self._robot.go_home()
        for target in targets:
            if self._reach(target) and (detection := self._look()):
                count += 1
                self.say(f"View {count}: {len(detection.points)} corners.")
                yield Kinematics(arm).frames(self._robot.at_rest()[self._arm])[-1], detection

    def _preview(self, targets: list[ToolPose], robot: PreviewRobot) -> None:
        """It shows every view that can be reached, though fewer may be enough."""
        robot.go_home()
        reached = 0
        for target in targets:
            if robot.allows(move := Move({self._arm: target}, _SPEED)):
                robot.move(move)
                reached += 1
        if reached < MIN_VIEWS:
            raise InputError(
                f"The {self._arm} arm reaches only {reached} of the tilted views, within "
                f"safety.workspace, and {MIN_VIEWS} are needed. Guide it yourself, with --manual."
            )

    def _go_home(self) -> None:
        if self._plans.show(PreviewRobot.go_home) and not self._wiring.simulated:
            self._operator.ask(MOVE, "Next: the arm goes back to `park`.")
        self._plans.settle()
        self._robot.go_home()

    def _reach(self, target: ToolPose) -> bool:
        if self.parameter("manual"):
            self._operator.ask(
                "pose", "Guide the arm to a new place and tilt, with the board in view."
            )
            return True
        move = Move({self._arm: target}, _SPEED)
        if allowed := self._robot.allows(move):
            self._robot.move(move)
        return allowed

    def _look(self) -> BoardDetection | None:
        self._robot.at_rest()
        self._robot.wait(_SWAY_SECONDS)
        feed = self._feed
        after = self.now()
        feed.forget_pictures()
        seconds = 2 * self._wiring.rig.safety.camera_seconds
        self._interlock.wait(f"a picture of {self._name}", lambda: not feed.missing(after), seconds)
        messages = feed.messages()
        infos = {"info": read_camera_info(messages["info"], feed.names["info"])}
        driver = self._wiring.rig.drivers.cameras[self._name]
        optics = driver_optics(driver, {"color": driver.color}, infos)["color"]
        try:
            color = read_color(messages["color"])
        except InputError as error:
            feed.skip(str(error))
            return None
        optics.info.check(color, rectified=optics.rectified)
        lens = optics.info.lens(color, rectified=optics.rectified)
        self._intrinsics = lens.pinhole
        if (detection := self._board.find(undistort(color, lens))) is None:
            self.say("The board is not seen from here.")
        return detection

    def _write(self, found: Calibration) -> None:
        name = self._name
        camera = self._camera
        key = "flange_from_camera" if camera.arm else "world_from_camera"
        pose = pose_from_matrix(found.mount_from_camera)
        changes: dict[tuple[str, ...], Any] = {
            ("cameras", name, key): {k: np.round(v, 6).tolist() for k, v in vars(pose).items()},
            ("residuals", name): found.residuals,
        }
        driver = self._wiring.rig.drivers.cameras[name]
        if driver.pose != "rig":
            changes["drivers", "cameras", name, "pose"] = "rig"
        if driver.frame:
            color = self._feed.messages()["color"]
            changes["drivers", "cameras", name, "frame"] = color.header.frame_id
        update_rig(self._wiring.path, changes)
        change = np.linalg.solve(matrix_from_pose(getattr(camera, key)), found.mount_from_camera)
        turn = np.degrees(np.arccos(np.clip((np.trace(change[:3, :3]) - 1) / 2, -1, 1)))
        residuals = found.residuals
        self.say(
            f"Wrote {key} of {name} to {self._wiring.path}. It moved by "
            f"{1000 * np.linalg.norm(change[:3, 3]):.1f} mm and {turn:.2f}°. The corners fit to "
            f"{residuals['pixels']:g} pixels in {residuals['views']:g} views."
        )


NODE = Calibrator
