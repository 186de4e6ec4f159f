"""Turns a gripper type's `GripperMessage` into ROS's types and messages."""

from collections.abc import Mapping
from functools import reduce
from importlib import import_module
from typing import Any

from rl_core.contracts.errors import InputError
from rl_core.control.grippers import GripperMessage


def filled(message: Any, fields: Mapping[str, Any]) -> Any:
    """Return a message after setting its `fields`, whose names are dotted paths."""
    for path, value in fields.items():
        *parents, name = path.split(".")
        parent = reduce(getattr, parents, message)
        if name not in (known := parent.get_fields_and_field_types()):
            raise ValueError(f"it has no field {name!r}, only: {', '.join(known)}")
        if isinstance(getattr(parent, name), float):
            value = float(value)
        # Unless it is asked to, rclpy checks nothing, and a wrong type later aborts the process.
        type(parent)(check_fields=True, **{name: value})
        setattr(parent, name, value)
    return message


def write_gripper_message(described: GripperMessage) -> tuple[str, Any, Any]:
    """Return the kind (`action`, `srv` or `msg`), the ROS type, and what is sent."""
    try:
        if described.type.count("/") != 2:
            raise ValueError("write the type in full, as in std_srvs/srv/SetBool")
        package, kind, name = described.type.split("/")
        ros_type = getattr(import_module(f"{package}.{kind}"), name)
        if kind == "srv":
            filled(ros_type.Response(), described.response)
            return kind, ros_type, filled(ros_type.Request(), described.fields)
        empty = ros_type.Goal() if kind == "action" else ros_type()
        return kind, ros_type, filled(empty, described.fields)
    except (AssertionError, AttributeError, ImportError, TypeError, ValueError) as error:
        is_absent = isinstance(error, ImportError)
        remedy = "Source its package." if is_absent else "Correct the gripper type."
        raise InputError(
            f"The gripper's {described.type} for {described.name} cannot be written: {error}. "
            + remedy
        ) from error
