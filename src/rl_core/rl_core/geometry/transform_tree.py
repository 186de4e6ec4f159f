"""The poses of named frames over time, as /tf and /tf_static give them."""

import math
from bisect import bisect_left
from collections import ChainMap
from dataclasses import dataclass, field

import numpy as np
from scipy.spatial.transform import Rotation, Slerp

from rl_core.contracts.data import Array, Pose
from rl_core.contracts.errors import RobotLearningError
from rl_core.geometry.poses import matrix_from_pose, pose_from_matrix

_HISTORY = 30 * 10**9  # nanoseconds
_STILL = 0.003  # metres, and about as many radians; the jitter of a pose from a marker
_HELD_PERIODS = 2  # one message of a link may be late or lost


class MissingTransform(RobotLearningError):
    """Two frames are not connected, or not at the time that was asked for."""


class UntimelyTransform(MissingTransform):
    """Two frames are connected, but only at other times."""


@dataclass
class _Link:
    """The pose of `child` in `parent` over time."""

    parent: str
    child: str
    stamps: list[int] = field(default_factory=list)  # ascending; empty for a static link
    poses: list[Pose] = field(default_factory=list)

    def insert(self, stamp: int, pose: Pose, history: int) -> None:
        index = bisect_left(self.stamps, stamp)
        if index < len(self.stamps) and self.stamps[index] == stamp:
            self.poses[index] = pose
        else:
            self.stamps.insert(index, stamp)
            self.poses.insert(index, pose)
        # One older pose stays, since a slow link needs it for all that follows.
        old = max(bisect_left(self.stamps, self.stamps[-1] - history) - 1, 0)
        del self.stamps[:old], self.poses[:old]

    def _is_held(self, stamp: int) -> bool:
        """Return whether the link rests at the end that `stamp` lies shortly beyond."""
        if len(self.stamps) == 1:
            return True
        end, inner = (0, 1) if stamp < self.stamps[0] else (-1, -2)
        period = abs(self.stamps[end] - self.stamps[inner])
        change = matrix_from_pose(self.poses[end]) - matrix_from_pose(self.poses[inner])
        is_near = abs(stamp - self.stamps[end]) <= _HELD_PERIODS * period
        return is_near and bool(np.abs(change).max() < _STILL)

    def at(self, stamp: int, hold: bool) -> Pose:
        if not self.stamps:
            return self.poses[0]
        if not self.stamps[0] <= stamp <= self.stamps[-1]:
            if hold and self._is_held(stamp):
                return self.poses[0 if stamp < self.stamps[0] else -1]
            raise UntimelyTransform(f"tf from {self.parent} to {self.child} at the frame's stamp")
        index = bisect_left(self.stamps, stamp)
        if self.stamps[index] == stamp:
            return self.poses[index]
        early, late = self.stamps[index - 1 : index + 1]
        pair = self.poses[index - 1 : index + 1]
        share = (stamp - early) / (late - early)
        position = np.array([1 - share, share]) @ [pose.position for pose in pair]
        turns = Rotation.from_quat([pose.quaternion_xyzw for pose in pair])
        turn = Slerp([0, 1], turns)(share)
        return Pose(tuple(position.tolist()), tuple(turn.as_quat().tolist()))


class TransformTree:
    """A tf buffer. It interpolates and never extrapolates, so live and recorded poses are equal."""

    def __init__(self, shared: "TransformTree | None" = None, history: int = _HISTORY) -> None:
        """The links of `shared`, now and later, count wherever this tree has none of its own.

        Poses are kept for `history` nanoseconds.
        """
        self._history = history
        self._own: dict[str, _Link] = {}  # by child
        self._links = ChainMap(self._own, shared._own if shared else {})

    def add(self, parent: str, child: str, pose: Pose, stamp: int | None) -> None:
        """Add the pose of `child` in `parent`, at `stamp` nanoseconds or, with None, for ever."""
        if not all(map(math.isfinite, (*pose.position, *pose.quaternion_xyzw))):
            return
        if abs(math.hypot(*pose.quaternion_xyzw) - 1) > 0.01:
            return  # as tf2 does
        # ROS 1 allowed a leading slash.
        parent = parent.lstrip("/")
        child = child.lstrip("/")
        link = self._own.get(child)
        if stamp is None:
            self._own[child] = _Link(parent, child, stamps=[], poses=[pose])
        elif link and link.parent == parent and link.stamps and stamp > link.stamps[-1] - _HISTORY:
            link.insert(stamp, pose, self._history)
        else:  # a new link, or a clock that has started again
            self._own[child] = _Link(parent, child, [stamp], [pose])

    def lookup(self, target: str, source: str, stamp: int, *, hold: bool = False) -> Pose:
        """Return the pose of `source` in `target`; raise `MissingTransform` with what it lacks.

        With `hold`, a link at rest keeps its pose for two of its own periods, and a link that was
        sent only once keeps it for ever. That serves a fixed camera whose tf is slow.
        """
        target = target.lstrip("/")
        source = source.lstrip("/")
        up = self._to_root(source)
        down = self._to_root(target)
        source_root = up[-1].parent if up else source
        target_root = down[-1].parent if down else target
        if source_root != target_root:
            raise MissingTransform(f"tf from {target} to {source}")
        while up and down and up[-1] is down[-1]:
            del up[-1], down[-1]
        if len(up) == 1 and not down:
            return up[0].at(stamp, hold)  # bit for bit
        root_from_target = _product(down, stamp, hold)
        return pose_from_matrix(np.linalg.inv(root_from_target) @ _product(up, stamp, hold))

    def links_at(self, frame: str) -> set[str]:
        """Return the frames that are a frame's parent or children."""
        frame = frame.lstrip("/")
        neighbours = {link.child for link in self._links.values() if link.parent == frame}
        if frame in self._links:
            neighbours.add(self._links[frame].parent)
        return neighbours

    def is_below(self, frame: str, ancestor: str) -> bool:
        """Return whether `frame` descends from `ancestor`."""
        return any(link.parent == ancestor.lstrip("/") for link in self._to_root(frame.lstrip("/")))

    def _to_root(self, frame: str) -> list[_Link]:
        links: dict[str, _Link] = {}
        while frame in self._links and frame not in links:  # a loop must not hang us
            links[frame] = self._links[frame]
            frame = links[frame].parent
        return list(links.values())


def _product(links: list[_Link], stamp: int, hold: bool) -> Array:
    matrix: Array = np.eye(4)
    for link in links:
        matrix = matrix_from_pose(link.at(stamp, hold)) @ matrix
    return matrix
