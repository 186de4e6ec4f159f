"""One episode's rewards and statistics, the same in a simulator and on a robot."""

import math
from dataclasses import replace

import numpy as np

from rl_core.contracts.data import Action, Array, Arrays, CameraFrame, Outcome
from rl_core.contracts.errors import InputError
from rl_core.control.driving import DRIVE, EpisodeTracker
from rl_core.geometry.planar import seen_from
from rl_tasks.navigation.config import MAPPING, NavigationConfig
from rl_tasks.navigation.perceiver import check_field_of_view, field_of_view

NO_EXPERT = -100  # in place of the truth `expert`: the turns to its heading
# The entries of the truth `tally`. Distances are from the goal or, without one, from the start.
STATS = "reward", "distance", "first_distance", "straight", "travelled", "cells", "bumps"
_STEP_COST = 0.01
_ARRIVAL_REWARD = 2.0
_CELL_REWARD = 0.1
_MOUNT_SLACK = 0.15  # metres
_NARROWEST = 1.0  # radians from side to side, with which a map can be built
# Of `arrival`: a robot drives on until it seems this near, since its localiser is a little off.
_SURELY_THERE = 0.7
_BUMP = 0.25  # of a step forward, under which it counts as a bump


def episode_stats(truth: Arrays) -> dict[str, float]:
    """Return the step's reward and the episode's statistics so far, by the names in `STATS`."""
    return dict(zip(STATS, truth["tally"].tolist(), strict=True))


class NavigationTracker(EpisodeTracker):
    """Counts an episode and computes its rewards. Distances are straight unless it is told them."""

    def __init__(self, config: NavigationConfig) -> None:
        self._config = config

    def begin(self, pose: Array, goal: Array, distance: float | None = None) -> Outcome:
        self._start = pose
        self._pose = pose
        self._straight = self._straight_distance(goal)
        self._distance = self._straight if distance is None else distance
        self._first_distance = self._distance
        self._steps = 0
        self._travelled = 0.0
        self._bumps = 0
        self._cells: set[tuple[int, int]] = set()
        return Outcome(self._feedback(goal), self._truth(0))

    def redirect(self, goal: Array) -> None:
        """Count from here to another goal, so that the change itself earns nothing."""
        if self._config.mode == "pointnav":
            self._straight = self._straight_distance(goal)
            self._distance = self._straight
            self._first_distance = self._straight
            self._travelled = 0.0

    def advance(
        self, pose: Array, goal: Array, executed: Action, distance: float | None = None
    ) -> Outcome:
        config = self._config
        cells = len(self._cells)
        moved = math.dist(pose[:2], self._pose[:2])
        self._pose = pose
        self._steps += 1
        self._travelled += moved
        turned = abs(executed.parameters["turn"]) > config.robot.turn / 2
        if not turned and moved < _BUMP * config.robot.step:
            self._bumps += 1
        before = self._distance
        self._distance = self._straight_distance(goal) if distance is None else distance
        feedback = self._feedback(goal)
        near = config.arrival * (_SURELY_THERE if distance is None else 1)
        arrived = config.mode == "pointnav" and self._distance < near
        reward = self._reward(self._distance - before, len(self._cells) - cells, arrived)
        truncated = self._steps >= config.step_limit and not arrived
        truth = self._truth(reward)
        return Outcome(feedback, truth, executed, DRIVE, terminated=arrived, truncated=truncated)

    def _reward(self, distance_change: float, new_cells: int, arrived: bool) -> float:
        if self._config.mode == "explore":
            earned = _CELL_REWARD * new_cells
        elif self._config.mode == "flee":
            earned = distance_change
        else:
            earned = -distance_change + (_ARRIVAL_REWARD if arrived else 0.0)
        return earned - _STEP_COST

    def _straight_distance(self, goal: Array) -> float:
        end = goal if self._config.mode == "pointnav" else self._start
        return math.dist(self._pose[:2], end[:2])

    def _feedback(self, goal: Array) -> Arrays:
        """Visit a cell. Return pose and goal in the frame of the start, which is mid-cell."""
        odometry = seen_from(self._start, self._pose)
        self._cells.add((math.floor(odometry[0] + 0.5), math.floor(odometry[1] + 0.5)))
        has_goal = self._config.mode == "pointnav"
        place = seen_from(self._start, (goal[0], goal[1], 0))[:2] * has_goal
        return {"odometry": odometry.astype(np.float32), "goal": place.astype(np.float32)}

    def _truth(self, reward: float) -> dict[str, Array]:
        stats = {
            "reward": reward,
            "distance": self._distance,
            "first_distance": self._first_distance,
            "straight": self._straight,
            "travelled": self._travelled,
            "cells": len(self._cells),
            "bumps": self._bumps,
        }
        return {"tally": np.array([stats[name] for name in STATS]), "expert": np.array(NO_EXPERT)}

    def check_frame(self, frame: CameraFrame) -> None:
        if self._config.policy in MAPPING:
            if (angle := field_of_view(frame)) < _NARROWEST:
                raise InputError(
                    f"The camera sees {math.degrees(angle):.0f}° from side to side, and the policy "
                    f"needs {math.degrees(_NARROWEST):.0f}°. Use a wider camera."
                )
            return
        check_field_of_view(frame, self._config.view)
        height = frame.world_from_camera.position[2]
        trained = self._config.view.mount_height
        if abs(height - trained) > _MOUNT_SLACK:
            raise InputError(
                f"The camera is {height:.2f} m high, and the policy knows {trained:.2f} m. "
                f"Train one with --policy splitnet --set view.mount_height={height:.2f}."
            )

    def with_truth(self, outcome: Outcome, truth: Arrays) -> Outcome:
        """Score by a fake scene's geodesic distances. The reward stays the robot's own."""
        stats = outcome.truth["tally"].copy()
        stats[1:3] = truth["distances"]  # `distance` and `first_distance`
        kept = (
            truth
            if outcome.executed is None
            else {name: truth[name] for name in ("pose", "contacts")}
        )
        return replace(outcome, truth={**outcome.truth, **kept, "tally": stats})
