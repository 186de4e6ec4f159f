"""What ROS reads from the environment as it starts: the middleware, and how far nodes are seen.

`ros2 launch` imports this in a Python that may lack our libraries, so it uses none.
"""

import os

from rl_core.contracts.errors import InputError, unknown_choice

DISCOVERY_RANGES = ("localhost", "subnet")
OUR_RANGE = "RL_DISCOVERY"
ROS_RANGE = "ROS_AUTOMATIC_DISCOVERY_RANGE"


def limit_discovery() -> str:
    """Keep discovery on this machine unless the user has widened it, and return its range."""
    reach = os.environ.get(ROS_RANGE) or "LOCALHOST"
    if ours := os.environ.get(OUR_RANGE, "").lower():
        if ours not in DISCOVERY_RANGES:
            raise unknown_choice(OUR_RANGE, ours, DISCOVERY_RANGES)
        reach = ours.upper()
    elif reach == "SUBNET" and os.environ.get("ROS_DISTRO"):
        reach = "LOCALHOST"  # sourcing ROS sets both, so that is nobody's wish
    os.environ[ROS_RANGE] = reach
    return reach.lower()


def check_rmw() -> None:
    """Raise `InputError` if the chosen middleware is absent. rcl would end the process instead."""
    if wanted := os.environ.get("RMW_IMPLEMENTATION"):
        from ament_index_python import get_resources

        installed = sorted(get_resources("rmw_typesupport").keys() - {"rmw_implementation"})
        if wanted not in installed:
            raise InputError(
                f"RMW_IMPLEMENTATION is {wanted}, but this ROS has only {', '.join(installed)}. "
                "Use that for the drivers too, or source a ROS installation that has yours."
            )
