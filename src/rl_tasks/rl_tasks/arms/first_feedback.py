"""The feedback at an episode's start, where there is only a picture and no robot to give it."""

import numpy as np

from rl_core.config.rig import Rig
from rl_core.contracts.data import Arrays, EpisodeKey, Stream
from rl_core.control.moves import Move, parked
from rl_core.control.virtual_robot import VirtualRobot
from rl_tasks.arms.episode_state import EpisodeState

PICTURE_KEY = EpisodeKey(Stream.TEST, "picture", seed=0, index=0)


class _ParkedRobot(VirtualRobot):
    def move(self, move: Move) -> None:
        """Stay parked."""


def first_feedback(state: EpisodeState, rig: Rig) -> Arrays:
    """Return what `state` reports of arms that are parked and empty."""
    joints = np.array([rig.arms[name].home_joints for name in sorted(rig.arms)])
    return state.feedback(_ParkedRobot(parked(rig)), joints)
