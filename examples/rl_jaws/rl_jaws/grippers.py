"""Two imagined grippers: one takes its commands on a topic, and one through services."""

from rl_core.api import GripperDriver, GripperInterface, GripperMessage


def percent_jaws(driver: GripperDriver, prefix: str) -> GripperInterface:
    """A gripper that takes its opening, in per cent, on a topic."""
    return GripperInterface(
        open=GripperMessage("std_msgs/msg/Float32", driver.action, {"data": 100.0}),
        close=GripperMessage("std_msgs/msg/Float32", driver.action, {"data": 0.0}),
        joints=[f"{prefix}jaw_joint"],
    )


def trigger_jaws(driver: GripperDriver, prefix: str) -> GripperInterface:
    """A gripper whose node has the services `open` and `close`, and joint states of its own."""
    trigger = "std_srvs/srv/Trigger"
    return GripperInterface(
        open=GripperMessage(trigger, f"{driver.action}/open", response={"success": True}),
        close=GripperMessage(trigger, f"{driver.action}/close", response={"success": True}),
        joints=["jaw_joint"],
        joint_states=f"{driver.action}/joint_states",
    )
