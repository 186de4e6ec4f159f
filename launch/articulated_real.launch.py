"""Articulated objects through a rig's drivers."""

from launch import LaunchDescription

from rl_bringup.graphs import RealGraph
from rl_bringup.launch_actions import launch_description


def generate_launch_description() -> LaunchDescription:
    """Start the two bridges, perception, policy and episode_runner; the rest on request."""
    return launch_description(RealGraph("articulated"))
