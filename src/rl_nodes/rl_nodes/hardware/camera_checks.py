"""`rl doctor`'s checks of the cameras, their transforms, and the table or floor that they see."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from rl_core.config.rig_file import RigFile
from rl_core.contracts.data import Array, CameraFrame
from rl_core.contracts.errors import InputError
from rl_core.geometry.transform_tree import MissingTransform, TransformTree
from rl_core.perception import MapGrid, PerceptionConfig, RobotFilter, top_down_maps
from rl_core.perception.floor import FLOOR_REMEDY, MAX_FLOOR_ERROR, floor_height
from rl_core.storage.messages.drivers import driver_frame, driver_table_fault
from rl_nodes.common.node import Node
from rl_nodes.hardware.camera_feed import BEST_EFFORT_LOSS, CameraFeed
from rl_nodes.hardware.findings import Finding, judged, offered, on_time
from rl_nodes.hardware.wiring import BaseWiring, Wiring, camera_type

_MAX_DELAY = 1.0  # seconds
_MAX_TABLE_ERROR = 0.008  # metres; fingertips go to 5 mm above z = 0, plus the cloth's height
_MAX_TABLE_TILT = 0.7  # degrees
_SILENT = f"{BEST_EFFORT_LOSS} A camera's `reliability: reliable` hears no best-effort driver."


class CameraChecks:
    """Checks every camera, to which it listens as `camera_bridge` does."""

    def __init__(self, node: Node, wiring: Wiring | BaseWiring, tree: TransformTree) -> None:
        self._node = node
        self._wiring = wiring
        self._rig = wiring.rig
        self._tree = tree
        self._feeds = [CameraFeed(node, wiring, camera) for camera in self._rig.cameras]
        self._ages: dict[str, float] = {}

    def all_heard(self) -> bool:
        """Return whether every topic has had a message."""
        return not [name for feed in self._feeds for name in feed.missing()]

    def start_counting(self) -> None:
        """Start to measure rates."""
        self._counts = {feed.camera: dict(feed.counts) for feed in self._feeds}

    def note_delays(self) -> None:
        """Keep the least age that each camera's pictures have had."""
        for feed in self._feeds:
            for stamp in (feed.stamp(part) for part in feed.pictures):
                if stamp is not None:
                    age = self._node.seconds() - stamp / 1e9
                    self._ages[feed.camera] = min(age, self._ages.get(feed.camera, age))

    def findings(self, seconds: float, joints: Array) -> Iterator[Finding]:
        """Judge what came in the `seconds` since `start_counting`."""
        newest = {feed.camera: feed.messages() for feed in self._feeds}
        end = self._node.seconds() + 0.3
        while self._node.seconds() < end:  # transforms may come after their pictures
            self._node.spin_once()
        for feed in self._feeds:
            yield from self._topic_findings(feed, seconds)
            if feed.camera in self._ages:
                yield on_time(feed.camera, self._ages[feed.camera], _MAX_DELAY)
            if newest[feed.camera].keys() == feed.names.keys():
                yield from self._frame_findings(feed.camera, newest[feed.camera], joints)

    def _topic_findings(self, feed: CameraFeed, seconds: float) -> Iterator[Finding]:
        for part, name in feed.names.items():
            subject = f"{feed.camera} {part}"
            offer = offered(self._wiring, subject, name, camera_type(part, name))
            yield offer
            if offer.remedy:
                continue
            if not feed.counts[part]:
                yield Finding(subject, "no message came", _SILENT)
            elif part in feed.pictures:
                rate = (feed.counts[part] - self._counts[feed.camera][part]) / seconds
                enough = rate * self._rig.safety.camera_seconds >= 3
                remedy = f"Raise its frame rate, or safety.camera_seconds. {_SILENT}"
                yield judged(f"{subject} rate", f"{rate:.1f} Hz", enough, remedy)

    def _frame_findings(
        self, name: str, messages: dict[str, Any], joints: Array
    ) -> Iterator[Finding]:
        forms = [
            getattr(m, "encoding", None) or getattr(m, "format", "") for m in messages.values()
        ]
        try:
            frame = driver_frame(self._rig, name, messages, self._tree, joints)
        except MissingTransform as error:
            remedy = "Publish it and check drivers.world_frame, or set `pose: rig` and calibrate."
            yield Finding(f"{name} transforms", f"there is no {error}", remedy)
        except InputError as error:
            yield Finding(f"{name} encodings", "a frame cannot be used", str(error))
        else:
            yield Finding(f"{name} encodings", ", ".join(filter(None, forms)) or "a point cloud")
            yield Finding(
                f"{name} transforms", f"its pose is from {self._rig.drivers.cameras[name].pose}"
            )
            if isinstance(self._rig, RigFile):
                finding = self._table_finding(self._rig, frame, joints)
            else:
                finding = self._floor_finding(frame)
            if fault := finding.remedy and driver_table_fault(self._rig, frame, messages):
                advice = "" if fault.is_explained else f" {finding.remedy}"
                finding = replace(finding, remedy=fault.message + advice)
            yield finding

    @staticmethod
    def _floor_finding(frame: CameraFrame) -> Finding:
        subject = f"{frame.camera} floor"
        if (height := floor_height(frame)) is None:
            return Finding(subject, "it sees none", FLOOR_REMEDY)
        seen = f"seen at z = {1000 * height:.0f} mm"
        return judged(subject, seen, abs(height) <= MAX_FLOOR_ERROR, FLOOR_REMEDY)

    @staticmethod
    def _table_finding(rig: RigFile, frame: CameraFrame, joints: Array) -> Finding:
        box = rig.safety.workspace
        subject = f"{frame.camera} table"
        side = max(np.ptp(box.x), np.ptp(box.y), 0.1)
        middle = np.mean([box.x, box.y], axis=1)
        config = PerceptionConfig(
            grid=MapGrid(origin=(middle - side / 2).tolist(), cell=side / 128)
        )
        remedy = "Run `rl calibrate`, and check the arms' `base`: the table top must be z = 0."
        try:
            robot = [RobotFilter(rig, config.robot_margin).pixels(frame, joints)]
            maps = top_down_maps([frame], config, robot)
        except InputError:
            return Finding(subject, "it sees nothing inside safety.workspace", remedy)
        seen_at = config.grid.cell_centres()[maps.measured].mean(axis=0)
        height = maps.table.plane @ (*seen_at, 1)
        tilt = np.degrees(np.arctan(np.hypot(*maps.table.plane[:2])))
        seen = f"fitted at z = {1000 * height:.1f} mm, tilted by {tilt:.2f}°"
        level = abs(height) <= _MAX_TABLE_ERROR and tilt <= _MAX_TABLE_TILT
        return judged(subject, seen, level, remedy)
