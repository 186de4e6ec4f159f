"""A mobile robot finds its way to a goal, in simulation."""

from launch import LaunchDescription

from rl_bringup.graphs import SimGraph
from rl_bringup.launch_actions import launch_description


def generate_launch_description() -> LaunchDescription:
    """Start sim_bridge, perception, policy and episode_runner; learner and viewer on request."""
    return launch_description(SimGraph("navigation"))
