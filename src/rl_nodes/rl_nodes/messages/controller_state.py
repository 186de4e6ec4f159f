"""A controller's state. A workspace that was built before it was declared has a stand-in."""

try:
    from control_msgs.msg import JointTrajectoryControllerState
except ImportError:
    from trajectory_msgs.msg import JointTrajectory as JointTrajectoryControllerState

__all__ = ["JointTrajectoryControllerState"]
