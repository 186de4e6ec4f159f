"""The feedback at an episode's start, where there is only a picture and no robot to give it."""

import numpy as np

from rl_core.config.rig import Rig
from rl_core.contracts.data import Arrays, EpisodeKey, Stream
from rl_core.control.moves import Move, parked
from rl_core.control.virtual_robot import VirtualRobot
from rl_core.geometry.kinematics import Kinematics
from rl_tasks.arms.episode_state import EpisodeState

PICTURE_KEY = EpisodeKey(Stream.TEST, "picture", seed=0, index=0)


class _ParkedRobot(VirtualRobot):
    def move(self, move: Move) -> None:
        """Stay parked."""


def first_feedback(state: EpisodeState, rig: Rig) -> Arrays:
    """Return what `state` reports of arms that are parked and empty."""
    poses = parked(rig)
    joints = [
        Kinematics(rig.arms[name]).solve(at.position[None], at.direction[None])[0]
        for name, at in sorted(poses.items())
    ]
    return state.feedback(_ParkedRobot(poses), np.array(joints))
