"""Reads a log folder of VPG or MORE as episodes."""

import hashlib
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np

from rl_core.contracts.data import Array, Arrays, Decision, Episode, EpisodeKey, Stream, Transition
from rl_core.contracts.errors import InputError
from rl_core.perception.input_files import read_input
from rl_tasks.push_grasp.candidates import action_at
from rl_tasks.push_grasp.config import PushGraspConfig
from rl_tasks.push_grasp.primitives import GRASP, PUSH
from rl_tasks.push_grasp.targets import follow_target
from rl_tasks.push_grasp.value_maps import ROTATIONS
from rl_tasks.push_grasp.views import make_planes

_PIXEL = 0.002  # metres
_DEPTH_UNIT = 1e-5  # metres
_TARGET_REWARD = 10  # MORE's least for grasping its target, where any other grasp gets 1


def _table(path: Path, columns: int, *, needed: bool = True) -> Array:
    """Return a log's rows, (N, columns). A run that never reset has no clearances."""
    if not needed and not (path.is_file() and path.stat().st_size):
        return np.empty((0, columns))
    rows = []
    for number, line in enumerate(
        read_input(path, "log", 64).decode("utf-8-sig", "replace").splitlines(), 1
    ):
        try:
            row = np.array(line.split(), float)
        except ValueError:
            row = np.array([np.nan])
        if len(row) and not (len(row) == columns and np.isfinite(row).all()):
            raise InputError(f"{path}, line {number}: expected {columns} numbers, apart by spaces.")
        rows += [row] * bool(len(row))
    return np.reshape(rows, (-1, columns))


class _Log:
    """The files of one run."""

    def __init__(self, config: PushGraspConfig, folder: Path) -> None:
        self._config, self._folder, tables = config, folder, folder / "transitions"
        self._actions_file = tables / "executed-action.log.txt"
        self.actions = _table(self._actions_file, 4)
        self.rewards = _table(tables / "reward-value.log.txt", 1)[:, 0]
        self.resets = _table(tables / "clearance.log.txt", 1, needed=False)[:, 0].astype(int)
        # Only VPG saves its camera's calibration. MORE's maps have x down their rows.
        self._transposed = not (folder / "info" / "camera-pose.txt").is_file()
        self.retrieving = bool((self.rewards >= _TARGET_REWARD).any())

    def _path(self, kind: str, step: int) -> Path:
        return self._folder / "data" / f"{kind}-heightmaps" / f"{step:06d}.0.{kind}.png"

    def _picture(self, kind: str, step: int, flags: int) -> Array:
        path = self._path(kind, step)
        picture = cv2.imdecode(np.frombuffer(read_input(path, "map", 16), np.uint8), flags)
        if picture is None or (kind == "depth" and picture.dtype != np.uint16):
            raise InputError(f"{path} is damaged, or no longer the PNG that was logged.")
        return np.asarray(picture.swapaxes(0, 1) if self._transposed else picture)

    def observation(self, step: int, carried: bool) -> Arrays:
        """Return a step's maps on our grid, with their middle in its middle."""
        config, grid = self._config, self._config.perception.grid
        height: Array = _DEPTH_UNIT * self._picture("depth", step, cv2.IMREAD_ANYDEPTH).astype(
            np.float32
        )
        color = self._picture("color", step, cv2.IMREAD_COLOR)[..., ::-1]
        self._middle = (np.array(height.shape[::-1]) - 1) / 2
        scale = grid.cell / _PIXEL
        to_pixels = np.column_stack([scale * np.eye(2), self._middle - scale * (grid.size - 1) / 2])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        color, height = (
            cv2.warpAffine(each, to_pixels, (grid.size,) * 2, None, flags)
            for each in (color, height)
        )
        mask = height > config.perception.min_height
        return {
            "color": color,
            "height": height.round(3) * mask,
            "mask": mask,
            "area": np.array(mask.sum() * grid.cell**2, np.float32),
            "carried": np.array(carried),
            "retrieving": np.array(self.retrieving),
            "joints": np.array([config.arm.home_joints], np.float32),
        }

    def decision(self, step: int, seen: Arrays, tracked: Arrays) -> Decision:
        config, (kind, rotation, row, column) = self._config, self.actions[step]
        pixel, yaw = np.array([column, row]), 2 * np.pi * rotation / ROTATIONS
        if self._transposed:
            pixel, yaw = pixel[::-1], np.pi / 2 - yaw
        if (
            kind not in (0, 1)
            or not 0 <= rotation < ROTATIONS
            or (np.abs(pixel - self._middle) > self._middle).any()
        ):
            raise InputError(
                f"{self._actions_file}, action {step + 1}: expected 0 or 1, a rotation from 0 to "
                f"{ROTATIONS - 1}, and a row and a column of the map."
            )
        pose = np.append(config.centre + _PIXEL * (pixel - self._middle), yaw)
        planes = make_planes(config, seen, tracked["target"])
        return Decision(action_at(config, planes, GRASP if kind else PUSH, pose), state=tracked)


def read_log(config: PushGraspConfig, folder: Path) -> Iterator[Episode]:
    """Yield the episodes between the log's resets.

    No map follows an episode's last action. If that is a grasp, its reward is all that a label
    needs, and the map before it stands in. If it is a push, it is left out.
    """
    log = _Log(config, folder)
    run = hashlib.sha256(log.actions.tobytes()).hexdigest()[:32]
    count = min(len(log.actions), len(log.rewards))
    bounds = sorted({0, count, *log.resets[(log.resets > 0) & (log.resets < count)].tolist()})
    for index, (first, end) in enumerate(pairwise(bounds)):
        key = EpisodeKey(Stream.TRAIN, "mixed", 0, index)
        if episode := list(_transitions(config, log, range(first, end), run, key)):
            episode[-1] = replace(episode[-1], truncated=not episode[-1].terminated)
            yield episode


def _transitions(
    config: PushGraspConfig, log: _Log, steps: range, run: str, key: EpisodeKey
) -> Iterator[Transition]:
    seen, lifted = log.observation(steps.start, False), 0
    truth = {"complete": np.array(False), "lifted": np.array(0, np.int32)}
    tracked: Arrays = {}
    for step in steps:
        tracked = follow_target(config, seen, tracked)
        decision, reward = log.decision(step, seen, tracked), log.rewards[step]
        action, last = decision.action, step == steps[-1]
        if last and action.primitive == PUSH:
            return
        carried = bool(action.primitive == GRASP and reward >= 1)
        then = (
            {**seen, "carried": np.array(carried)} if last else log.observation(step + 1, carried)
        )
        lifted, complete = lifted + carried, bool(carried and reward >= _TARGET_REWARD)
        after = {"complete": np.array(complete), "lifted": np.array(lifted, np.int32)}
        yield Transition(
            run,
            key,
            step - steps.start,
            action.primitive,
            seen,
            truth,
            decision,
            action,
            then,
            after,
            terminated=complete and last,
            truncated=False,
        )
        seen, truth = then, after
