"""A mobile robot finds its way to a goal, through its drivers."""

from launch import LaunchDescription

from rl_bringup.graphs import BaseGraph
from rl_bringup.launch_actions import launch_description


def generate_launch_description() -> LaunchDescription:
    """Start base_bridge, perception, policy and episode_runner; sim_base with drivers:=sim."""
    return launch_description(BaseGraph("navigation"))
