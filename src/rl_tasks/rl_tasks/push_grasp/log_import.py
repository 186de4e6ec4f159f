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
from rl_core.perception.pictures import decode_picture
from rl_tasks.push_grasp.agent.candidates import action_at
from rl_tasks.push_grasp.agent.value_maps import ROTATIONS
from rl_tasks.push_grasp.agent.views import make_planes
from rl_tasks.push_grasp.config import PushGraspConfig
from rl_tasks.push_grasp.primitives import GRASP, PUSH
from rl_tasks.push_grasp.targets import follow_target

_PIXEL = 0.002  # metres, unless the log says otherwise
_DEPTH_UNIT = 1e-5  # metres
_TARGET_REWARD = 10  # MORE's least for grasping its target, where any other grasp gets 1
_LAG = 2  # rows by which actions and rewards may differ, when a run is stopped
# MORE's driver subtracts 180 radians, where it means degrees, and its arm really pushes that way.
_MORE_PUSH_YAW = -180.0
_DIPN_PUSH_YAW = 0.0  # with --is_dipn, it subtracts nothing
_STROKE = 0.1  # metres: the length of MORE's pushes
_FINGERS = 0.01  # metres: half of their width
_MOVED = 0.01  # metres of height


def _rows(path: Path, columns: int) -> tuple[Array, list[int]]:
    """Return a log's rows, (N, columns), and the line of each."""
    rows = {}
    text = read_input(path, "log", 64).decode("utf-8-sig", "replace")
    for number, line in enumerate(text.splitlines(), start=1):
        try:
            row = np.array(line.split(), float)
        except ValueError:
            row = np.array([np.nan])
        if not len(row):
            continue
        if (len(row), columns) == (7, 4):
            raise InputError(
                f"{path}, line {number}: seven numbers are an action of MORE's planners, whose "
                "logs are not read. Give a log of its training, from logs_grasp."
            )
        if not (len(row) == columns and np.isfinite(row).all()):
            raise InputError(f"{path}, line {number}: expected {columns} numbers, apart by spaces.")
        rows[number] = row
    return np.reshape(list(rows.values()), (-1, columns)), list(rows)


def _column(path: Path) -> Array:
    """Return one number from each line, if there is such a file."""
    return _rows(path, 1)[0][:, 0] if path.is_file() and path.stat().st_size else np.empty(0)


def _is_reactive(folder: Path, rewards: Array) -> bool:
    """Return whether VPG ran with `--method reactive`, which logs 0 for a success and else 1.

    Its snapshots say so, but a test saves none. Then its labels do: they repeat the rewards,
    where the other method adds a future term to a success, and gives a good push 0.5.
    """
    for method in ("reactive", "reinforcement"):
        if any(folder.glob(f"models/*.{method}.pth")):
            return method == "reactive"
    labels = _column(folder / "transitions" / "label-value.log.txt")[: len(rewards)]
    repeated = (labels == rewards[: len(labels)]).all()
    return bool(labels.any() and repeated and np.isin(rewards, (0, 1)).all())


def _check_size(path: Path, picture: Array, other: Array, what: str) -> None:
    if picture.shape[:2] != other.shape:
        raise InputError(f"{path} differs in size from {what}. Give both as they were logged.")


