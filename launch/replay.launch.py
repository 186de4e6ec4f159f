"""Plays a bag into the live nodes. It cannot move a robot."""

from launch import LaunchDescription

from rl_bringup.graphs import ReplayGraph
from rl_bringup.launch_actions import launch_description


def generate_launch_description() -> LaunchDescription:
    """Start bag_player, perception and policy; learner and recorder on request."""
    return launch_description(ReplayGraph())