class _Log:
    """The files of one run."""

    def __init__(self, config: PushGraspConfig, folder: Path) -> None:
        self._config = config
        self._folder = folder
        logs = folder / "transitions"
        self._actions_file = logs / "executed-action.log.txt"
        self.actions, self._lines = _rows(self._actions_file, 4)
        self.rewards = _rows(logs / "reward-value.log.txt", 1)[0][:, 0]
        if abs(len(self.actions) - len(self.rewards)) > _LAG:
            raise InputError(
                f"{self._actions_file} has {len(self.actions)} rows, and reward-value.log.txt "
                f"{len(self.rewards)}. Copy both again, whole and from the same run."
            )
        self.resets = _column(logs / "clearance.log.txt").astype(int)
        # Only VPG saves its calibration and its camera's pictures. MORE has x down a map's rows.
        self._more = not any((folder / name).is_dir() for name in ("info", "data/color-images"))
        if not self._more and _is_reactive(folder, self.rewards):
            self.rewards = 1 - self.rewards
        self.retrieving = bool((self.rewards >= _TARGET_REWARD).any())
        resolution = folder / "info" / "heightmap-resolution.txt"
        self._pixel = float(next(iter(_column(resolution)), _PIXEL))
        if not 0 < self._pixel < 0.1:
            raise InputError(f"{resolution} must hold the metres of a pixel, such as {_PIXEL}.")
        self._dipn = self._more and self._is_dipn()

    def _is_dipn(self) -> bool:
        """Return whether MORE ran with `--is_dipn`, which it does not write down.

        Such a run never explores, and rounds its headings, so that some are a full turn. Without
        either sign, the maps tell along which of the two headings the pushes have moved objects.
        """
        if not _column(self._folder / "transitions" / "is-exploit.log.txt").all():
            return False
        pushes = np.flatnonzero(self.actions[:, 0] == 0)
        if (self.actions[pushes, 1] == ROTATIONS).any():
            return True
        mapped = min(len(self.actions), len(self.rewards))
        lead = 0
        for step in pushes[(pushes + 1 < mapped) & ~np.isin(pushes + 1, self.resets)]:
            lead += np.sign(self._swept(step, _DIPN_PUSH_YAW) - self._swept(step, _MORE_PUSH_YAW))
        return bool(lead > 0)

    def _swept(self, step: int, offset: float) -> int:
        """Return how many pixels in the path of a push of MORE's are lower after it."""
        before = self._height(step)
        after = self._height(step + 1)
        _check_size(self._path("depth", step + 1), after, before, "the map before it")
        _, rotation, x, y = self.actions[step]
        yaw = offset - 2 * np.pi * rotation / ROTATIONS
        rows, columns = np.nonzero(before - after > _MOVED)
        offsets = self._pixel * (columns - x + 1j * (rows - y)) * np.exp(-1j * yaw)
        ahead = (offsets.real > 0) & (offsets.real < _STROKE)
        return int((ahead & (abs(offsets.imag) < _FINGERS)).sum())

    def _path(self, kind: str, step: int) -> Path:
        return self._folder / "data" / f"{kind}-heightmaps" / f"{step:06d}.0.{kind}.png"

    def _picture(self, kind: str, step: int, flags: int) -> Array:
        path = self._path(kind, step)
        picture = decode_picture(read_input(path, "map", 16), path, flags)
        if picture is None or (kind == "depth" and picture.dtype != np.uint16):
            raise InputError(f"{path} is damaged, or no longer the PNG that was logged.")
        return np.asarray(picture.swapaxes(0, 1) if self._more else picture)

    def _height(self, step: int) -> Array:
        return _DEPTH_UNIT * self._picture("depth", step, cv2.IMREAD_ANYDEPTH).astype(np.float32)

    def observation(self, step: int, carried: bool) -> Arrays:
        """Return a step's maps on our grid, with their middle in its middle."""
        config = self._config
        grid = self._config.perception.grid
        height = self._height(step)
        color = self._picture("color", step, cv2.IMREAD_COLOR)[..., ::-1]
        _check_size(self._path("color", step), color, height, "its depth map")
        self._middle = (np.array(height.shape[::-1]) - 1) / 2
        scale = grid.cell / self._pixel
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
        """Return a step's logged action as a decision in the world frame."""
        config = self._config
        kind, rotation, row, column = self.actions[step]
        pixel = np.array([column, row])
        yaw = 2 * np.pi * rotation / ROTATIONS
        if self._more:
            push_yaw = _DIPN_PUSH_YAW if self._dipn else _MORE_PUSH_YAW
            pixel = pixel[::-1]
            yaw = (np.pi / 2 if kind else push_yaw) - yaw
        if self._dipn and not kind and rotation == ROTATIONS:
            rotation = 0
        off_map = (np.abs(pixel - self._middle) > self._middle).any()
        if kind not in (0, 1) or rotation not in range(ROTATIONS) or off_map:
            raise InputError(
                f"{self._actions_file}, line {self._lines[step]}: expected 0 or 1, a rotation "
                f"from 0 to {ROTATIONS - 1}, and a row and a column of the map."
            )
        pose = np.append(config.centre + self._pixel * (pixel - self._middle), yaw)
        planes = make_planes(config, seen, tracked["target"])
        return Decision(action_at(config, planes, GRASP if kind else PUSH, pose), state=tracked)


def read_log(config: PushGraspConfig, folder: Path) -> Iterator[Episode]:
    """Yield the episodes between the log's resets.

    No map follows an episode's last action. If that is a grasp, its reward is all that a label
    needs, and the map before it is repeated. If it is a push, it is left out.
    """
    log = _Log(config, folder)
    run = hashlib.sha256(log.actions.tobytes()).hexdigest()[:32]
    count = min(len(log.actions), len(log.rewards))
    resets = log.resets[(log.resets > 0) & (log.resets < count)]
    bounds = sorted({0, count, *resets.tolist()})
    for index, (first, end) in enumerate(pairwise(bounds)):
        key = EpisodeKey(Stream.TRAIN, "mixed", 0, index)
        if episode := list(_transitions(config, log, range(first, end), run, key)):
            episode[-1] = replace(episode[-1], truncated=not episode[-1].terminated)
            yield episode


def _transitions(
    config: PushGraspConfig, log: _Log, steps: range, run: str, key: EpisodeKey
) -> Iterator[Transition]:
    seen = log.observation(steps.start, carried=False)
    lifted = 0
    truth = {"complete": np.array(False), "lifted": np.array(0, np.int32)}
    tracked: Arrays = {}
    for step in steps:
        tracked = follow_target(config, seen, tracked)
        decision = log.decision(step, seen, tracked)
        reward = log.rewards[step]
        action = decision.action
        last = step == steps[-1]
        if last and action.primitive == PUSH:
            return
        carried = bool(action.primitive == GRASP and reward >= 1)
        if last:
            then: Arrays = {**seen, "carried": np.array(carried)}
        else:
            then = log.observation(step + 1, carried)
        lifted += carried
        complete = bool(carried and reward >= _TARGET_REWARD)
        after = {"complete": np.array(complete), "lifted": np.array(lifted, np.int32)}
        yield Transition(
            run=run,
            episode=key,
            step=step - steps.start,
            stage=action.primitive,
            observation=seen,
            truth=truth,
            decision=decision,
            executed=action,
            next_observation=then,
            next_truth=after,
            terminated=complete and last,
            truncated=False,
        )
        seen = then
        truth = after
